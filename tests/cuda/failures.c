/* A driver that runs out of memory, refuses a call, or faults in the middle of a copy. */
#include "subjects.h"

#include <pthread.h>

/* Larger than a ring, so that workers are left waiting for slots when the fault comes. */
#define LARGE (12 * MIB)

typedef struct {
    xfer_view dst, src;
} large_copy;

static large_copy prepare_large_copy(bool upload)
{
    setenv("XFER_STAGING_MIB", "8", 1);
    retain_context(0);
    fixture_open("cuda:0");
    xfer_view host = new_memory(MEMORY_GUARDED, LARGE)->view;
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, LARGE));
    return upload ? (large_copy){device, host} : (large_copy){host, device};
}

static void assert_closes_cleanly(void)
{
    fixture_close();
    assert_nothing_leaked(0);
    assert_eventually(count_workers().count == 0);
}

static void *wait_for_queue(void *queue)
{
    return (void *)(uintptr_t)xfer_queue_wait(queue);
}

static void *wait_for_fence(void *fence)
{
    return (void *)(uintptr_t)xfer_fence_wait(fence);
}

static void assert_queue_stays_failed(xfer_queue *queue, xfer_fence *fence, large_copy copy)
{
    xfer_fence *another = NULL;
    bool reached = false;
    const char *cause = "ILLEGAL_ADDRESS";
    assert_refused(xfer_queue_wait(queue), XFER_ERROR_DRIVER, cause);
    assert_refused(xfer_fence_wait(fence), XFER_ERROR_DRIVER, cause);
    assert_refused(xfer_fence_poll(fence, &reached), XFER_ERROR_DRIVER, cause);
    assert_refused(xfer_fence_create(queue, &another), XFER_ERROR_DRIVER, cause);
    assert_refused(xfer_copy_async(queue, copy.dst, copy.src), XFER_ERROR_DRIVER, cause);
    assert_false(reached);
}

static void check_fault_in_queued_copy(bool upload)
{
    large_copy copy = prepare_large_copy(upload);
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, copy.dst, copy.src));
    assert_int_equal(copy_stats().staged.calls, 1);
    xfer_fence *fence = new_fence(queue);

    pthread_t waiters[2];
    require(pthread_create(&waiters[0], NULL, wait_for_queue, queue) == 0);
    require(pthread_create(&waiters[1], NULL, wait_for_fence, fence) == 0);
    fake_cuda_fault(0, 3);
    hold_release_soon();
    for (size_t i = 0; i < COUNT(waiters); i++) {
        void *status = NULL;
        pthread_join(waiters[i], &status);
        assert_int_equal((uintptr_t)status, XFER_ERROR_DRIVER);
    }
    assert_queue_stays_failed(queue, fence, copy);
    assert_closes_cleanly();
}

static void a_fault_in_a_queued_upload_wakes_every_waiter(void)
{
    check_fault_in_queued_copy(true);
}

static void a_fault_in_a_queued_download_wakes_every_waiter(void)
{
    check_fault_in_queued_copy(false);
}

static void check_fault_in_blocking_copy(bool upload)
{
    large_copy copy = prepare_large_copy(upload);
    fake_cuda_fault(0, 3);
    assert_refused(xfer_copy(copy.dst, copy.src), XFER_ERROR_DRIVER, "ILLEGAL_ADDRESS");
    assert_refused(xfer_copy(copy.dst, copy.src), XFER_ERROR_DRIVER, "ILLEGAL_ADDRESS");
    assert_closes_cleanly();
}

static void a_fault_ends_a_blocking_upload(void)
{
    check_fault_in_blocking_copy(true);
}

static void a_fault_ends_a_blocking_download(void)
{
    check_fault_in_blocking_copy(false);
}

static void a_fault_that_nobody_waits_for_does_not_hang_the_close(void)
{
    large_copy copy = prepare_large_copy(true);
    xfer_queue *queue = NULL;
    assert_ok(xfer_queue_create(fixture.device, &queue));
    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, copy.dst, copy.src));
    fake_cuda_fault(0, 0);
    hold_release();
    xfer_queue_destroy(queue);
    assert_closes_cleanly();
}

static void open_small_gpu(void)
{
    setenv("FAKE_CUDA_MEMORY_MIB", "64", 1);
    fixture_open("cuda:0");
}

static void out_of_memory_is_not_too_large(void)
{
    xfer_buffer *buffer = NULL;
    open_small_gpu();
    new_memory(MEMORY_CUDA_DEVICE, 8 * MIB);
    assert_refused(xfer_alloc(XFER_DEVICE, 65 * MIB, &buffer), XFER_ERROR_TOO_LARGE, "67108864");
    assert_refused(xfer_alloc(XFER_DEVICE, 60 * MIB, &buffer), XFER_ERROR_OUT_OF_MEMORY,
                   "out of memory");
    assert_int_equal(pool_stats(XFER_DEVICE).reserved_bytes, 0);
    new_buffer(XFER_DEVICE, 56 * MIB);
}

static void busy_and_idle_caches_are_emptied_before_giving_up(void)
{
    open_small_gpu();
    new_memory(MEMORY_CUDA_DEVICE, 24 * MIB);
    xfer_queue *queue = new_queue();
    xfer_buffer *idle = take_buffer(XFER_DEVICE, 10 * MIB, NULL);
    xfer_buffer *busy = take_buffer(XFER_DEVICE, 10 * MIB, NULL);
    hold_queue(queue);
    assert_ok(xfer_fill_async(queue, xfer_view_of(busy), "", 1));
    xfer_free(idle);
    xfer_free(busy);
    hold_release_soon();
    new_buffer(XFER_DEVICE, 40 * MIB);
}

static void freeing_a_full_gpu_needs_no_more_memory(void)
{
    open_small_gpu();
    for (int i = 0; i < 32; i++)
        new_memory(MEMORY_RAW_DEVICE, 2 * MIB);
    fake_cuda_fail_call("cuMemHost", 1, CUDA_ERROR_OUT_OF_MEMORY);
    fixture_clean_up();
    assert_ok(xfer_trim(fixture.device));
    assert_false(fake_cuda_disarm());
    assert_int_equal(fake_cuda_get_usage(0).device_bytes, 0);
}

static void a_copy_with_no_pinned_memory_takes_the_drivers_route(void)
{
    setenv("FAKE_CUDA_NO_REGISTER", "1", 1);
    fixture_open("cuda:0");
    test_memory *device = new_memory(MEMORY_DEVICE, 4 * MIB);
    fake_cuda_fail_call("cuMemHostAlloc", 1, CUDA_ERROR_OUT_OF_MEMORY);
    check_copy(NULL, device, 0, new_memory(MEMORY_GUARDED, 4 * MIB), 0, 4 * MIB);
    assert_true(fake_cuda_disarm());
    assert_int_equal(copy_stats().direct.calls, 1);
    assert_int_equal(copy_stats().ring_bytes, 0);
}

static const test_case cases[] = {
    TEST(a_fault_in_a_queued_upload_wakes_every_waiter),
    TEST(a_fault_in_a_queued_download_wakes_every_waiter),
    TEST(a_fault_ends_a_blocking_upload),
    TEST(a_fault_ends_a_blocking_download),
    TEST(a_fault_that_nobody_waits_for_does_not_hang_the_close),
    TEST(out_of_memory_is_not_too_large),
    TEST(busy_and_idle_caches_are_emptied_before_giving_up),
    TEST(freeing_a_full_gpu_needs_no_more_memory),
    TEST(a_copy_with_no_pinned_memory_takes_the_drivers_route),
};

const test_subject failures_subject = ISOLATED_SUBJECT("failures", cases);
