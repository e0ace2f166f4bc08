/* The pools' housekeeping during the application's graph capture. */
#include "subjects.h"

#include <xfer/cuda.h>

#define BLOCK (2 * MIB)

/* Frees blocks that the application may be using, and asks for more until the limit is met. */
static void churn(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        void *first = NULL;
        void *second = NULL;
        limit_pool(kind, 2 * BLOCK);
        assert_ok(xfer_malloc(kind, BLOCK, &first));
        assert_ok(xfer_free_ptr(first));
        assert_ok(xfer_malloc(kind, BLOCK, &second));
        assert_ptr_not_equal(first, second);
        assert_ok(xfer_free_ptr(second));
        assert_refused(xfer_malloc(kind, BLOCK, &first), XFER_ERROR_OUT_OF_MEMORY, "capture");
    }
}

static void assert_reclaiming_resumes(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);)
        new_buffer(kind, 2 * BLOCK);
}

static void check_capture_is_noticed(CUstream stream)
{
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    churn();
    assert_capture_survived(stream);
    assert_reclaiming_resumes();
}

static void a_capture_on_a_queue_is_noticed(void)
{
    fixture_open("cuda:0");
    check_capture_is_noticed(fixture.app->stream_of(new_queue()));
}

static void a_capture_on_an_independent_queue_is_noticed(void)
{
    fixture_open("cuda:0");
    check_capture_is_noticed(fixture.app->stream_of(new_independent_queue()));
}

static void a_capture_on_a_foreign_blocking_stream_is_noticed(void)
{
    fixture_open("cuda:0");
    check_capture_is_noticed(cuda_new_stream(CU_STREAM_DEFAULT));
}

static void the_guard_protects_any_other_capture_and_nests(void)
{
    fixture_open("cuda:0");
    CUstream stream = cuda_new_stream(CU_STREAM_NON_BLOCKING);
    xfer_reclaim_suspend();
    xfer_reclaim_suspend();
    xfer_reclaim_resume();
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    churn();
    assert_capture_survived(stream);
    xfer_reclaim_resume();
    assert_reclaiming_resumes();
}

static void another_queue_works_during_a_capture(void)
{
    fixture_open("cuda:0");
    test_memory *src = new_memory(MEMORY_GUARDED, 4 * MIB);
    test_memory *dst = new_memory(MEMORY_GUARDED, 4 * MIB);
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, 4 * MIB));
    xfer_queue *queue = new_independent_queue();
    CUstream stream = fixture.app->stream_of(new_queue());
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    assert_ok(xfer_copy_async(queue, device, src->view));
    copy_and_wait(queue, dst->view, device);
    assert_capture_survived(stream);
    assert_holds(dst, src->seed);
}

static void a_captured_stream_is_wrapped_on_its_own_device(void)
{
    xfer_queue *queue = NULL;
    fixture_open("cuda:1");
    CUstream stream = cuda_new_stream(CU_STREAM_NON_BLOCKING);
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_cuda(cuCtxPushCurrent(retain_context(0)));
    assert_ok(xfer_cuda_wrap_stream(stream, &queue));
    assert_cuda(cuCtxPopCurrent(NULL));
    assert_capture_survived(stream);
    assert_ptr_equal(xfer_queue_device(queue), fixture.device);
    xfer_queue_destroy(queue);
}

static const test_case cases[] = {
    TEST(a_capture_on_a_queue_is_noticed),
    TEST(a_capture_on_an_independent_queue_is_noticed),
    TEST(a_capture_on_a_foreign_blocking_stream_is_noticed),
    TEST(the_guard_protects_any_other_capture_and_nests),
    TEST(another_queue_works_during_a_capture),
    TEST(a_captured_stream_is_wrapped_on_its_own_device),
};

const test_subject capture_subject = ISOLATED_SUBJECT("capture", cases);
