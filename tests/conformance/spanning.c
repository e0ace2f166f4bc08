#include "spanning.h"

#include <time.h>

xfer_queue *new_timed_queue(void)
{
    xfer_queue *queue = NULL;
    assert_ok(xfer_queue_create_with(&(xfer_queue_desc){fixture.device, .timed = true}, &queue));
    return destroy_later(queue);
}

static void destroy_span(void *span)
{
    xfer_span_destroy(span);
}

xfer_span *new_span(xfer_queue *queue, const char *name)
{
    xfer_span *span = NULL;
    assert_ok(xfer_span_begin(queue, name, &span));
    defer(destroy_span, span);
    return span;
}

xfer_times times_of(xfer_span *span)
{
    xfer_times times;
    assert_ok(xfer_span_get_times(span, &times));
    return times;
}

double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void pause_here(void)
{
    sleep_us((unsigned)(PAUSE_SECONDS * 1e6));
}

void assert_host_time_only(xfer_times times)
{
    assert_true(times.host_seconds >= 0);
    assert_true(times.queued_seconds == XFER_UNAVAILABLE);
    assert_true(times.device_seconds == XFER_UNAVAILABLE);
}
