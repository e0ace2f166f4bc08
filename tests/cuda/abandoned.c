/* What a failed call leaves behind: no worker in the caller's memory, and no work on the device. */
#include "subjects.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Too much to be copied during the call that queues it. */
#define LARGE (12 * MIB)

/* A thread that touches the trapped memory is kept there for a while, in the middle of its piece.
 */
static uint8_t *trapped;
static atomic_int caught, released;

static void detain(int signal_number)
{
    (void)signal_number;
    caught++;
    sleep_us(100000);
    mprotect(trapped, LARGE, PROT_READ | PROT_WRITE);
    released++;
}

static void set_trap(void)
{
    require(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = detain}, NULL) == 0);
    require(mprotect(trapped, LARGE, PROT_NONE) == 0);
}

typedef enum { IN_SUBMISSION, IN_POLL, IN_WAIT } failure;

static void fail_the_queue(failure how, xfer_queue *queue, xfer_fence *fence, xfer_view device)
{
    bool reached = false;
    if (how == IN_SUBMISSION) {
        fake_cuda_fail_call("cuMemcpyDtoD", 1, CUDA_ERROR_UNKNOWN);
        assert_refused(xfer_copy_async(queue, slice(device, 0, 1), slice(device, 1, 1)),
                       XFER_ERROR_DRIVER, "UNKNOWN");
        return;
    }
    fake_cuda_fault(0, 0);
    if (how == IN_POLL)
        assert_refused(xfer_fence_poll(fence, &reached), XFER_ERROR_DRIVER, "ILLEGAL_ADDRESS");
    else
        assert_refused(xfer_queue_wait(queue), XFER_ERROR_DRIVER, "ILLEGAL_ADDRESS");
}

static void check_workers_have_left(failure how)
{
    setenv("XFER_STAGING_MIB", "8", 1);
    for (int upload = 0; upload < 2; upload++) {
        describe_case(upload ? "upload" : "download");
        fixture_open("cuda:0");
        test_memory *host = new_memory(MEMORY_GUARDED, LARGE);
        xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, LARGE));
        xfer_queue *queue = new_queue();
        trapped = host->host;
        caught = released = 0;
        set_trap();
        hold_queue(queue);
        assert_ok(
            xfer_copy_async(queue, upload ? device : host->view, upload ? host->view : device));
        xfer_fence *fence = new_fence(queue);
        hold_release();
        assert_eventually(caught > 0);

        fail_the_queue(how, queue, fence, device);
        int before = caught;
        assert_int_equal(released, before);
        set_trap();
        fixture_close();
        assert_int_equal(caught, before);
    }
}

static void a_failed_submission_ends_the_loan_of_host_memory(void)
{
    check_workers_have_left(IN_SUBMISSION);
}

static void a_failed_poll_ends_the_loan_of_host_memory(void)
{
    check_workers_have_left(IN_POLL);
}

static void a_failed_wait_ends_the_loan_of_host_memory(void)
{
    check_workers_have_left(IN_WAIT);
}

static void a_copy_that_is_refused_midway_is_not_carried_on(void)
{
    fixture_open("cuda:0");
    test_memory *host = new_memory(MEMORY_GUARDED, LARGE);
    test_memory *device = new_memory(MEMORY_DEVICE, LARGE);
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    fake_cuda_fail_call("cuMemcpyDtoH", 3, CUDA_ERROR_UNKNOWN);
    assert_refused(xfer_copy_async(queue, host->view, device->view), XFER_ERROR_DRIVER, "UNKNOWN");
    hold_release();
    assert_refused(xfer_queue_wait(queue), XFER_ERROR_DRIVER, "UNKNOWN");
    assert_untouched(host);
}

/* The first stream is alive, and will still write to its ring. */
static void a_queue_that_could_not_be_drained_keeps_its_ring(void)
{
    fixture_open("cuda:0");
    test_memory *stale = new_memory(MEMORY_DEVICE, LARGE);
    test_memory *src = new_memory(MEMORY_DEVICE, LARGE);
    test_memory *lost = new_memory(MEMORY_GUARDED, LARGE);
    test_memory *dst = new_memory(MEMORY_GUARDED, LARGE);
    xfer_queue *second = new_independent_queue();
    xfer_queue *first = NULL;
    assert_ok(xfer_queue_create(fixture.device, &first));
    hold_queue(first);
    assert_ok(xfer_copy_async(first, lost->view, stale->view));
    uint64_t one_ring = copy_stats().ring_bytes;
    fake_cuda_fail_call("cuEventQuery", 1, CUDA_ERROR_UNKNOWN);
    xfer_queue_destroy(first);
    assert_true(fake_cuda_disarm());

    assert_ok(xfer_copy_async(second, dst->view, src->view));
    assert_int_equal(copy_stats().ring_bytes, 2 * one_ring);
    hold_release();
    assert_ok(xfer_queue_wait(second));
    assert_cuda_in_context(cuCtxSynchronize());
    assert_holds(dst, src->seed);
    assert_untouched(lost);
}

static void a_blocking_fill_that_fails_midway_leaves_no_work_behind(void)
{
    fixture_open("cuda:0");
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, 3 * KIB));
    hold_stream(CU_STREAM_LEGACY);
    fake_cuda_fail_call("cuMemcpyDtoD", 3, CUDA_ERROR_UNKNOWN);
    hold_release_soon();
    assert_refused(xfer_fill(device, "abc", 3), XFER_ERROR_DRIVER, "UNKNOWN");
    assert_cuda_in_context(cuStreamQuery(CU_STREAM_LEGACY));
}

static void a_host_queue_behind_a_failed_device_fails_too(void)
{
    fixture_open("cuda:0");
    test_memory *host = new_memory(MEMORY_MALLOC, KIB);
    xfer_queue *on_host = NULL;
    xfer_queue *on_gpu = NULL;
    xfer_fence *earlier = NULL;
    xfer_fence *doomed = NULL;
    bool reached = false;
    assert_ok(xfer_queue_create(new_device("host"), &on_host));
    assert_ok(xfer_queue_create(fixture.device, &on_gpu));
    assert_ok(xfer_fence_create(on_host, &earlier));
    assert_ok(xfer_fence_create(on_gpu, &doomed));
    fake_cuda_fault(0, 0);

    assert_refused(xfer_queue_after(on_host, doomed), XFER_ERROR_DRIVER, "ILLEGAL_ADDRESS");
    assert_refused(xfer_fill_async(on_host, host->view, "x", 1), XFER_ERROR_DRIVER, "has failed");
    assert_refused(xfer_fence_poll(earlier, &reached), XFER_ERROR_DRIVER, "has failed");
    assert_refused(xfer_queue_wait(on_host), XFER_ERROR_DRIVER, "ILLEGAL_ADDRESS");
    assert_holds(host, host->seed);
    xfer_fence_destroy(earlier);
    xfer_fence_destroy(doomed);
    xfer_queue_destroy(on_host);
    xfer_queue_destroy(on_gpu);
}

static const test_case cases[] = {
    TEST(a_failed_submission_ends_the_loan_of_host_memory),
    TEST(a_failed_poll_ends_the_loan_of_host_memory),
    TEST(a_failed_wait_ends_the_loan_of_host_memory),
    TEST(a_copy_that_is_refused_midway_is_not_carried_on),
    TEST(a_queue_that_could_not_be_drained_keeps_its_ring),
    TEST(a_blocking_fill_that_fails_midway_leaves_no_work_behind),
    TEST(a_host_queue_behind_a_failed_device_fails_too),
};

const test_subject abandoned_subject = ISOLATED_SUBJECT("abandoned", cases);
