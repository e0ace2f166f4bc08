/* The application's own CUDA contexts, streams and events, and the cudaMemcpyAsync stand-in. */
#include "app_cuda.h"
#include "wrapping.h"

#include <pthread.h>
#include <xfer/cuda.h>
#include <xfer/opencl.h>

static xfer_queue *wrap(CUstream stream)
{
    xfer_queue *queue = NULL;
    assert_ok(xfer_cuda_wrap_stream(stream, &queue));
    return destroy_later(queue);
}

static xfer_device *wrap_context(CUcontext context)
{
    xfer_device *device = NULL;
    assert_ok(xfer_cuda_wrap_context(context, &device));
    return close_later(device);
}

static CUcontext current_context(void)
{
    CUcontext current = NULL;
    assert_cuda(cu.cuCtxGetCurrent(&current));
    return current;
}

static void *address_of(const test_memory *memory)
{
    void *address = memory->pointer;
    if (!address)
        assert_ok(xfer_cuda_ptr(memory->buffer, &address));
    return address;
}

static void every_sort_of_stream_keeps_its_order(void)
{
    CUstream streams[] = {cuda_new_stream(CU_STREAM_DEFAULT),
                          cuda_new_stream(CU_STREAM_NON_BLOCKING), NULL, CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < COUNT(streams); i++) {
        describe_case("stream %zu", i);
        xfer_queue *queue = wrap(streams[i]);
        assert_ptr_equal(xfer_queue_device(queue), fixture.device);
        assert_ptr_equal(fixture.app->stream_of(queue), streams[i] ? streams[i] : CU_STREAM_LEGACY);
        check_round_trips(queue);
        check_order_on(queue, streams[i]);
        check_blocking_copy_waits_for(streams[i], i != 1);
        assert_null(current_context());
    }
}

static void a_stream_outlives_its_queue_and_a_fence_outlives_both(void)
{
    test_memory *src = new_memory(MEMORY_GUARDED, 6 * MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, 6 * MIB);
    CUstream stream = NULL;
    xfer_queue *queue = NULL;
    assert_cuda_in_context(cu.cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    assert_ok(xfer_cuda_wrap_stream(stream, &queue));
    assert_ok(xfer_copy_async(queue, device->view, src->view));
    xfer_fence *fence = new_fence(queue);
    xfer_queue_destroy(queue);
    assert_cuda_in_context(cu.cuStreamQuery(stream));
    assert_cuda_in_context(cu.cuStreamDestroy(stream));
    assert_ok(xfer_fence_wait(fence));
    assert_ok(xfer_trim(NULL));
    assert_holds(device, src->seed);
}

typedef struct {
    xfer_queue *queue;
    xfer_view view;
    xfer_status filled, waited;
    bool early;
} visit;

static void *use_from_another_thread(void *argument)
{
    visit *v = argument;
    v->filled = xfer_fill_async(v->queue, v->view, "", 1);
    v->waited = xfer_queue_wait(v->queue);
    v->early = !hold_is_over();
    return NULL;
}

static void other_threads_can_wait_for_a_per_thread_stream_but_not_add_to_it(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, KIB);
    visit v = {wrap(CU_STREAM_PER_THREAD), .view = device->view};
    pthread_t thread;
    hold_stream(CU_STREAM_PER_THREAD);
    hold_release_soon();
    require(pthread_create(&thread, NULL, use_from_another_thread, &v) == 0);
    pthread_join(thread, NULL);
    assert_int_equal(v.filled, XFER_ERROR_INVALID);
    assert_int_equal(v.waited, XFER_OK);
    assert_false(v.early);
    assert_untouched(device);
}

static void the_primary_context_is_the_ordinary_device(void)
{
    CUcontext primary = NULL;
    assert_ok(xfer_cuda_context(fixture.device, &primary));
    assert_ptr_equal(wrap_context(primary), fixture.device);
}

static void another_context_is_another_device_and_outlives_it(void)
{
    CUcontext context = cuda_new_context();
    CUcontext reported = NULL;
    CUstream stream = NULL;
    xfer_device *device = NULL;
    xfer_queue *queue = NULL;
    xfer_device_info info;
    assert_cuda(cu.cuCtxPushCurrent(context));
    assert_cuda(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    cuda_pop();

    assert_ok(xfer_cuda_wrap_stream(stream, &queue));
    assert_ok(xfer_cuda_wrap_context(context, &device));
    assert_ptr_equal(xfer_queue_device(queue), device);
    assert_ptr_not_equal(device, fixture.device);
    assert_ok(xfer_device_get_info(device, &info));
    assert_true(info.features & XFER_FEATURE_WRAPPED);
    assert_ok(xfer_cuda_context(device, &reported));
    assert_ptr_equal(reported, context);
    check_round_trips(queue);
    assert_null(current_context());
    xfer_queue_destroy(queue);
    xfer_device_close(device);

    assert_invalid(xfer_device_get_info(device, &info), "closed");
    assert_cuda(cu.cuCtxPushCurrent(context));
    assert_cuda(cu.cuStreamSynchronize(stream));
    assert_cuda(cu.cuStreamDestroy(stream));
    cuda_pop();
}

static void a_wrapped_context_is_the_default_while_current_and_owns_its_pointers(void)
{
    test_memory *host = new_memory(MEMORY_GUARDED, KIB);
    CUcontext context = cuda_new_context();
    xfer_device *device = wrap_context(context);
    xfer_device *chosen = NULL;
    CUdeviceptr address = 0;
    xfer_stats stats;
    assert_cuda(cu.cuCtxPushCurrent(context));
    assert_cuda(cu.cuMemAlloc(&address, KIB));
    assert_ok(xfer_device_open("cuda", &chosen));
    assert_ptr_equal(close_later(chosen), device);
    assert_ptr_equal(xfer_queue_device(wrap(NULL)), device);
    cuda_pop();

    xfer_view view = xfer_view_bytes((void *)address, KIB);
    assert_ok(xfer_copy(view, host->view));
    assert_ok(xfer_get_stats(device, &stats));
    assert_int_equal(stats.direct.bytes + stats.staged.bytes, KIB);
    xfer_queue *queue = new_queue();
    assert_refused(xfer_copy_async(queue, view, host->view), XFER_ERROR_UNSUPPORTED, "context");
    assert_ok(xfer_queue_wait(queue));
}

static void dawdle(void *unused)
{
    (void)unused;
    sleep_us(50000);
}

static void work_in_a_wrapped_context_delays_reuse(void)
{
    CUcontext context = cuda_new_context();
    wrap_context(context);
    void *first = NULL;
    void *second = NULL;
    limit_pool(XFER_PINNED, 2 * MIB);
    assert_ok(xfer_malloc_on(fixture.device, XFER_PINNED, 2 * MIB, &first));
    assert_cuda(cu.cuCtxPushCurrent(context));
    assert_cuda(cu_extra.cuLaunchHostFunc(NULL, dawdle, NULL));
    cuda_pop();
    assert_ok(xfer_free_ptr(first));
    assert_ok(xfer_malloc_on(fixture.device, XFER_PINNED, 2 * MIB, &second));
    assert_cuda(cu.cuCtxPushCurrent(context));
    assert_cuda(cu.cuStreamQuery(NULL));
    cuda_pop();
    assert_ok(xfer_free_ptr(second));
}

static void memory_of_a_context_that_is_not_wrapped_is_copied_after_its_work(void)
{
    test_memory *src = new_memory(MEMORY_PINNED, MIB);
    test_memory *dst = new_memory(MEMORY_PINNED, MIB);
    CUdeviceptr address = 0;
    assert_cuda(cu.cuCtxPushCurrent(cuda_new_context()));
    assert_cuda(cu.cuMemAlloc(&address, MIB));
    assert_cuda(cu_extra.cuLaunchHostFunc(NULL, dawdle, NULL));
    assert_cuda(cu.cuMemcpyHtoDAsync(address, src->host, MIB, NULL));
    assert_ok(xfer_memcpy(dst->host, (void *)address, MIB));
    cuda_pop();
    assert_holds(dst, src->seed);
}

static void check_copy_across_from(CUcontext stranger, bool download, bool flipped)
{
    describe_case("download %d, flipped %d", download, flipped);
    const size_t bytes = 4 * KIB;
    test_memory *src = new_memory(MEMORY_PINNED, bytes);
    test_memory *dst = new_memory(MEMORY_PINNED, bytes);
    xfer_buffer *buffer = NULL;
    xfer_buffer_desc desc = {XFER_DEVICE, bytes, .device = wrap_context(cuda_new_context())};
    assert_ok(xfer_buffer_create(&desc, &buffer));
    xfer_view known = xfer_view_of(free_later(buffer));
    CUdeviceptr address = 0;
    assert_ok(xfer_copy(known, download ? dst->view : src->view));
    assert_cuda(cu.cuCtxPushCurrent(stranger));
    assert_cuda(cu.cuMemAlloc(&address, bytes));
    assert_cuda(cu_extra.cuLaunchHostFunc(NULL, dawdle, NULL));
    assert_cuda(cu.cuMemcpyHtoDAsync(address, (download ? src : dst)->host, bytes, NULL));
    cuda_pop();

    xfer_view strange = xfer_view_bytes((void *)address, bytes);
    xfer_view to = download ? known : strange;
    if (flipped)
        strange = xfer_view_flip(strange, 0);
    assert_ok(download ? xfer_copy(known, strange) : xfer_copy(strange, known));
    assert_ok(xfer_copy(dst->view, flipped ? xfer_view_flip(to, 0) : to));
    assert_holds(dst, src->seed);
}

static void the_same_holds_for_a_copy_between_it_and_another_device(void)
{
    CUcontext stranger = cuda_new_context();
    check_copy_across_from(stranger, true, true);
    check_copy_across_from(stranger, false, false);
}

static void work_in_the_freeing_threads_context_delays_reuse(void)
{
    const size_t bytes = 2 * MIB;
    test_memory *seen = new_memory(MEMORY_CUDA_PINNED, bytes);
    void *block = NULL;
    CUdeviceptr address = 0;
    CUstream stream = NULL;
    limit_pool(XFER_PINNED, bytes);
    assert_cuda(cu.cuCtxPushCurrent(cuda_new_context()));
    assert_cuda(cu.cuMemAlloc(&address, bytes));
    assert_cuda(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    assert_ok(xfer_malloc(XFER_PINNED, bytes, &block));
    noise_write(block, bytes, 1);
    assert_cuda(cu_extra.cuLaunchHostFunc(stream, dawdle, NULL));
    assert_ok(xfer_cuda_memcpy_async((void *)address, block, bytes, stream));
    assert_ok(xfer_free_ptr(block));
    assert_ok(xfer_malloc(XFER_PINNED, bytes, &block));
    noise_write(block, bytes, 2);
    assert_cuda(cu.cuMemcpyDtoHAsync(seen->host, address, bytes, stream));
    assert_cuda(cu.cuStreamSynchronize(stream));
    assert_cuda(cu.cuStreamDestroy(stream));
    assert_ok(xfer_free_ptr(block));
    cuda_pop();
    assert_holds(seen, 1);
}

static void fences_and_events_order_each_others_streams(void)
{
    test_memory *src = new_memory(MEMORY_PINNED, MIB);
    test_memory *dst = new_memory(MEMORY_PINNED, MIB);
    test_memory *a = new_memory(MEMORY_DEVICE, MIB);
    test_memory *b = new_memory(MEMORY_DEVICE, MIB);
    CUstream before = fixture.app->own_stream();
    CUstream after = fixture.app->new_stream();
    xfer_queue *queue = new_independent_queue();
    xfer_fence *fence = NULL;
    CUevent mine = NULL;
    CUevent theirs = NULL;
    assert_cuda_in_context(cu.cuEventCreate(&mine, CU_EVENT_DISABLE_TIMING));

    hold_stream(before);
    app_writes(before, a, src);
    assert_cuda_in_context(cu.cuEventRecord(mine, before));
    assert_ok(xfer_cuda_wrap_event(NULL, mine, &fence));
    assert_false(fence_reached(fence));
    assert_ok(xfer_queue_after(queue, fence));
    assert_ok(xfer_copy_async(queue, b->view, a->view));
    assert_ok(xfer_cuda_event(new_fence(queue), &theirs));
    assert_cuda_in_context(cu.cuStreamWaitEvent(after, theirs, 0));
    app_reads(after, b, dst);
    hold_release_soon();
    assert_ok(xfer_fence_wait(fence));
    assert_true(hold_is_over());
    fixture.app->finish(after);
    assert_holds(dst, src->seed);

    xfer_fence_destroy(fence);
    assert_cuda_in_context(cu.cuEventQuery(mine));
    assert_cuda_in_context(cu.cuEventDestroy(mine));
}

static void bad_handles_are_refused(void)
{
    xfer_device *device = fixture.device;
    xfer_fence *fence = NULL;
    CUevent event = NULL;
    struct _cl_event *other = NULL;
    char byte = 0;
    assert_invalid(xfer_cuda_wrap_context(NULL, &device), "NULL");
    assert_null(device);
    assert_invalid(xfer_cuda_wrap_stream(NULL, NULL), "NULL");
    assert_invalid(xfer_cuda_wrap_event(NULL, NULL, &fence), "NULL");
    assert_invalid(xfer_cuda_event(NULL, &event), "NULL");
    xfer_fence *own = new_fence(new_queue());
    assert_invalid(xfer_opencl_event(own, &other), "no opencl device");
    assert_ok(xfer_cuda_event(own, &event));
    assert_invalid(xfer_cuda_wrap_event(new_device("host"), event, &fence), "no cuda device");
    assert_invalid(xfer_cuda_memcpy_async(NULL, &byte, 1, NULL), "dst is NULL");
    assert_ok(xfer_cuda_memcpy_async(NULL, NULL, 0, NULL));
    test_memory *small = new_memory(MEMORY_RAW_DEVICE, MIB);
    test_memory *large = new_memory(MEMORY_GUARDED, 2 * MIB);
    assert_invalid(xfer_cuda_memcpy_async(small->pointer, large->host, 2 * MIB, NULL), "past");
    assert_untouched(small);
}

static void check_drop_in(CUstream stream, memory_sort sort, size_t bytes)
{
    describe_more(", %zu bytes of %s", bytes, memory_name(sort));
    test_memory *src = new_memory(sort, bytes);
    test_memory *dst = new_memory(sort, bytes);
    test_memory *a = new_memory(MEMORY_CUDA_DEVICE, bytes);
    test_memory *b = new_memory(MEMORY_RAW_DEVICE, bytes);
    size_t seed = src->seed;
    assert_ok(xfer_cuda_memcpy_async(a->pointer, src->host, bytes, stream));
    if (sort == MEMORY_GUARDED)
        noise_write(src->host, bytes, noise_fresh());
    assert_ok(xfer_cuda_memcpy_async(b->pointer, a->pointer, bytes, stream));
    assert_ok(xfer_cuda_memcpy_async(dst->host, b->pointer, bytes, stream));
    if (sort != MEMORY_GUARDED)
        fixture.app->finish(stream);
    assert_holds(dst, seed);
}

static void the_drop_in_is_done_with_pageable_memory_on_return(void)
{
    static const size_t sizes[] = {100, 100 * KIB, MIB, 6 * MIB + 1};
    xfer_stats before = copy_stats();
    CUstream streams[] = {NULL, CU_STREAM_PER_THREAD, fixture.app->own_stream()};
    for (size_t n = 0; n < COUNT(streams) * COUNT(sizes); n++) {
        describe_case("stream %zu", n % COUNT(streams));
        if (n % 2) /* As in a program that has called cudart. */
            cuda_push();
        check_drop_in(streams[n % COUNT(streams)], MEMORY_GUARDED, sizes[n / COUNT(streams)]);
        if (n % 2)
            cuda_pop();
        assert_null(current_context());
    }
    assert_true(!stages() || copy_stats_since(before).staged.bytes >= 12 * MIB);
    check_drop_in(NULL, MEMORY_CUDA_PINNED, MIB);
    check_drop_in(NULL, MEMORY_CUDA_HEAD_REGISTERED, 128 * KIB);
    check_drop_in(NULL, MEMORY_CUDA_HEAD_REGISTERED, 6 * MIB);
}

static void the_drop_in_reads_in_stream_order_and_remembers_no_stream(void)
{
    const size_t bytes = 6 * MIB;
    test_memory *from = new_memory(MEMORY_DEVICE, bytes);
    test_memory *to = new_memory(MEMORY_DEVICE, bytes);
    test_memory *pinned = new_memory(MEMORY_PINNED, bytes);
    test_memory *host = new_memory(MEMORY_GUARDED, bytes);
    for (unsigned round = 0; round < 4; round++) {
        CUstream stream = NULL;
        assert_cuda_in_context(cu.cuStreamCreate(&stream, round % 2));
        memory_scramble(pinned);
        hold_stream(stream);
        assert_ok(xfer_cuda_memcpy_async(address_of(from), pinned->host, bytes, stream));
        hold_release_soon();
        assert_ok(xfer_cuda_memcpy_async(host->host, address_of(from), bytes, stream));
        assert_holds(host, pinned->seed);
        assert_ok(xfer_cuda_memcpy_async(address_of(to), host->host, bytes, stream));
        fixture.app->finish(stream);
        assert_cuda_in_context(cu.cuStreamDestroy(stream));
        assert_holds(to, pinned->seed);
        assert_ok(xfer_trim(NULL));
    }
}

static void the_drop_in_leaves_a_modest_upload_on_a_busy_stream_to_the_driver(void)
{
    test_memory *host = new_memory(MEMORY_GUARDED, 2 * MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, host->bytes);
    CUstream stream = cuda_new_stream(CU_STREAM_NON_BLOCKING);
    xfer_stats before = copy_stats();
    /* The driver may wait, so the hold has to end by itself. */
    hold_stream(stream);
    hold_release_in(200);
    assert_ok(xfer_cuda_memcpy_async(address_of(device), host->host, host->bytes, stream));
    fixture.app->finish(stream);
    assert_int_equal(copy_stats_since(before).staged.calls, 0);
    assert_holds(device, host->seed);
}

static void the_drop_in_serves_a_context_that_is_not_wrapped(void)
{
    const size_t bytes = 2 * MIB;
    test_memory *src = new_memory(MEMORY_GUARDED, bytes);
    test_memory *dst = new_memory(MEMORY_GUARDED, bytes);
    CUdeviceptr address = 0;
    assert_cuda(cu.cuCtxPushCurrent(cuda_new_context()));
    assert_cuda(cu.cuMemAlloc(&address, bytes));
    assert_ok(xfer_cuda_memcpy_async((void *)address, src->host, bytes, NULL));
    assert_ok(xfer_cuda_memcpy_async(dst->host, (void *)address, bytes, NULL));
    cuda_pop();
    assert_holds(dst, src->seed);
}

static const test_case cases[] = {
    TEST_IF(on_cuda, every_sort_of_stream_keeps_its_order),
    TEST_IF(on_cuda, a_stream_outlives_its_queue_and_a_fence_outlives_both),
    TEST_IF(on_cuda, other_threads_can_wait_for_a_per_thread_stream_but_not_add_to_it),
    TEST_IF(on_cuda, stream_0_follows_the_callers_compile_flag),
    TEST_IF(on_cuda, the_primary_context_is_the_ordinary_device),
    TEST_IF(on_cuda, another_context_is_another_device_and_outlives_it),
    TEST_IF(on_cuda, a_wrapped_context_is_the_default_while_current_and_owns_its_pointers),
    TEST_IF(on_cuda, work_in_a_wrapped_context_delays_reuse),
    TEST_IF(on_cuda, memory_of_a_context_that_is_not_wrapped_is_copied_after_its_work),
    TEST_IF(on_cuda, the_same_holds_for_a_copy_between_it_and_another_device),
    TEST_IF(on_cuda, work_in_the_freeing_threads_context_delays_reuse),
    TEST_IF(on_cuda, fences_and_events_order_each_others_streams),
    TEST_IF(on_cuda, bad_handles_are_refused),
    TEST_IF(on_cuda, the_drop_in_is_done_with_pageable_memory_on_return),
    TEST_IF(on_cuda, the_drop_in_reads_in_stream_order_and_remembers_no_stream),
    TEST_IF(on_cuda, the_drop_in_leaves_a_modest_upload_on_a_busy_stream_to_the_driver),
    TEST_IF(on_cuda, the_drop_in_serves_a_context_that_is_not_wrapped),
};

const test_subject wrapped_cuda_subject = SUBJECT("wrapped_cuda", cases);
