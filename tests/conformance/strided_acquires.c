/* Acquires of strided views. */
#include "dice.h"
#include "leasing.h"
#include "shapes.h"

static void check_acquire(region r, xfer_access access)
{
    describe_region("acquire of", r);
    describe_more(", access %d", access);
    uint8_t *model = model_at(r);
    xfer_lease lease = acquire(NULL, r.view, access);
    uint8_t *first = lease.ptr;
    cursor c = {.view = r.view};
    for (size_t left = payload_of(r.view); left; left--) {
        ptrdiff_t at = next_byte(&c);
        require(access == XFER_DISCARD || first[at] == model[at]);
        /* What a writer leaves alone must survive. */
        if (access == XFER_DISCARD || (access == XFER_WRITE && left % 3))
            first[at] = model[at] = (uint8_t)~model[at];
    }
    release(lease);
    assert_as_expected(r.memory);
}

static void acquires_of_random_shapes_in_each_mode(void)
{
    for (size_t n = 0; next_case(&n, 120);) {
        memory_sort sort = (memory_sort)(MEMORY_PAGEABLE + n % MEMORY_RAW_DEVICE);
        xfer_access access = (xfer_access)(n % 3);
        view_pair views = random_views(64 * random_size(4 * KIB), FEW_CALLS);
        check_acquire(place_at_random(access == XFER_READ ? views.src : views.dst, views.grain,
                                      memory_exists(sort) ? sort : MEMORY_DEVICE),
                      access);
    }
}

static void a_strided_lease_holds_only_its_elements(void)
{
    test_memory *memory = new_memory(MEMORY_DEVICE, KIB);
    xfer_view rows = xfer_view_as_2d(slice(memory->view, 100, 310), 2, (xfer_dim2){5, 4}, -100);
    xfer_lease lease = acquire(NULL, rows, XFER_WRITE);
    assert_refused(xfer_fill(slice(memory->view, 209, 1), "", 1), XFER_ERROR_BUSY,
                   "310 bytes at offset 100");
    const size_t beside[] = {99, 110, 199, 410};
    for (size_t i = 0; i < COUNT(beside); i++) {
        assert_ok(xfer_fill(slice(memory->view, beside[i], 1), "", 1));
        model_of(memory)[beside[i]] = 0;
    }
    release(lease);
    assert_as_expected(memory);
}

static const test_case cases[] = {
    TEST(acquires_of_random_shapes_in_each_mode),
    TEST(a_strided_lease_holds_only_its_elements),
};

const test_subject strided_acquires_subject = SUBJECT("strided_acquires", cases);
