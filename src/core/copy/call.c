/* One call's copy on one device: deciding, ordering, and timing it for the device's timings. */
#include "core/copy/decide.h"
#include "core/copy/rect.h"
#include "core/queue/queue.h"
#include "core/trace/labels.h"

static void describe(const xf_copy *copy, const xf_plan *plan, xf_trace_event *event)
{
    const xf_operand *dst = &copy->side[XF_DST];
    const char *name = xf_label_name(dst->buffer);
    xf_name_copy(event->name, *name ? name : xf_label_name(copy->side[XF_SRC].buffer));
    event->bytes = copy->layout.bytes;
    event->direction = xf_copy_direction(copy);
    event->pageable = xf_copy_is_pageable(copy);
    event->strided = copy->layout.axes;
    event->destination = dst->span.start;
    if (plan) {
        event->strategy = plan->strategy;
        event->predicted_ns = plan->ns;
    }
    if (event->direction == XF_UPLOAD || event->direction == XF_DOWNLOAD) {
        const xf_operand *host = &copy->side[xf_host_side_of(event->direction)];
        event->host = host->span.start;
        event->host_bytes = host->span.bytes;
    }
}

bool xf_copy_begin_call(xf_call *call, xfer_device *device, xfer_queue *queue, const xf_copy *copy,
                        const xf_plan *plan)
{
    if (!xf_call_begin(call, XFER_EVENT_COPY, device, queue))
        return false;
    describe(copy, plan, &call->event);
    return true;
}

typedef struct {
    xf_run run;
    const xf_copy *copy;
    xf_decision decision;
} blocking;

static xfer_status run_on(const void *work, xf_stream *stream)
{
    const blocking *b = work;
    xf_run run = b->run;
    run.stream = stream;
    return xf_run_planned(&run, b->copy, &b->decision.plan);
}

/* Whether a stream alone keeps the copy behind earlier work. */
static bool stream_orders(const blocking *b)
{
    const xf_caps *caps = &b->run.device->caps;
    const xf_copy *copy = b->copy;
    if (b->decision.plan.strategy != XF_DIRECT)
        return b->decision.plan.strategy == XF_KERNEL;
    /* The default stream's wait for the others does not cover a small source, even a pinned one. */
    bool small_source = caps->default_stream_orders && xf_copy_direction(copy) == XF_UPLOAD &&
                        copy->layout.run <= caps->eager_upload_bytes &&
                        !xf_rect_of(&copy->layout, caps->max_pitch[XF_UPLOAD]).axes;
    return !small_source && !xf_copy_may_read_early(copy, caps);
}

static xfer_status run_in_turn(blocking *b, xf_stream *side_stream)
{
    xfer_device *device = b->run.device;
    const xf_decision *decision = &b->decision;
    XF_TRY(xf_device_order(device));
    b->run.turn = XF_TURN_NOW;
    xf_call_has_turn();
    uint64_t start = decision->record ? xf_os_now() : 0;
    XF_TRY(run_on(b, side_stream ? side_stream : device->default_stream));
    if (decision->record)
        xf_record_add(decision->record, decision->plan.strategy,
                      (float)(xf_os_now() - start) / decision->model_ns);
    return XFER_OK;
}

static xfer_status run_seated(blocking *b, const xfer_copy_desc *desc, xf_stream *side_stream)
{
    xfer_device *device = b->run.device;
    /* Beside other threads' copies, a copy's time would tell of their routes more than of its own.
     */
    XF_TRY(xf_decide(device, desc, b->copy, !side_stream, &b->decision));
    /* A copy that is timed waits first, so that its time is its own. */
    xf_call call;
    bool timed =
        (xf_copy_begin_call(&call, device, NULL, b->copy, &b->decision.plan) && call.timed) ||
        b->decision.record;
    return xf_call_end(&call, !timed && !side_stream && stream_orders(b)
                                  ? xf_device_run_ordered(device, run_on, b)
                                  : run_in_turn(b, side_stream));
}

xfer_status xf_run_blocking(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy)
{
    blocking b = {{device, .turn = XF_TURN_LATER, .threads = desc->threads}, .copy = copy};
    xf_seat seat = xf_seat_take(device);
    xfer_status status = run_seated(&b, desc, seat.stream);
    xf_seat_leave(device, seat);
    XF_TRY(status);
    xf_tuning_after_copy(device, &b.decision.plan);
    return XFER_OK;
}

xfer_status xf_run_queued(const xfer_copy_desc *desc, const xf_copy *copy)
{
    xfer_queue *queue = desc->queue;
    xf_decision decision;
    XF_TRY(xf_decide(queue->device, desc, copy, false, &decision));
    XF_TRY(xf_queue_begin(queue));
    xf_run run = xf_run_on_queue(queue);
    run.threads = desc->threads;
    xf_call call;
    (void)xf_copy_begin_call(&call, queue->device, queue, copy, &decision.plan);
    return xf_queue_end(queue, xf_call_end(&call, xf_run_planned(&run, copy, &decision.plan)));
}
