/* Copies of random views, against a byte loop. */
#include "dice.h"
#include "shapes.h"
#include "subjects.h"
#include "trial.h"

static void try_random_copy(timing when, memory_sort to, memory_sort from, size_t bytes)
{
    view_pair views = random_views(bytes, FEW_CALLS);
    region dst = place_at_random(views.dst, views.grain, to);
    try_copy(when, dst, place_at_random(views.src, views.grain, from));
}

static void try_every_pair_of_sorts(timing when)
{
    memory_sort sorts[MEMORY_SORTS];
    size_t count = 0;
    for (memory_sort sort = MEMORY_NONE; next_sort(&sort);)
        sorts[count++] = sort;
    require(count > 0);
    /* Each timing gets cases of its own. */
    size_t pairs = count * count;
    for (size_t n = 0; next_case(&n, TIMINGS * pairs);)
        if (n % TIMINGS == when)
            try_random_copy(when, sorts[n / TIMINGS % count], sorts[n / TIMINGS / count % count],
                            32 * random_size(2 * KIB));
}

static void blocking_shapes_between_every_pair_of_sorts(void)
{
    try_every_pair_of_sorts(BLOCKING);
}

static void queued_shapes_between_every_pair_of_sorts(void)
{
    try_every_pair_of_sorts(QUEUED);
}

static void held_shapes_between_every_pair_of_sorts(void)
{
    try_every_pair_of_sorts(HELD);
}

/* Most of the routes are to, from or within the device. */
static void try_with_the_device(size_t number, size_t bytes)
{
    static const memory_sort usual[] = {MEMORY_DEVICE, MEMORY_GUARDED, MEMORY_GUARDED,
                                        MEMORY_PINNED};
    memory_sort other = one_in(4) ? random_sort() : RANDOM_OF(usual);
    memory_sort device = one_in(8) ? MEMORY_GUARDED : MEMORY_DEVICE;
    bool up = one_in(2);
    try_random_copy((timing)(number % TIMINGS), up ? device : other, up ? other : device, bytes);
}

static void small_shapes_on_the_usual_routes(void)
{
    for (size_t n = 0; next_case(&n, 600);)
        try_with_the_device(n, random_size(16) * random_size(4 * KIB));
}

static void large_shapes_on_the_usual_routes(void)
{
    for (size_t n = 0; next_case(&n, 36);)
        try_with_the_device(n, 96 * KIB * random_size(64));
}

static const test_case cases[] = {
    TEST(blocking_shapes_between_every_pair_of_sorts),
    TEST(queued_shapes_between_every_pair_of_sorts),
    TEST_IF(on_accelerator, held_shapes_between_every_pair_of_sorts),
    TEST(small_shapes_on_the_usual_routes),
    TEST(large_shapes_on_the_usual_routes),
};

const test_subject strided_subject = SUBJECT("strided", cases);
