/* Spans beside CUDA's own events and graph captures. */
#include "app_cuda.h"
#include "spanning.h"

#include <xfer/cuda.h>

static CUstream stream;

static xfer_queue *wrap_new_stream(unsigned flags)
{
    xfer_queue *queue = NULL;
    assert_ok(xfer_cuda_wrap_stream(stream = cuda_new_stream(flags), &queue));
    return destroy_later(queue);
}

static void destroy_event(void *event)
{
    assert_cuda_in_context(cu.cuEventDestroy(event));
}

static CUevent record_event(void)
{
    CUevent event = NULL;
    assert_cuda_in_context(cu.cuEventCreate(&event, CU_EVENT_DEFAULT));
    defer(destroy_event, event);
    assert_cuda_in_context(cu.cuEventRecord(event, stream));
    return event;
}

static double seconds_between(CUevent from, CUevent to)
{
    float ms = 0;
    assert_cuda_in_context(cu.cuEventSynchronize(to));
    assert_cuda_in_context(cu.cuEventElapsedTime(&ms, from, to));
    return ms * 1e-3;
}

static void a_span_lies_between_the_events_round_and_within_it(void)
{
    xfer_queue *queue = wrap_new_stream(CU_STREAM_NON_BLOCKING);
    CUevent before = record_event();
    xfer_span *span = new_span(queue, "pause");
    CUevent first = record_event();
    assert_cuda_in_context(cu.cuEventSynchronize(first));
    pause_here();
    CUevent last = record_event();
    assert_ok(xfer_span_end(span));
    CUevent after = record_event();
    double seconds = times_of(span).device_seconds;
    assert_true(seconds >= seconds_between(first, last) - 1e-6);
    assert_true(seconds <= seconds_between(before, after) + 1e-6);
}

static void stop_tracing(void *unused)
{
    (void)unused;
    xfer_trace_enable(false);
}

/* The driver lets go of a graph's buffers a moment after the graph. */
static void wait_for_buffers(void *unused)
{
    (void)unused;
    assert_eventually(pool_stats(XFER_PINNED).buffers + pool_stats(XFER_DEVICE).buffers == 0);
}

static void tracing_does_not_spoil_a_capture(void)
{
    static const unsigned flags[] = {CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING};
    defer(wait_for_buffers, NULL);
    xfer_view host = xfer_view_of(new_buffer(XFER_PINNED, KIB));
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, KIB));
    xfer_queue *other = new_independent_queue();
    defer(stop_tracing, NULL);
    xfer_trace_enable(true);
    for (size_t i = 0; i < COUNT(flags); i++) {
        xfer_queue *queue = wrap_new_stream(flags[i]);
        xfer_span *earlier = new_span(queue, "earlier");
        assert_ok(xfer_span_end(earlier));
        xfer_span *entering = new_span(queue, "entering");

        cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        xfer_span *within = new_span(queue, "within");
        xfer_span *leaving = new_span(queue, "leaving");
        xfer_span *elsewhere = new_span(other, "elsewhere");
        assert_ok(xfer_copy_async(queue, device, host));
        assert_ok(xfer_span_end(within));
        assert_ok(xfer_span_end(entering));
        assert_ok(xfer_span_end(elsewhere));
        assert_host_time_only(times_of(within));
        assert_true(times_of(earlier).device_seconds >= 0);
        assert_true(times_of(elsewhere).device_seconds >= 0);
        xfer_trace_flush();
        assert_capture_survived(stream);

        assert_ok(xfer_span_end(leaving));
        assert_host_time_only(times_of(entering));
        assert_host_time_only(times_of(leaving));
    }
}

static const test_case cases[] = {
    TEST_IF(on_cuda, a_span_lies_between_the_events_round_and_within_it),
    TEST_IF(on_cuda, tracing_does_not_spoil_a_capture),
};

const test_subject tracing_cuda_subject = SUBJECT("tracing_cuda", cases);
