/* Living beside an application's own use of CUDA. */
#include "app_cuda.h"
#include "subjects.h"

#include <xfer/cuda.h>

static CUcontext current_context(void)
{
    CUcontext context = NULL;
    assert_cuda(cu.cuCtxGetCurrent(&context));
    return context;
}

static void the_context_is_the_primary_one(void)
{
    CUcontext ours = NULL;
    CUcontext primary = NULL;
    assert_ok(xfer_cuda_context(fixture.device, &ours));
    assert_cuda(cu.cuDevicePrimaryCtxRetain(&primary, fixture.info.ordinal));
    assert_cuda(cu.cuDevicePrimaryCtxRelease(fixture.info.ordinal));
    assert_ptr_equal(ours, primary);
}

static void use_the_library(void)
{
    xfer_buffer *refused = NULL;
    test_memory *device = new_memory(MEMORY_DEVICE, 4 * MIB);
    xfer_queue *queue = new_queue();
    check_copy(NULL, device, 0, new_memory(MEMORY_GUARDED, 4 * MIB), 0, 4 * MIB);
    check_copy(queue, new_memory(MEMORY_PINNED, KIB), 0, device, 0, KIB);
    assert_ok(xfer_fence_wait(new_fence(queue)));
    assert_refused(xfer_alloc(XFER_DEVICE, SIZE_MAX, &refused), XFER_ERROR_TOO_LARGE, "");
    fixture_clean_up();
    assert_ok(xfer_trim(fixture.device));
}

static void the_threads_context_is_left_as_found(void)
{
    use_the_library();
    assert_null(current_context());

    cuda_push();
    CUcontext chosen = current_context();
    use_the_library();
    assert_ptr_equal(current_context(), chosen);
    cuda_pop();
    assert_null(current_context());
}

static unsigned memory_type(const void *pointer)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *value = &type;
    assert_cuda_in_context(cu.cuPointerGetAttributes(1, &attribute, &value, (CUdeviceptr)pointer));
    return type;
}

static void the_driver_knows_each_kind_for_what_it_is(void)
{
    assert_int_equal(memory_type(new_memory(MEMORY_RAW_PAGEABLE, KIB)->pointer), 0);
    assert_int_equal(memory_type(new_memory(MEMORY_RAW_PINNED, KIB)->pointer), CU_MEMORYTYPE_HOST);
    assert_int_equal(memory_type(new_memory(MEMORY_RAW_DEVICE, KIB)->pointer),
                     CU_MEMORYTYPE_DEVICE);

    test_memory *pageable = new_memory(MEMORY_GUARDED, 4 * MIB);
    check_copy(NULL, new_memory(MEMORY_DEVICE, 4 * MIB), 0, pageable, 0, 4 * MIB);
    assert_int_equal(memory_type(pageable->host), 0);
}

static void kernel_addresses_reach_the_buffers_bytes(void)
{
    for (xfer_kind kind = XFER_PAGEABLE; next_kind(&kind);) {
        test_memory *memory = new_memory(memory_of_kind(kind), KIB);
        void *address = NULL;
        assert_ok(xfer_cuda_ptr(memory->buffer, &address));
        assert_int_equal((uintptr_t)address % 256, 0);
        assert_cuda_in_context(cu.cuMemsetD8Async((CUdeviceptr)address + 5, 'x', 2, NULL));
        fixture.app->finish(NULL);
        assert_memory_equal(read_changed_range(memory, 5, 2), "xx", 2);

        assert_ok(xfer_cuda_ptr(new_buffer(kind, 0), &address));
        assert_null(address);
    }
    void *address = NULL;
    assert_refused(xfer_cuda_ptr(new_buffer(XFER_PAGEABLE, 1), &address), XFER_ERROR_INVALID,
                   "pageable");
}

/* Copies on `queue`, or blocking, what the application's held stream has yet to write. */
static void check_copies_wait_for(CUstream stream, xfer_queue *queue)
{
    static const size_t sizes[] = {1000, MIB};
    /* The first case is a small upload, which a queue may read ahead of the default stream. */
    for (size_t i = queue ? 1 : 0; i < 2 * COUNT(sizes); i++) {
        test_memory *right = new_memory(MEMORY_PINNED, sizes[i / 2]);
        test_memory *src = new_memory(i % 2 ? MEMORY_DEVICE : MEMORY_MALLOC, right->bytes);
        test_memory *dst = new_memory(i % 2 ? MEMORY_MALLOC : MEMORY_DEVICE, right->bytes);
        describe_case("%zu bytes from %s", right->bytes, memory_name(src->sort));
        hold_stream(stream);
        app_writes(stream, src, right);
        hold_release_soon();
        copy_and_wait(queue, dst->view, src->view);
        assert_holds(dst, right->seed);
    }
}

static void blocking_copies_wait_for_what_cudamemcpy_would(void)
{
    check_copies_wait_for(CU_STREAM_LEGACY, NULL);
    check_copies_wait_for(cuda_new_stream(CU_STREAM_DEFAULT), NULL);
}

static void queues_order_with_the_default_stream(void)
{
    check_copies_wait_for(CU_STREAM_LEGACY, new_queue());
}

static void independent_queues_pass_the_default_stream(void)
{
    test_memory *host = new_memory(MEMORY_GUARDED, MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    xfer_queue *queue = new_independent_queue();
    check_copy(queue, device, 0, host, 0, MIB);
    hold_stream(CU_STREAM_LEGACY);
    check_copy(queue, host, 0, device, 0, MIB);
    hold_release();
    fixture.app->finish(CU_STREAM_LEGACY);
}

static bool registers_memory(void)
{
    return memory_exists(MEMORY_CUDA_REGISTERED);
}

/* Anything that libxfer remembered about the address would be stale. */
static void the_application_may_register_and_unregister_between_copies(void)
{
    test_memory *host = new_memory(MEMORY_GUARDED, 512 * KIB);
    test_memory *device = new_memory(MEMORY_DEVICE, 512 * KIB);
    xfer_queue *queue = new_queue();
    for (size_t bytes = 64 * KIB; bytes <= host->bytes; bytes *= 2) {
        assert_cuda_in_context(cu.cuMemHostRegister(host->host, bytes, 0));
        check_copy(queue, device, 0, host, 0, host->bytes);
        assert_cuda_in_context(cu.cuMemHostUnregister(host->host));
        check_copy(queue, host, 0, device, 0, host->bytes);
    }
}

static void calls_on_a_capturing_queue_are_refused_up_front(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, 4 * KIB);
    test_memory *pinned = new_memory(MEMORY_PINNED, 4 * KIB);
    xfer_queue *queue = new_queue();
    CUstream stream = fixture.app->stream_of(queue);
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_refused(xfer_fill_async(queue, pinned->view, "", 1), XFER_ERROR_UNSUPPORTED, "capture");
    assert_refused(xfer_queue_wait(queue), XFER_ERROR_UNSUPPORTED, "capture");
    assert_refused(xfer_free_async(queue, device->buffer), XFER_ERROR_UNSUPPORTED, "capture");
    assert_capture_survived(stream);
    check_copy(queue, device, 0, pinned, 0, 4 * KIB);
}

/* The driver would read these sources in the call, ahead of the wait for other streams. */
static void a_small_blocking_upload_from_pinned_memory_waits_for_other_streams(void)
{
    CUstream stream = cuda_new_stream(CU_STREAM_DEFAULT);
    for (size_t rows = 1; rows <= 4; rows += 3) {
        test_memory *right = new_memory(MEMORY_PINNED, rows * KIB);
        test_memory *src = new_memory(MEMORY_PINNED, right->bytes);
        test_memory *dst = new_memory(MEMORY_DEVICE, right->bytes);
        xfer_dim2 extent = {1000, rows};
        describe_case("%zu rows", rows);
        hold_stream(stream);
        app_writes(stream, src, right);
        hold_release_soon();
        assert_ok(xfer_copy(xfer_view_as_2d(dst->view, 1, extent, KIB),
                            xfer_view_as_2d(src->view, 1, extent, KIB)));
        assert_noise(memory_read(dst), extent.x, right->seed);
    }
}

/* In the next three, the queue's stream is never asked for: libxfer knows all that is on it, but
 * not what it waits for. */

static void a_stream_ordered_free_is_behind_the_default_stream(void)
{
    test_memory *dst = new_memory(MEMORY_DEVICE, 2 * MIB);
    xfer_queue *queue = new_queue();
    assert_ok(xfer_trim(fixture.device));
    xfer_buffer *block = take_buffer(XFER_PINNED, dst->bytes, NULL);
    size_t seed = noise_fresh();
    noise_write(xfer_host_ptr(block), dst->bytes, seed);

    hold_stream(CU_STREAM_LEGACY);
    fixture.app->upload(CU_STREAM_LEGACY, dst->buffer, xfer_host_ptr(block), dst->bytes);
    assert_ok(xfer_free_async(queue, block));
    new_memory(MEMORY_PINNED, dst->bytes);
    hold_release();
    fixture.app->finish(CU_STREAM_LEGACY);
    assert_holds(dst, seed);
}

static void a_fence_is_behind_the_default_stream(void)
{
    test_memory *right = new_memory(MEMORY_PINNED, MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    test_memory *seen = new_memory(MEMORY_PINNED, MIB);
    xfer_queue *queue = new_queue();
    xfer_queue *follower = new_independent_queue();
    hold_stream(CU_STREAM_LEGACY);
    app_writes(CU_STREAM_LEGACY, device, right);
    xfer_fence *fence = new_fence(queue);
    assert_ok(xfer_queue_wait(queue)); /* It has no work, so it need not wait. */
    assert_false(fence_reached(fence));
    assert_ok(xfer_queue_after(follower, fence));
    assert_ok(xfer_copy_async(follower, seen->view, device->view));
    hold_release_soon();
    assert_ok(xfer_queue_wait(follower));
    assert_holds(seen, right->seed);
}

/* Copies of these sizes would be left to the driver, whose calls wait, if the queue could start. */
static void a_queued_pageable_copy_does_not_wait_for_the_default_stream(void)
{
    static const struct {
        memory_sort to, from;
        size_t bytes;
    } copies[] = {{MEMORY_GUARDED, MEMORY_DEVICE, 1000},
                  {MEMORY_GUARDED, MEMORY_DEVICE, MIB},
                  {MEMORY_DEVICE, MEMORY_GUARDED, 100 * KIB},
                  {MEMORY_DEVICE, MEMORY_GUARDED, MIB}};
    for (size_t i = 0; i < COUNT(copies); i++) {
        test_memory *right = new_memory(MEMORY_PINNED, copies[i].bytes);
        test_memory *src = new_memory(copies[i].from, right->bytes);
        test_memory *dst = new_memory(copies[i].to, right->bytes);
        xfer_queue *queue = new_queue();
        describe_case("%zu bytes from %s", right->bytes, memory_name(src->sort));
        sleep_us(5000); /* The workers go to sleep. */
        hold_stream(CU_STREAM_LEGACY);
        app_writes(CU_STREAM_LEGACY, src, right);
        assert_ok(xfer_copy_async(queue, dst->view, src->view));
        hold_release();
        assert_ok(xfer_queue_wait(queue));
        assert_holds(dst, right->seed);
    }
}

static void resume_reclaiming(void *unused)
{
    (void)unused;
    xfer_reclaim_resume();
}

/* The freed block is past the lower limit on blocks that await reuse. */
static void while_reclaiming_is_suspended_a_pool_grows_to_its_limit(void)
{
    void *pointer = NULL;
    assert_ok(xfer_trim(fixture.device));
    limit_pool(XFER_DEVICE, 400 * MIB);
    xfer_reclaim_suspend();
    defer(resume_reclaiming, NULL);
    assert_ok(xfer_malloc(XFER_DEVICE, 300 * MIB, &pointer));
    assert_ok(xfer_free_ptr(pointer));
    new_buffer(XFER_DEVICE, 100 * MIB);
    assert_refused(xfer_malloc(XFER_DEVICE, 1, &pointer), XFER_ERROR_OUT_OF_MEMORY, "capture");
    fixture_clean_up();
    assert_ok(xfer_trim(fixture.device));
}

static const test_case cases[] = {
    TEST_IF(on_cuda, the_context_is_the_primary_one),
    TEST_IF(on_cuda, the_threads_context_is_left_as_found),
    TEST_IF(on_cuda, the_driver_knows_each_kind_for_what_it_is),
    TEST_IF(on_cuda, kernel_addresses_reach_the_buffers_bytes),
    TEST_IF(on_cuda, blocking_copies_wait_for_what_cudamemcpy_would),
    TEST_IF(on_cuda, queues_order_with_the_default_stream),
    TEST_IF(on_cuda, independent_queues_pass_the_default_stream),
    TEST_IF(registers_memory, the_application_may_register_and_unregister_between_copies),
    TEST_IF(on_cuda, calls_on_a_capturing_queue_are_refused_up_front),
    TEST_IF(on_cuda, a_small_blocking_upload_from_pinned_memory_waits_for_other_streams),
    TEST_IF(on_cuda, a_stream_ordered_free_is_behind_the_default_stream),
    TEST_IF(on_cuda, a_fence_is_behind_the_default_stream),
    TEST_IF(stages_behind_gates, a_queued_pageable_copy_does_not_wait_for_the_default_stream),
    TEST_IF(on_cuda, while_reclaiming_is_suspended_a_pool_grows_to_its_limit),
};

const test_subject cuda_subject = SUBJECT("cuda", cases);
