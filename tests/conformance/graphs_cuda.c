/* Copies in a CUDA graph capture. */
#include "app_cuda.h"
#include "dice.h"
#include "shapes.h"
#include "wrapping.h"

#include <xfer/cuda.h>

static CUstream stream;

static xfer_queue *new_wrapped_queue(unsigned flags)
{
    xfer_queue *queue = NULL;
    stream = cuda_new_stream(flags);
    assert_ok(xfer_cuda_wrap_stream(stream, &queue));
    return destroy_later(queue);
}

static void begin(void)
{
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static CUgraphExec end(void)
{
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    assert_cuda_in_context(cu_extra.cuStreamEndCapture(stream, &graph));
    assert_cuda_in_context(cu_extra.cuGraphInstantiateWithFlags(&runnable, graph, 0));
    assert_cuda_in_context(cu_extra.cuGraphDestroy(graph));
    return runnable;
}

static void replay(CUgraphExec graph)
{
    assert_cuda_in_context(cu_extra.cuGraphLaunch(graph, stream));
    fixture.app->finish(stream);
}

static void discard(CUgraphExec graph)
{
    assert_cuda_in_context(cu_extra.cuGraphExecDestroy(graph));
}

static size_t live_buffers(void)
{
    assert_ok(xfer_trim(fixture.device));
    return pool_stats(XFER_PINNED).buffers + pool_stats(XFER_DEVICE).buffers;
}

static size_t buffers_before;

static void await_release(void *unused)
{
    (void)unused;
    assert_eventually(live_buffers() == buffers_before);
}

/* The driver reports a graph's end late, and the test's buffers live until then. */
static void expect_graphs(void)
{
    buffers_before = live_buffers();
    defer(await_release, NULL);
}

static void random_shapes_replay_with_the_contents_of_the_time(void)
{
    static const memory_sort sorts[] = {MEMORY_DEVICE,      MEMORY_PINNED,      MEMORY_ZERO_COPY,
                                        MEMORY_CUDA_DEVICE, MEMORY_CUDA_PINNED, MEMORY_RAW_PINNED};
    for (size_t n = 0; next_case(&n, 48);) {
        expect_graphs();
        memory_sort other = sorts[n / 2 % COUNT(sorts)];
        view_pair views = random_views(32 * random_size(2 * KIB), FEW_CALLS);
        region dst = place_at_random(views.dst, views.grain, n % 2 ? other : MEMORY_DEVICE);
        region src = place_at_random(views.src, views.grain, n % 2 ? MEMORY_DEVICE : other);
        xfer_queue *queue = new_wrapped_queue(one_in(2));
        begin();
        assert_ok(xfer_copy_async(queue, dst.view, src.view));
        CUgraphExec graph = end();
        assert_untouched(dst.memory);
        for (int round = 0; round < 2; round++) {
            memory_scramble(src.memory);
            expect_copy(dst, src);
            replay(graph);
            assert_as_expected(dst.memory);
        }
        discard(graph);
        fixture_clean_up();
    }
}

static void batches_and_fills_replay(void)
{
    expect_graphs();
    region host = new_region(MEMORY_PINNED, packed(4, (xfer_dim3){16, 8, 1}));
    region device = new_region(MEMORY_DEVICE, host.view);
    region back = new_region(MEMORY_PINNED, host.view);
    region filled = new_region(MEMORY_DEVICE, host.view);
    region column = {filled.memory,
                     xfer_view_crop(filled.view, (xfer_dim3){4, 1, 0}, (xfer_dim3){4, 6, 1})};
    const uint8_t pattern[] = {1, 2, 3, 4, 5, 6, 7, 8};
    xfer_queue *queue = new_wrapped_queue(CU_STREAM_NON_BLOCKING);
    xfer_view to[] = {device.view, back.view};
    xfer_view from[] = {host.view, filled.view};

    begin();
    assert_ok(xfer_fill_async(queue, filled.view, pattern, sizeof pattern));
    expect_fill(filled, pattern, sizeof pattern);
    if (uses_kernels()) {
        assert_ok(xfer_fill_async(queue, column.view, pattern + 4, 4));
        expect_fill(column, pattern + 4, 4);
    } else {
        assert_refused(xfer_fill_async(queue, column.view, pattern, 4), XFER_ERROR_UNSUPPORTED,
                       "capture");
    }
    assert_ok(xfer_copy_batch(queue, to, from, COUNT(to)));
    CUgraphExec graph = end();
    memory_scramble(host.memory);
    expect_copy(device, host);
    expect_copy(back, filled);
    replay(graph);
    discard(graph);
    assert_as_expected(device.memory);
    assert_as_expected(back.memory);
}

static void a_transpose_is_captured_as_one_kernel(void)
{
    expect_graphs();
    region src = new_region(MEMORY_PINNED, packed(4, (xfer_dim3){256, 256, 1}));
    region dst = new_region(MEMORY_DEVICE, src.view);
    ptrdiff_t along = dst.view.stride[0];
    dst.view.stride[0] = dst.view.stride[1];
    dst.view.stride[1] = along;
    xfer_queue *queue = new_wrapped_queue(CU_STREAM_NON_BLOCKING);
    xfer_stats before = copy_stats();
    xfer_plan plan;
    begin();
    assert_ok(xfer_copy_plan(&(xfer_copy_desc){.queue = queue}, dst.view, src.view, &plan));
    assert_ok(xfer_copy_async(queue, dst.view, src.view));
    CUgraphExec graph = end();
    expect_copy(dst, src);
    replay(graph);
    discard(graph);
    assert_as_expected(dst.memory);
    assert_int_equal(plan.chosen.strategy, XFER_STRATEGY_KERNEL);
    assert_int_equal(copy_stats_since(before).kernel.calls, 1);
}

static bool on_cuda_with_kernels(void)
{
    return on_cuda() && kernels_cross_the_link();
}

static void check_memory_is_kept(bool by_drop_in)
{
    const size_t bytes = 4 * KIB;
    expect_graphs();
    test_memory *dst = new_memory(MEMORY_CUDA_PINNED, bytes);
    xfer_queue *queue = new_wrapped_queue(CU_STREAM_NON_BLOCKING);
    void *pinned = NULL;
    void *device = NULL;
    begin();
    assert_ok(xfer_malloc(XFER_PINNED, bytes, &pinned));
    assert_ok(xfer_malloc(XFER_DEVICE, bytes, &device));
    noise_write(pinned, bytes, 1);
    void *path[] = {pinned, device, dst->host};
    for (size_t i = 1; i < COUNT(path); i++)
        assert_ok(by_drop_in ? xfer_cuda_memcpy_async(path[i], path[i - 1], bytes, stream)
                             : xfer_copy_async(queue, xfer_view_bytes(path[i], bytes),
                                               xfer_view_bytes(path[i - 1], bytes)));
    assert_ok(xfer_free_ptr(pinned));
    assert_ok(xfer_free_ptr(device));
    noise_write(xfer_host_ptr(new_buffer(XFER_PINNED, bytes)), bytes, 2);
    CUgraphExec graph = end();

    assert_int_equal(live_buffers(), buffers_before + 3);
    noise_write(xfer_host_ptr(new_buffer(XFER_PINNED, bytes)), bytes, 3);
    replay(graph);
    assert_holds(dst, 1);
    discard(graph);
}

static void a_graph_keeps_memory_that_is_freed(void)
{
    check_memory_is_kept(false);
}

static void so_does_a_graph_with_the_drop_in(void)
{
    check_memory_is_kept(true);
}

static void a_pointer_stays_good_after_its_graph(void)
{
    expect_graphs();
    test_memory *pinned = new_memory(MEMORY_RAW_PINNED, KIB);
    xfer_queue *queue = new_wrapped_queue(CU_STREAM_DEFAULT);
    xfer_buffer *device = take_buffer(XFER_DEVICE, KIB, NULL);
    begin();
    assert_ok(xfer_copy_async(queue, xfer_view_of(device), pinned->view));
    xfer_free(device);
    discard(end());
    assert_eventually(live_buffers() == buffers_before + 1);
    check_copy(queue, new_memory(MEMORY_DEVICE, KIB), 0, pinned, 0, KIB);
}

static void what_cannot_be_replayed_is_refused_and_spoils_nothing(void)
{
    expect_graphs();
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    test_memory *pinned = new_memory(MEMORY_PINNED, MIB);
    test_memory *pageable = new_memory(MEMORY_GUARDED, MIB);
    xfer_view other = new_memory(MEMORY_PINNED, MIB)->view;
    xfer_view automatic = xfer_view_of(new_buffer(XFER_AUTO, MIB));
    xfer_queue *legacy = NULL;
    assert_ok(xfer_cuda_wrap_stream(NULL, &legacy));
    destroy_later(legacy);
    xfer_queue *queue = new_wrapped_queue(CU_STREAM_DEFAULT);
    xfer_fence *outside = new_fence(queue);
    xfer_view to[] = {device->view, pageable->view};
    xfer_view from[] = {pinned->view, device->view};
    xfer_copy_desc staged = {queue, .strategy = XFER_STRATEGY_STAGED};

    begin();
#define assert_not_captured(call) assert_refused(call, XFER_ERROR_UNSUPPORTED, "capture")
    assert_not_captured(xfer_copy_async(queue, device->view, pageable->view));
    assert_not_captured(xfer_copy_async(queue, pageable->view, device->view));
    assert_not_captured(xfer_copy_async(queue, other, pinned->view));
    assert_not_captured(xfer_copy_with(&staged, device->view, pinned->view));
    assert_not_captured(xfer_copy_batch(queue, to, from, 2));
    assert_not_captured(xfer_fill_async(queue, pageable->view, "", 1));
    assert_not_captured(xfer_copy_async(queue, automatic, pinned->view));
    assert_not_captured(xfer_queue_wait(queue));
    assert_not_captured(xfer_queue_after(queue, outside));
    assert_not_captured(xfer_copy_async(legacy, device->view, pinned->view));
    CUgraphExec graph = end();
    replay(graph);
    discard(graph);
    assert_untouched(device);
    assert_untouched(pageable);
    check_copy(queue, device, 0, pageable, 0, MIB);
    check_copy(legacy, pageable, 0, device, 0, MIB);
}

static void fences_fork_and_join_a_capture(void)
{
    expect_graphs();
    test_memory *src = new_memory(MEMORY_PINNED, MIB);
    test_memory *dst = new_memory(MEMORY_PINNED, MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    xfer_queue *queue = new_queue();
    xfer_queue *branch = new_independent_queue();
    stream = fixture.app->stream_of(queue);
    begin();
    assert_ok(xfer_copy_async(queue, device->view, src->view));
    xfer_fence *fork = new_fence(queue);
    assert_refused(xfer_fence_wait(fork), XFER_ERROR_UNSUPPORTED, "capture");
    assert_ok(xfer_queue_after(branch, fork));
    assert_ok(xfer_copy_async(branch, dst->view, device->view));
    assert_ok(xfer_queue_after(queue, new_fence(branch)));
    CUgraphExec graph = end();
    assert_refused(xfer_queue_after(branch, fork), XFER_ERROR_UNSUPPORTED, "capture");
    assert_ok(xfer_queue_wait(branch));
    assert_untouched(dst);
    replay(graph);
    discard(graph);
    assert_holds(dst, src->seed);
}

static void a_stream_can_be_wrapped_during_its_capture(void)
{
    expect_graphs();
    test_memory *src = new_memory(MEMORY_PINNED, KIB);
    test_memory *dst = new_memory(MEMORY_DEVICE, KIB);
    CUstream streams[] = {CU_STREAM_PER_THREAD, cuda_new_stream(CU_STREAM_DEFAULT),
                          cuda_new_stream(CU_STREAM_NON_BLOCKING)};
    for (size_t i = 0; i < COUNT(streams); i++) {
        xfer_queue *brief = NULL;
        xfer_queue *lasting = NULL;
        stream = streams[i];
        begin();
        assert_ok(xfer_cuda_wrap_stream(stream, &brief));
        assert_ok(xfer_copy_async(brief, dst->view, src->view));
        xfer_queue_destroy(brief);
        assert_ok(xfer_cuda_wrap_stream(stream, &lasting));
        destroy_later(lasting);
        CUgraphExec graph = end();
        memory_scramble(src);
        replay(graph);
        discard(graph);
        assert_holds(dst, src->seed);
        check_copy(lasting, dst, 0, src, 0, KIB);
    }
}

static void a_stream_whose_flags_the_captures_hid_has_to_be_wrapped_again(void)
{
    test_memory *dst = new_memory(MEMORY_DEVICE, KIB);
    CUstream other = cuda_new_stream(CU_STREAM_DEFAULT);
    xfer_queue *queue = NULL;
    stream = cuda_new_stream(CU_STREAM_NON_BLOCKING);
    cuda_begin_capture(other, CU_STREAM_CAPTURE_MODE_RELAXED);
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    assert_ok(xfer_cuda_wrap_stream(stream, &queue));
    destroy_later(queue);
    assert_capture_survived(stream);
    assert_capture_survived(other);
    assert_invalid(xfer_fill_async(queue, dst->view, "", 1), "wrap it again");
}

static void the_drop_in_leaves_pageable_memory_to_the_drivers_capture(void)
{
    test_memory *src = new_memory(MEMORY_GUARDED, 2 * MIB);
    test_memory *dst = new_memory(MEMORY_CUDA_DEVICE, 2 * MIB);
    stream = fixture.app->new_stream();
    begin();
    assert_ok(xfer_cuda_memcpy_async(dst->pointer, src->host, 2 * MIB, stream));
    CUgraphExec graph = end();
    assert_untouched(dst);
    replay(graph);
    discard(graph);
    assert_holds(dst, src->seed);
}

static const test_case cases[] = {
    TEST_IF(on_cuda, random_shapes_replay_with_the_contents_of_the_time),
    TEST_IF(on_cuda, batches_and_fills_replay),
    TEST_IF(on_cuda_with_kernels, a_transpose_is_captured_as_one_kernel),
    TEST_IF(on_cuda, a_graph_keeps_memory_that_is_freed),
    TEST_IF(on_cuda, so_does_a_graph_with_the_drop_in),
    TEST_IF(on_cuda, a_pointer_stays_good_after_its_graph),
    TEST_IF(on_cuda, what_cannot_be_replayed_is_refused_and_spoils_nothing),
    TEST_IF(on_cuda, fences_fork_and_join_a_capture),
    TEST_IF(on_cuda, a_stream_can_be_wrapped_during_its_capture),
    TEST_IF(on_cuda, a_stream_whose_flags_the_captures_hid_has_to_be_wrapped_again),
    TEST_IF(on_cuda, the_drop_in_leaves_pageable_memory_to_the_drivers_capture),
};

const test_subject graphs_cuda_subject = SUBJECT("graphs_cuda", cases);
