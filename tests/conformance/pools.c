/* Pools: their counters, their waste, their limits, and giving memory back. */
#include "subjects.h"

#include <stdlib.h>
#include <string.h>

/* Steps through the kinds, emptying the pools before each. */
static bool next_empty_pool(xfer_kind *kind)
{
    fixture_clean_up();
    assert_ok(xfer_trim(fixture.device));
    return next_kind(kind);
}

/* Zero-copy memory that is mapped for each use cannot share a slab. */
static bool shares_slabs(xfer_kind kind)
{
    if (on_nvidia_opencl())
        return kind == XFER_PAGEABLE || kind == XFER_PINNED;
    return kind != XFER_ZERO_COPY || has_host_pointer(kind);
}

static void counters_follow_allocation_and_trim(void)
{
    for (xfer_kind kind = XFER_AUTO; next_empty_pool(&kind);) {
        xfer_pool_stats before = pool_stats(kind);
        assert_int_equal(before.reserved_bytes + before.requested_bytes + before.waiting_bytes, 0);

        xfer_buffer *large = take_buffer(kind, 3 * MIB + 1, NULL);
        new_buffer(kind, 1001);
        xfer_pool_stats both = pool_stats(kind);
        assert_int_equal(both.buffers, 2);
        assert_int_equal(both.requested_bytes, 3 * MIB + 1002);
        assert_in_range(both.reserved_bytes, both.requested_bytes, both.limit_bytes);

        xfer_free(large);
        xfer_pool_stats after = pool_stats(kind);
        assert_int_equal(after.buffers, 1);
        assert_int_equal(after.requested_bytes, 1001);
        assert_true(after.peak_requested_bytes >= both.requested_bytes);
        assert_true(after.peak_reserved_bytes >= both.reserved_bytes);
    }
}

static void peaks_record_the_most_ever_held(void)
{
    size_t record = pool_stats(XFER_PAGEABLE).peak_reserved_bytes + 1;
    xfer_free(take_buffer(XFER_PAGEABLE, record, NULL));
    size_t reserved = pool_stats(XFER_PAGEABLE).peak_reserved_bytes;
    assert_ok(xfer_trim(fixture.device));
    assert_int_equal(pool_stats(XFER_PAGEABLE).peak_requested_bytes, record);
    assert_int_equal(pool_stats(XFER_PAGEABLE).peak_reserved_bytes, reserved);
    assert_true(reserved >= record);
}

static void a_large_block_wastes_at_most_two_mib(void)
{
    const size_t bytes = 32 * MIB + 4 * KIB;
    for (xfer_kind kind = XFER_AUTO; next_empty_pool(&kind);) {
        new_buffer(kind, bytes);
        assert_in_range(pool_stats(kind).reserved_bytes, bytes, bytes + 2 * MIB);
    }
}

static void small_blocks_share_a_slab(void)
{
    for (xfer_kind kind = XFER_AUTO; next_empty_pool(&kind);) {
        for (int i = 0; i < 100 && shares_slabs(kind); i++)
            new_buffer(kind, 10 * KIB);
        assert_in_range(pool_stats(kind).reserved_bytes, 0, 2 * MIB);
    }
}

static void a_freed_block_is_used_again(void)
{
    for (xfer_kind kind = XFER_AUTO; next_empty_pool(&kind);) {
        for (int round = 0; round < 50; round++) {
            xfer_free(take_buffer(kind, 2 * MIB, NULL));
            assert_int_equal(pool_stats(kind).reserved_bytes, 2 * MIB);
        }
    }
}

/* Cuts one slab into eight. */
static void carve(xfer_kind kind, xfer_buffer *pieces[8])
{
    xfer_free(take_buffer(kind, 8 * MIB, NULL));
    for (size_t i = 0; i < 8; i++)
        pieces[i] = take_buffer(kind, MIB, NULL);
}

static void neighbours_coalesce_and_the_best_fit_wins(void)
{
    for (xfer_kind kind = XFER_AUTO; next_empty_pool(&kind);) {
        if (!shares_slabs(kind))
            continue;
        xfer_buffer *pieces[8];
        carve(kind, pieces);
        static const size_t holes[] = {0, 2, 1, 5, 4};
        for (size_t i = 0; i < COUNT(holes); i++)
            xfer_free(pieces[holes[i]]);
        /* First fit would split the hole of three, and the pool would have to grow. */
        new_buffer(kind, 2 * MIB);
        new_buffer(kind, 3 * MIB);
        size_t reserved = pool_stats(kind).reserved_bytes;
        xfer_free(pieces[3]);
        xfer_free(pieces[6]);
        xfer_free(pieces[7]);
        assert_int_equal(reserved, 8 * MIB);
    }
}

static void the_limit_refuses_and_is_restored(void)
{
    for (xfer_kind kind = XFER_AUTO; next_empty_pool(&kind);) {
        size_t usual = pool_stats(kind).limit_bytes;
        xfer_buffer *buffer = NULL;
        limit_pool(kind, 4 * MIB);
        assert_int_equal(pool_stats(kind).limit_bytes, 4 * MIB);
        assert_refused(xfer_alloc(kind, 5 * MIB, &buffer), XFER_ERROR_OUT_OF_MEMORY, "limit");
        new_buffer(kind, 4 * MIB);
        assert_refused(xfer_alloc(kind, 1, &buffer), XFER_ERROR_OUT_OF_MEMORY, "limit");
        assert_null(buffer);
        assert_int_equal(pool_stats(kind).reserved_bytes, 4 * MIB);

        assert_ok(xfer_pool_set_limit(fixture.device, kind, 0));
        assert_int_equal(pool_stats(kind).limit_bytes, usual);
        new_buffer(kind, 1);
    }
}

static void a_lower_limit_trims_but_keeps_live_buffers(void)
{
    for (xfer_kind kind = XFER_AUTO; next_empty_pool(&kind);) {
        test_memory *live = new_memory(memory_of_kind(kind), 4 * MIB);
        xfer_free(take_buffer(kind, 4 * MIB, NULL));
        limit_pool(kind, 2 * MIB);
        assert_int_equal(pool_stats(kind).reserved_bytes, 4 * MIB);
        assert_untouched(live);
    }
}

static void cached_blocks_make_way_for_a_larger_one(void)
{
    for (xfer_kind kind = XFER_AUTO; next_empty_pool(&kind);) {
        limit_pool(kind, 14 * MIB);
        xfer_buffer *cached[3];
        for (size_t i = 0; i < COUNT(cached); i++)
            cached[i] = take_buffer(kind, 4 * MIB, NULL);
        for (size_t i = 0; i < COUNT(cached); i++)
            xfer_free(cached[i]);
        new_buffer(kind, 10 * MIB);
        assert_in_range(pool_stats(kind).reserved_bytes, 10 * MIB, 14 * MIB);
    }
}

static void blocks_freed_on_any_queue_are_reclaimed_before_giving_up(void)
{
    unsigned random = 1;
    for (xfer_kind kind = XFER_AUTO; next_empty_pool(&kind);) {
        xfer_queue *const queues[] = {new_queue(), new_queue()};
        limit_pool(kind, 16 * MIB);
        for (size_t i = 0; i < 24; i++) {
            size_t bytes = (1 + (size_t)rand_r(&random) % 64) * 64 * KIB;
            xfer_buffer *buffer = take_buffer(kind, bytes, queues[i % 2]);
            assert_ok(xfer_fill_async(queues[i % 2], slice(xfer_view_of(buffer), 0, 4), "", 1));
            assert_ok(xfer_free_async(queues[i % 2], buffer));
        }
        new_buffer(kind, 16 * MIB);
    }
}

static void check_resident_memory(xfer_kind kind)
{
    const size_t bytes = 32 * MIB;
    assert_ok(xfer_trim(fixture.device));
    xfer_buffer *buffer = take_buffer(kind, bytes, NULL);
    void *start = xfer_host_ptr(buffer);
    require(start);
    memset(start, 1, bytes);
    size_t full = resident_bytes();
    xfer_free(buffer);
    assert_ok(xfer_trim(fixture.device));
    assert_in_range(resident_bytes(), 1, full - bytes * 3 / 4);
}

static void trim_returns_memory_to_the_system(void)
{
    check_resident_memory(XFER_PAGEABLE);
    /* An OpenCL driver frees in its own time, and may keep its memory off the process's books. */
    if (!on_opencl())
        check_resident_memory(XFER_PINNED);
}

static const test_case cases[] = {
    TEST(counters_follow_allocation_and_trim),
    TEST(peaks_record_the_most_ever_held),
    TEST(a_large_block_wastes_at_most_two_mib),
    TEST(small_blocks_share_a_slab),
    TEST(a_freed_block_is_used_again),
    TEST(neighbours_coalesce_and_the_best_fit_wins),
    TEST(the_limit_refuses_and_is_restored),
    TEST(a_lower_limit_trims_but_keeps_live_buffers),
    TEST(cached_blocks_make_way_for_a_larger_one),
    TEST(blocks_freed_on_any_queue_are_reclaimed_before_giving_up),
    TEST(trim_returns_memory_to_the_system),
};

const test_subject pools_subject = SUBJECT("pools", cases);
