/* Spans round the application's work on a queue. */
#include "core/queue/queue.h"
#include "core/trace/call.h"
#include "core/trace/profiler.h"

#include <stdlib.h>

struct xfer_span {
    xfer_queue *queue; /* Referenced. */
    xf_trace_event event;
    xf_interval *interval; /* NULL where the device's times cannot be had. */
    uint64_t range;        /* The profiler's. */
    bool ended;
};

/* Locks the queue for a stamp. *locked stays false if that would be part of a capture. */
static xfer_status begin_stamp(xfer_queue *queue, bool *locked)
{
    *locked = false;
    if (xf_queue_capturing(queue))
        return XFER_OK;
    XF_TRY(xf_queue_begin(queue));
    *locked = true;
    return XFER_OK;
}

static xfer_status begin(xfer_queue *queue, const char *name, xfer_span **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    if (!queue || !name)
        return queue ? XF_NULL(name) : XF_NULL(queue);
    XF_TRY(xf_check_process());
    xfer_span *span = malloc(sizeof *span);
    bool locked = false;
    xfer_status status = span ? begin_stamp(queue, &locked) : XF_NO_MEMORY();
    if (status != XFER_OK) {
        free(span);
        return status;
    }
    *span = (xfer_span){.queue = queue,
                        .event = xf_event_starting(XFER_EVENT_SPAN, queue->device, queue)};
    xf_name_copy(span->event.name, name);
    span->range = xf_profiler_start(span->event.name);
    xf_queue_ref(queue);
    if (locked) {
        span->interval = xf_interval_begin(queue);
        (void)xf_queue_end(queue, XFER_OK);
    }
    if (span->interval) {
        span->interval->held = true;
        span->event.start = span->interval->made; /* Preparing the stamp is not the span's time. */
    }
    *out = span;
    return XFER_OK;
}

xfer_status xfer_span_begin(xfer_queue *queue, const char *name, xfer_span **out)
{
    return XF_PUBLIC(begin(queue, name, out));
}

/* *stamped stays false where the span has to do without the device's times. */
static xfer_status stamp_end(xfer_span *span, xf_account *account, bool *stamped)
{
    xfer_queue *queue = span->queue;
    if (!span->interval || !xf_queue_borrow(queue))
        return xf_queue_status(queue);
    xfer_status status = begin_stamp(queue, stamped);
    if (*stamped) {
        xf_interval_end(span->interval, queue, &span->event, account);
        status = xf_queue_end(queue, XFER_OK);
    }
    xf_queue_give_back(queue);
    return status;
}

static xfer_status end(xfer_span *span)
{
    if (!span)
        return XF_NULL(span);
    XF_TRY(xf_check_process());
    if (span->ended)
        return XF_FAIL(XFER_ERROR_INVALID, "span \"%s\" has already ended", span->event.name);
    xf_trace_event *event = &span->event;
    xfer_device *device = event->device;
    xf_account *account = &device->ledger.spans;
    span->ended = true;
    event->host_ns = xf_os_now() - event->start;
    if (!device->ops->timing) { /* The work was done as it was queued. */
        event->queued_ns = 0;
        event->device_ns = event->host_ns;
    }
    xf_profiler_stop(span->range);
    xf_account_count(account, 0);

    bool stamped = false;
    xfer_status status = stamp_end(span, account, &stamped);
    if (!stamped) {
        if (span->interval)
            xf_interval_release(span->interval, device);
        span->interval = NULL;
        xf_ledger_enter(account, event);
    }
    return status;
}

xfer_status xfer_span_end(xfer_span *span)
{
    return XF_PUBLIC(end(span));
}

static xfer_status get_times(xfer_span *span, xfer_times *out)
{
    if (!span || !out)
        return span ? XF_NULL(out) : XF_NULL(span);
    XF_TRY(xf_check_process());
    if (!span->ended)
        return XF_FAIL(XFER_ERROR_INVALID, "span \"%s\" has not ended: call xfer_span_end first",
                       span->event.name);
    xf_trace_event event = span->event;
    if (span->interval && span->interval->stamps[1]) {
        XF_TRY(xf_queue_await(span->queue, span->interval->stamps[1]));
        event = xf_interval_read(span->interval);
    }
    XF_TRY(xf_queue_status(span->queue));
    *out = xf_times_of(&event);
    return XFER_OK;
}

xfer_status xfer_span_get_times(xfer_span *span, xfer_times *out)
{
    return XF_PUBLIC(get_times(span, out));
}

void xfer_span_destroy(xfer_span *span)
{
    if (!span || xf_os_forked())
        return;
    xf_scope_enter();
    if (!span->ended)
        (void)end(span);
    if (span->interval)
        xf_interval_release(span->interval, span->event.device);
    xf_queue_unref(span->queue);
    free(span);
    xf_scope_leave(false);
}
