/* Maps of strided views. */
#include "dice.h"
#include "shapes.h"
#include "subjects.h"

static void check_map(region r, xfer_access access)
{
    describe_region("map of", r);
    describe_more(", access %d", access);
    uint8_t *model = model_at(r);
    void *mapped = NULL;
    assert_ok(xfer_map(r.view, access, &mapped));
    uint8_t *first = mapped;
    cursor c = {.view = r.view};
    for (size_t left = payload_of(r.view); left; left--) {
        ptrdiff_t at = next_byte(&c);
        require(access == XFER_DISCARD || first[at] == model[at]);
        /* What a writer leaves alone must survive. */
        if (access == XFER_DISCARD || (access == XFER_WRITE && left % 3))
            first[at] = model[at] = (uint8_t)~model[at];
    }
    assert_ok(xfer_unmap(r.view));
    assert_as_expected(r.memory);
}

static void maps_of_random_shapes_in_each_mode(void)
{
    for (size_t n = 0; next_case(&n, 120);) {
        memory_sort sort = (memory_sort)(MEMORY_PAGEABLE + n % MEMORY_RAW_DEVICE);
        xfer_access access = (xfer_access)(n % 3);
        view_pair views = random_views(64 * random_size(4 * KIB), FEW_CALLS);
        check_map(place_at_random(access == XFER_READ ? views.src : views.dst, views.grain,
                                  memory_exists(sort) ? sort : MEMORY_DEVICE),
                  access);
    }
}

static void a_strided_map_counts_from_its_lowest_byte_to_its_highest(void)
{
    test_memory *memory = new_memory(MEMORY_DEVICE, KIB);
    xfer_view rows = xfer_view_as_2d(slice(memory->view, 100, 310), 2, (xfer_dim2){5, 4}, -100);
    void *mapped = NULL;
    assert_ok(xfer_map(rows, XFER_READ, &mapped));
    assert_refused(xfer_fill(slice(memory->view, 150, 1), "", 1), XFER_ERROR_BUSY,
                   "310 bytes at offset 100");
    assert_ok(xfer_fill(slice(memory->view, 99, 1), "", 1));
    assert_ok(xfer_fill(slice(memory->view, 410, 1), "", 1));
    assert_ok(xfer_unmap(rows));
    model_of(memory)[99] = 0;
    model_of(memory)[410] = 0;
    assert_as_expected(memory);
}

static const test_case cases[] = {
    TEST(maps_of_random_shapes_in_each_mode),
    TEST(a_strided_map_counts_from_its_lowest_byte_to_its_highest),
};

const test_subject strided_acquires_subject = SUBJECT("strided_acquires", cases);
