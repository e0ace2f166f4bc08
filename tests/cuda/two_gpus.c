/* A machine with two GPUs, and the host device beside them. */
#include "subjects.h"

#include <pthread.h>
#include <stdatomic.h>

#define BLOCK (2 * MIB)

static xfer_buffer *take_on(xfer_device *device, xfer_kind kind)
{
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_buffer_create(&(xfer_buffer_desc){kind, BLOCK, .device = device}, &buffer));
    return buffer;
}

static void *allocate_pinned(void *succeeded)
{
    void *pointer = NULL;
    CUcontext current = NULL;
    *(bool *)succeeded = xfer_malloc(XFER_PINNED, 64 * MIB, &pointer) == XFER_OK &&
                         xfer_free_ptr(pointer) == XFER_OK &&
                         cuCtxGetCurrent(&current) == CUDA_SUCCESS && !current;
    return NULL;
}

static void using_one_gpu_puts_no_context_on_the_other(void)
{
    /* A context that came and went would be as unwelcome as one that stayed. */
    fixture_open("cuda:1");
    fake_cuda_fail_call("cuDevicePrimaryCtxRetain", 1, CUDA_ERROR_UNKNOWN);
    bool succeeded = false;
    pthread_t thread;
    require(pthread_create(&thread, NULL, allocate_pinned, &succeeded) == 0);
    pthread_join(thread, NULL);
    assert_true(succeeded);
    assert_ok(run_workload(NULL));
    assert_ok(xfer_trim(NULL));
    assert_false(fake_cuda_disarm());
    assert_int_equal(fake_cuda_get_usage(0).retains, 0);
}

static void another_gpus_context_stays_current(void)
{
    CUcontext mine = retain_context(0);
    CUcontext current = NULL;
    assert_cuda(cuCtxSetCurrent(mine));
    assert_ok(run_workload("cuda:1"));
    assert_cuda(cuCtxPopCurrent(&current));
    assert_ptr_equal(current, mine);
    assert_cuda(cuCtxGetCurrent(&current));
    assert_null(current);
    assert_nothing_leaked(0);
}

static void a_foreign_pointer_chooses_its_own_gpu(void)
{
    CUdeviceptr address = 0;
    CUcontext popped = NULL;
    fixture_open("cuda:0");
    assert_cuda(cuCtxPushCurrent(retain_context(1)));
    assert_cuda(cuMemAlloc(&address, BLOCK));
    assert_cuda(cuCtxPopCurrent(&popped));

    test_memory *src = new_memory(MEMORY_MALLOC, BLOCK);
    test_memory *dst = new_memory(MEMORY_PINNED, BLOCK);
    assert_ok(xfer_memcpy((void *)address, src->host, BLOCK));
    assert_ok(xfer_memcpy(dst->host, (void *)address, BLOCK));
    assert_holds(dst, src->seed);
    assert_int_equal(copy_stats().staged.calls + copy_stats().direct.calls, 0);
}

static void a_queue_does_not_upload_to_another_gpu(void)
{
    fixture_open("cuda:0");
    xfer_buffer *there = free_later(take_on(new_device("cuda:1"), XFER_DEVICE));
    xfer_view host = new_memory(MEMORY_PINNED, BLOCK)->view;
    assert_refused(xfer_copy_async(new_queue(), xfer_view_of(there), host), XFER_ERROR_UNSUPPORTED,
                   "cuda:1");
}

/* The fixture is GPU 1, where the work is; the pinned pool is GPU 0's. */
static void check_pinned_reuse(bool by_the_application)
{
    xfer_device *owner = new_device("cuda:0");
    fixture_open("cuda:1");
    test_memory *dst = new_memory(MEMORY_DEVICE, BLOCK);
    xfer_queue *queue = new_independent_queue();
    xfer_buffer *block = take_on(owner, XFER_PINNED);
    noise_write(xfer_host_ptr(block), BLOCK, 1);

    hold_queue(queue);
    if (by_the_application)
        fixture.app->upload(fixture.app->stream_of(queue), dst->buffer, xfer_host_ptr(block),
                            BLOCK);
    else
        assert_ok(xfer_copy_async(queue, dst->view, xfer_view_of(block)));
    xfer_free(block);
    block = free_later(take_on(owner, XFER_PINNED));
    noise_write(xfer_host_ptr(block), BLOCK, 2);
    hold_release();
    assert_ok(xfer_queue_wait(queue));
    assert_holds(dst, 1);
}

static void a_copy_on_the_other_gpu_delays_reuse_of_pinned_memory(void)
{
    check_pinned_reuse(false);
}

static void the_applications_work_on_the_other_gpu_does_too(void)
{
    check_pinned_reuse(true);
}

static void both_gpus_share_one_ring_cap(void)
{
    setenv("XFER_STAGING_MIB", "2", 1);
    fixture_open("cuda:0");
    xfer_device *other = new_device("cuda:1");
    for (int round = 0; round < 2; round++) {
        xfer_stats before;
        xfer_stats after;
        assert_ok(run_workload("cuda:0"));
        assert_ok(xfer_get_stats(other, &before));
        assert_ok(run_workload("cuda:1"));
        assert_ok(xfer_get_stats(other, &after));
        assert_true(after.staged.calls > before.staged.calls);
        assert_int_equal(after.ring_bytes, 2 * MIB);
    }
}

/* As a kernel with peer access would, the fixture's GPU reads the other's memory. */
static void work_on_the_other_gpu_delays_reuse_of_device_memory(void)
{
    xfer_device *owner = new_device("cuda:0");
    fixture_open("cuda:1");
    test_memory *original = new_memory(MEMORY_GUARDED, BLOCK);
    test_memory *seen = new_memory(MEMORY_PINNED, BLOCK);
    void *stream = fixture.app->new_stream();
    xfer_buffer *block = take_on(owner, XFER_DEVICE);
    assert_ok(xfer_copy(xfer_view_of(block), original->view));
    assert_ok(xfer_pool_set_limit(owner, XFER_DEVICE, BLOCK));

    hold_stream(stream);
    fixture.app->download(stream, seen->host, block, BLOCK);
    xfer_free(block);
    hold_release_soon();
    assert_ok(xfer_fill(xfer_view_of(free_later(take_on(owner, XFER_DEVICE))), "", 1));
    fixture.app->finish(stream);
    assert_holds(seen, original->seed);
}

/* Releasing the busy GPU's ring would wait for its work. */
static void at_the_ring_cap_an_idle_gpu_does_not_wait_for_a_busy_one(void)
{
    setenv("XFER_STAGING_MIB", "2", 1);
    fixture_open("cuda:0");
    xfer_device *other = new_device("cuda:1");
    xfer_view there = xfer_view_of(free_later(take_on(other, XFER_DEVICE)));
    test_memory *src = new_memory(MEMORY_GUARDED, BLOCK);
    test_memory *dst = new_memory(MEMORY_GUARDED, BLOCK);
    xfer_queue *queue = new_queue_on(other);
    assert_ok(xfer_copy(xfer_view_of(new_buffer(XFER_DEVICE, BLOCK)), src->view));
    assert_int_equal(copy_stats().ring_bytes, 2 * MIB);

    hold_stream(fixture.app->new_stream());
    copy_and_wait(queue, there, src->view);
    copy_and_wait(NULL, dst->view, there);
    hold_release();
    assert_holds(dst, src->seed);
}

/* Each block's pointer leaves the library, so any GPU's work could delay its reuse. */
static void check_allocation_beside_a_fault(const char *name, size_t limit)
{
    fixture_open("cuda:0");
    xfer_device *healthy = new_device(name);
    fake_cuda_fault(0, 0);
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        assert_ok(xfer_pool_set_limit(healthy, kind, limit));
        for (int round = 0; round < 4; round++) {
            void *pointer = NULL;
            assert_ok(xfer_malloc_on(healthy, kind, BLOCK, &pointer));
            assert_ok(xfer_free_ptr(pointer));
        }
    }
}

static void a_faulted_gpu_does_not_break_allocation_on_the_host(void)
{
    check_allocation_beside_a_fault("host", 0);
}

static void a_faulted_gpu_does_not_break_allocation_on_the_other(void)
{
    check_allocation_beside_a_fault("cuda:1", 0);
}

static void a_faulted_gpu_does_not_stop_the_other_from_reusing_memory(void)
{
    check_allocation_beside_a_fault("cuda:1", 2 * BLOCK);
}

static void *free_buffer(void *buffer)
{
    xfer_free(buffer);
    return NULL;
}

/* From the default device, which takes no open and so no close that would wait. */
static xfer_buffer *queue_upload(xfer_queue *queue, const test_memory *dst, size_t seed)
{
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_alloc(XFER_PAGEABLE, BLOCK, &buffer));
    noise_write(xfer_host_ptr(buffer), BLOCK, seed);
    assert_ok(xfer_copy_async(queue, dst->view, xfer_view_of(buffer)));
    return buffer;
}

/* One thread drops the host device's last buffer and waits for its copy. Meanwhile another comes,
 * frees a buffer whose copy ends later, and goes. */
static void a_closing_device_keeps_memory_that_is_freed_while_it_waits(void)
{
    xfer_device *host = NULL;
    assert_ok(xfer_device_open("host", &host));
    fixture_open("cuda:0");
    test_memory *dst[] = {new_memory(MEMORY_DEVICE, BLOCK), new_memory(MEMORY_DEVICE, BLOCK)};
    xfer_queue *const queues[] = {new_independent_queue(), new_independent_queue()};
    _Atomic uint32_t *gate = (void *)new_memory(MEMORY_CUDA_PINNED, sizeof *gate)->host;
    *gate = 0;
    assert_cuda_in_context(cuStreamWaitValue32(fixture.app->stream_of(queues[0]), (CUdeviceptr)gate,
                                               1, CU_STREAM_WAIT_VALUE_EQ));
    xfer_buffer *last = queue_upload(queues[0], dst[0], 0);
    xfer_device_close(host);
    pthread_t closer;
    require(pthread_create(&closer, NULL, free_buffer, last) == 0);
    sleep_us(50000);

    hold_queue(queues[1]);
    xfer_free(queue_upload(queues[1], dst[1], 1));
    *gate = 1;
    sleep_us(50000);
    hold_release();
    pthread_join(closer, NULL);
    for (size_t i = 0; i < COUNT(queues); i++) {
        assert_ok(xfer_queue_wait(queues[i]));
        assert_holds(dst[i], i);
    }
}

static const test_case cases[] = {
    TEST(using_one_gpu_puts_no_context_on_the_other),
    TEST(another_gpus_context_stays_current),
    TEST(a_foreign_pointer_chooses_its_own_gpu),
    TEST(a_queue_does_not_upload_to_another_gpu),
    TEST(a_copy_on_the_other_gpu_delays_reuse_of_pinned_memory),
    TEST(the_applications_work_on_the_other_gpu_does_too),
    TEST(both_gpus_share_one_ring_cap),
    TEST(work_on_the_other_gpu_delays_reuse_of_device_memory),
    TEST(at_the_ring_cap_an_idle_gpu_does_not_wait_for_a_busy_one),
    TEST(a_faulted_gpu_does_not_break_allocation_on_the_host),
    TEST(a_faulted_gpu_does_not_break_allocation_on_the_other),
    TEST(a_faulted_gpu_does_not_stop_the_other_from_reusing_memory),
    TEST(a_closing_device_keeps_memory_that_is_freed_while_it_waits),
};

const test_subject two_gpus_subject = ISOLATED_SUBJECT("two_gpus", cases);
