/* Fills of strided views, against a byte loop. */
#include "dice.h"
#include "shapes.h"
#include "subjects.h"
#include "trial.h"

/* Any that divides the element, with as many leading axes as are packed. */
static size_t random_pattern_bytes(xfer_view view)
{
    size_t run = view.elem_size;
    for (size_t axis = 0; axis < view.axes && view.stride[axis] == (ptrdiff_t)run; axis++)
        run *= view.extent[axis];
    size_t bytes = random_size(XFER_MAX_PATTERN);
    while (run % bytes)
        bytes--;
    return bytes;
}

static void try_random_fill(size_t number, memory_sort sort, size_t bytes)
{
    view_pair views = random_views(bytes, FEW_CALLS);
    try_fill((timing)(number % TIMINGS), place_at_random(views.dst, views.grain, sort),
             random_pattern_bytes(views.dst));
}

static void fills_of_random_shapes_in_every_sort(void)
{
    for (size_t n = 0; next_case(&n, (size_t)3 * TIMINGS * MEMORY_SORTS);) {
        memory_sort sort = (memory_sort)(1 + n / TIMINGS % (MEMORY_SORTS - 1));
        try_random_fill(n, memory_exists(sort) ? sort : MEMORY_DEVICE, 32 * random_size(2 * KIB));
    }
}

static void fills_of_large_random_shapes(void)
{
    static const memory_sort sorts[] = {MEMORY_DEVICE, MEMORY_DEVICE, MEMORY_GUARDED,
                                        MEMORY_PINNED};
    for (size_t n = 0; next_case(&n, TIMINGS * COUNT(sorts));)
        try_random_fill(n, sorts[n % COUNT(sorts)], 256 * KIB * random_size(12));
}

static void fills_of_very_long_rows(void)
{
    const size_t row = 9 * MIB;
    xfer_view rows = xfer_view_2d(NULL, 3, (xfer_dim2){row / 3, 2}, -(ptrdiff_t)row - 7);
    try_fill(QUEUED, new_region(MEMORY_DEVICE, rows), 3);
    try_fill(HELD, new_region(MEMORY_GUARDED, rows), 12);
}

static const test_case cases[] = {
    TEST(fills_of_random_shapes_in_every_sort),
    TEST_IF(rearranges_quickly, fills_of_large_random_shapes),
    TEST(fills_of_very_long_rows),
};

const test_subject strided_fills_subject = SUBJECT("strided_fills", cases);
