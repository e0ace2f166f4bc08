/* Where XFER_AUTO puts a buffer on the device under test. */
#include "leasing.h"

static xfer_placement place(xfer_host_use host, xfer_device_use device, size_t bytes)
{
    return placement_of(new_auto((xfer_buffer_desc){.bytes = bytes, .use = {host, device, false}}));
}

static void fixed_kinds_are_where_they_were_put(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        xfer_placement placement = placement_of(new_buffer(kind, KIB));
        assert_int_equal(placement.host, kind);
        assert_int_equal(placement.device, kind);
    }
}

static void every_use_serves_every_access(void)
{
    for (unsigned n = 0; n < 32; n++, fixture_clean_up()) {
        xfer_use use = {(xfer_host_use)(n % 4), (xfer_device_use)(n / 4 % 4), n / 16};
        describe_case("host use %d, device use %d, once %d", use.host, use.device, use.once);
        xfer_queue *queue = new_queue();
        xfer_view view = xfer_view_of(new_auto((xfer_buffer_desc){.bytes = 5000, .use = use}));
        size_t seed = noise_fresh();
        uint64_t before = bytes_moved();
        write_noise(NULL, view, seed);
        const uint8_t *seen = read_view(queue, view);
        write_noise(queue, view, seed + 1);
        assert_noise(read_view(NULL, view), 5000, seed + 1);
        assert_noise(seen, 5000, seed);

        xfer_placement placement = placement_of(view.buffer);
        bool lone = placement.host == placement.device;
        assert_int_equal(bytes_moved() - before, lone ? 0 : 2 * 5000);
        require(lone || is_discrete());
    }
}

static void only_what_crosses_once_is_left_in_host_memory(void)
{
    assert_int_equal(place(XFER_HOST_WRITES, XFER_DEVICE_READS_OFTEN, MIB).device, XFER_DEVICE);
    xfer_placement unstated = placement_of(new_buffer(XFER_AUTO, MIB));
    assert_int_equal(unstated.host, XFER_PINNED);
    assert_int_equal(unstated.device, XFER_DEVICE);
    xfer_kind once = has_host_pointer(XFER_ZERO_COPY) ? XFER_ZERO_COPY : XFER_DEVICE;
    assert_int_equal(place(XFER_HOST_WRITES, XFER_DEVICE_READS_ONCE, MIB).device, once);
    assert_int_equal(place(XFER_HOST_READS, XFER_DEVICE_WRITES_ONCE, MIB).device, once);
}

static void a_buffer_for_the_device_alone_gets_host_memory_only_when_acquired(void)
{
    xfer_buffer *buffer = new_auto((xfer_buffer_desc){.bytes = KIB, .use.host = XFER_HOST_NEVER});
    test_memory *other = new_memory(MEMORY_MALLOC, KIB);
    size_t seed = other->seed;
    assert_ok(xfer_copy(xfer_view_of(buffer), other->view));
    memory_scramble(other);
    assert_ok(xfer_copy(other->view, xfer_view_of(buffer)));
    assert_holds(other, seed);
    xfer_lease refused;
    xfer_lease lease = acquire(new_queue(), xfer_view_of(buffer), XFER_WRITE);
    assert_refused(xfer_acquire(NULL, xfer_view_of(buffer), XFER_READ, &refused), XFER_ERROR_BUSY,
                   "acquired");
    release(lease);
    assert_int_equal(placement_of(buffer).host, XFER_DEVICE);
    assert_int_equal(pool_stats(XFER_PINNED).buffers, 0);
    assert_noise(read_view(NULL, xfer_view_of(buffer)), KIB, seed);
    assert_int_equal(placement_of(buffer).host, XFER_PINNED);
}

static void at_the_pinned_limit_the_host_side_is_pageable_and_nothing_waits(void)
{
    assert_ok(xfer_trim(fixture.device));
    limit_pool(XFER_PINNED, 4 * MIB);
    xfer_queue *queue = new_queue();
    xfer_buffer *first = take_buffer(XFER_AUTO, 3 * MIB, NULL);
    assert_int_equal(placement_of(first).host, XFER_PINNED);
    assert_int_equal(place(0, 0, 3 * MIB).host, XFER_PAGEABLE);

    release(acquire(NULL, xfer_view_of(first), XFER_DISCARD));
    hold_queue(queue);
    release(acquire(queue, xfer_view_of(first), XFER_READ));
    xfer_free(first);
    assert_int_equal(place(0, 0, 3 * MIB).host, XFER_PAGEABLE);
    hold_release();
    assert_true(pool_stats(XFER_PINNED).reserved_bytes <= 4 * MIB);
}

static bool shares_memory_with_a_device(void)
{
    return on_accelerator() && !is_discrete();
}

static void a_late_host_side_is_never_memory_for_kernels(void)
{
    assert_ok(xfer_trim(fixture.device));
    limit_pool(XFER_ZERO_COPY, 4 * MIB);
    xfer_buffer *in_the_way = take_buffer(XFER_ZERO_COPY, 3 * MIB, NULL);
    xfer_buffer *buffer =
        new_auto((xfer_buffer_desc){.bytes = 3 * MIB, .use.host = XFER_HOST_NEVER});
    xfer_free(in_the_way);
    release(acquire(NULL, xfer_view_of(buffer), XFER_DISCARD));
    assert_int_equal(placement_of(buffer).host, XFER_PINNED);
}

static void sizes_at_both_ends(void)
{
    xfer_buffer *buffer = NULL;
    assert_refused(xfer_alloc(XFER_AUTO, SIZE_MAX / 4, &buffer), XFER_ERROR_TOO_LARGE, "too large");
    xfer_view empty = xfer_view_of(new_buffer(XFER_AUTO, 0));
    xfer_lease lease;
    assert_ok(xfer_acquire(new_queue(), empty, XFER_WRITE, &lease));
    release(lease);
    assert_ok(xfer_copy(empty, slice(xfer_view_of(new_buffer(XFER_AUTO, 1)), 1, 0)));
    assert_int_equal(placement_of(empty.buffer).host, XFER_PAGEABLE);
    assert_null(xfer_host_ptr(new_buffer(XFER_AUTO, 1)));
}

static const test_case cases[] = {
    TEST(fixed_kinds_are_where_they_were_put),
    TEST(every_use_serves_every_access),
    TEST_IF(is_discrete, only_what_crosses_once_is_left_in_host_memory),
    TEST_IF(is_discrete, a_buffer_for_the_device_alone_gets_host_memory_only_when_acquired),
    TEST_IF(is_discrete, at_the_pinned_limit_the_host_side_is_pageable_and_nothing_waits),
    TEST_IF(shares_memory_with_a_device, a_late_host_side_is_never_memory_for_kernels),
    TEST(sizes_at_both_ends),
};

const test_subject placements_subject = SUBJECT("placements", cases);
