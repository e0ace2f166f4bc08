/* Which route a copy takes, and what the rings may cost. */
#include "process.h"
#include "shapes.h"
#include "subjects.h"

#include <string.h>

typedef enum { DIRECT, STAGED, CPU } route;

static void check_route(xfer_queue *queue, test_memory *dst, test_memory *src, route expected)
{
    xfer_stats before = copy_stats();
    check_copy(queue, dst, 0, src, 0, src->bytes);
    xfer_stats since = copy_stats_since(before);
    const uint64_t moved[][2] = {
        [DIRECT] = {since.direct.calls, since.direct.bytes},
        [STAGED] = {since.staged.calls, since.staged.bytes},
        [CPU] = {since.cpu.calls, since.cpu.bytes},
    };
    for (route way = DIRECT; way <= CPU; way++) {
        bool taken = way == expected;
        if (moved[way][0] != taken || moved[way][1] != taken * src->bytes)
            fail_test("expected route %d, but route %d counted %zu copies and %zu bytes", expected,
                      way, (size_t)moved[way][0], (size_t)moved[way][1]);
    }
}

static void check_routes(memory_sort host_sort, size_t bytes, route expected)
{
    test_memory *host = new_memory(host_sort, bytes);
    test_memory *device = new_memory(MEMORY_DEVICE, bytes);
    xfer_queue *const queues[] = {NULL, new_queue()};
    for (size_t i = 0; i < COUNT(queues); i++) {
        check_route(queues[i], device, host, expected);
        check_route(queues[i], host, device, expected);
    }
}

/* One thread stages about as fast as the driver does. */
static bool route_is_no_close_call(void)
{
    return strcmp(setting("XFER_THREADS", ""), "1") != 0 || !strategy_is("auto");
}

static void large_pageable_copies_take_the_chosen_route(void)
{
    assert_ok(xfer_trim(fixture.device));
    check_routes(MEMORY_GUARDED, 8 * MIB, stages() ? STAGED : on_accelerator() ? DIRECT : CPU);
    assert_int_equal(copy_stats().ring_bytes > 0, stages());
}

static void tiny_uploads_are_staged_only_when_forced(void)
{
    test_memory *host = new_memory(MEMORY_GUARDED, 16);
    test_memory *device = new_memory(MEMORY_DEVICE, 16);
    route expected = stages() && strategy_is("staged") ? STAGED : DIRECT;
    check_route(NULL, device, host, expected);
    check_route(new_queue(), device, host, expected);
}

static void pinned_memory_is_never_staged(void)
{
    check_routes(MEMORY_PINNED, 2 * MIB, DIRECT);
    check_routes(MEMORY_RAW_PINNED, 2 * MIB, DIRECT);
    if (memory_exists(MEMORY_CUDA_PINNED))
        check_routes(MEMORY_CUDA_PINNED, 2 * MIB, DIRECT);
}

static void rings_stay_under_the_cap_with_many_queues(void)
{
    enum { QUEUES = 12 };
    const size_t bytes = 3 * MIB;
    test_memory *src = new_memory(MEMORY_GUARDED, QUEUES * bytes);
    test_memory *dst = new_memory(MEMORY_GUARDED, QUEUES * bytes);
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, QUEUES * bytes));
    xfer_queue *queues[QUEUES];
    for (size_t i = 0; i < QUEUES; i++)
        queues[i] = new_queue();

    /* All of them want a ring at once. Past the cap, the driver's route may wait. */
    xfer_queue *gate = new_queue();
    assert_ok(xfer_trim(fixture.device));
    hold_queue(gate);
    xfer_fence *start = new_fence(gate);
    for (size_t i = 0; i < QUEUES; i++) {
        xfer_view part = slice(device, i * bytes, bytes);
        if (pageable_copies_may_wait() || copy_stats().ring_bytes + 32 * MIB > staging_cap())
            hold_release_soon();
        assert_ok(xfer_queue_after(queues[i], start));
        assert_ok(xfer_copy_async(queues[i], part, slice(src->view, i * bytes, bytes)));
        assert_ok(xfer_copy_async(queues[i], slice(dst->view, i * bytes, bytes), part));
        assert_in_range(copy_stats().ring_bytes, 0, staging_cap());
    }
    hold_release();
    for (size_t i = 0; i < QUEUES; i++)
        assert_ok(xfer_queue_wait(queues[i]));
    assert_holds(dst, src->seed);
}

static void trim_gives_the_rings_back(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, 8 * MIB);
    test_memory *host = new_memory(MEMORY_GUARDED, 8 * MIB);
    check_route(new_queue(), device, host, STAGED);
    assert_ok(xfer_trim(fixture.device));
    assert_int_equal(copy_stats().ring_bytes, 0);
    check_route(NULL, host, device, STAGED);
}

/* Far more chunks than a ring or a stream holds, with no wait between them. */
static void a_long_backlog_arrives_in_order(void)
{
    enum { PIECES = 400 };
    const size_t step = 4 * KIB;
    const size_t bytes = 256 * KIB;
    test_memory *src = new_memory(MEMORY_GUARDED, PIECES * step + bytes);
    test_memory *dst = new_memory(MEMORY_GUARDED, PIECES * step + bytes);
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, bytes));
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    hold_release_soon();
    for (size_t i = 0; i <= PIECES; i++) {
        assert_ok(xfer_copy_async(queue, device, slice(src->view, i * step, bytes)));
        assert_ok(xfer_copy_async(queue, slice(dst->view, i * step, bytes), device));
    }
    assert_ok(xfer_queue_wait(queue));
    assert_holds(dst, src->seed);
}

/* Single bytes are unpacked far more slowly than DMA brings them, so it is always at the gate. */
static void a_download_waits_for_slow_threads(void)
{
    const size_t bytes = 4 * MIB;
    test_memory *device = new_memory(MEMORY_DEVICE, bytes);
    region dst = new_region(MEMORY_GUARDED, xfer_view_2d(NULL, 1, (xfer_dim2){1, bytes}, 2));
    xfer_queue *queue = new_queue();
    expect_copy(dst, (region){device, device->view});
    hold_queue(queue);
    hold_release_soon();
    assert_ok(xfer_copy_async(queue, dst.view, device->view));
    sleep_us(30000); /* A wait would help, and could take the core that a fake DMA needs. */
    assert_ok(xfer_queue_wait(queue));
    assert_as_expected(dst.memory);
}

static const test_case cases[] = {
    TEST_IF(on_cuda, a_download_waits_for_slow_threads),
    TEST_IF(route_is_no_close_call, large_pageable_copies_take_the_chosen_route),
    TEST_IF(on_accelerator, tiny_uploads_are_staged_only_when_forced),
    TEST_IF(on_accelerator, pinned_memory_is_never_staged),
    TEST_IF(on_accelerator, rings_stay_under_the_cap_with_many_queues),
    TEST_IF(stages, trim_gives_the_rings_back),
    TEST_IF(on_accelerator, a_long_backlog_arrives_in_order),
};

const test_subject staging_subject = SUBJECT("staging", cases);
