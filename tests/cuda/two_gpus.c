/* A machine with two GPUs. */
#include "subjects.h"

#include <pthread.h>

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
    assert_int_equal(copy_stats().staged_copies + copy_stats().direct_copies, 0);
}

static void device_memory_does_not_cross_over(void)
{
    fixture_open("cuda:0");
    test_memory *here = new_memory(MEMORY_DEVICE, BLOCK);
    xfer_buffer *there = free_later(take_on(new_device("cuda:1"), XFER_DEVICE));
    xfer_view host = new_memory(MEMORY_PINNED, BLOCK)->view;
    assert_refused(xfer_copy(here->view, xfer_view_of(there)), XFER_ERROR_UNSUPPORTED, "cuda:1");
    assert_refused(xfer_copy_async(new_queue(), xfer_view_of(there), host), XFER_ERROR_UNSUPPORTED,
                   "cuda:1");
    assert_untouched(here);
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
        xfer_copy_stats before;
        xfer_copy_stats after;
        assert_ok(run_workload("cuda:0"));
        assert_ok(xfer_copy_get_stats(other, &before));
        assert_ok(run_workload("cuda:1"));
        assert_ok(xfer_copy_get_stats(other, &after));
        assert_true(after.staged_copies > before.staged_copies);
        assert_int_equal(after.ring_bytes, 2 * MIB);
    }
}

static const test_case cases[] = {
    TEST(using_one_gpu_puts_no_context_on_the_other),
    TEST(another_gpus_context_stays_current),
    TEST(a_foreign_pointer_chooses_its_own_gpu),
    TEST(device_memory_does_not_cross_over),
    TEST(a_copy_on_the_other_gpu_delays_reuse_of_pinned_memory),
    TEST(the_applications_work_on_the_other_gpu_does_too),
    TEST(both_gpus_share_one_ring_cap),
};

const test_subject two_gpus_subject = ISOLATED_SUBJECT("two_gpus", cases);
