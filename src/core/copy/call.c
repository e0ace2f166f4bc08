/* One call's copy on one device: deciding, ordering, and timing it for the device's timings. */
#include "core/copy/decide.h"
#include "core/queue/queue.h"
#include "core/trace/labels.h"

/* A longer copy gains more by sharing the link's two directions than by sharing a wait. */
#define CONVOY_NS 60000.0F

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

/* Where the host touches no memory until the driver's part is done, the wait for earlier work can
 * be left to that. */
static xfer_status run_blocking(xf_run *run, const xf_copy *copy, const xf_plan *plan)
{
    xf_direction direction = xf_copy_direction(copy);
    if (plan->strategy == XF_DIRECT || plan->strategy == XF_KERNEL) {
        XF_TRY(xf_run_commands(run, copy, plan->strategy, NULL));
        xf_run_count(run, direction, plan->strategy, copy->layout.bytes);
        return XFER_OK;
    }
    if (plan->strategy == XF_STAGED && plan->parcel) {
        bool done = false;
        XF_TRY(direction == XF_UPLOAD ? xf_run_wait_turn(run) : XFER_OK);
        XF_TRY(xf_run_parcel(run, copy, &done));
        if (done)
            return XFER_OK;
    }
    /* The convoy's stream would not follow a route's earlier steps. */
    run->in_convoy = false;
    XF_TRY(xf_run_wait_turn(run));
    return xf_run_planned(run, copy, plan);
}

static xfer_status run_and_learn(xf_run *run, const xf_copy *copy, const xf_decision *decision)
{
    uint64_t start = decision->record ? xf_os_now() : 0;
    XF_TRY(run_blocking(run, copy, &decision->plan));
    if (decision->record)
        xf_record_add(decision->record, decision->plan.strategy,
                      (float)(xf_os_now() - start) / decision->model_ns);
    return XFER_OK;
}

static xfer_status run_seated(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                              xf_seat seat, xf_decision *decision)
{
    XF_TRY(xf_decide(device, desc, copy, seat.stream ? XF_CROWDED : XF_ALONE, decision));
    xf_run run = {device,
                  NULL,
                  seat.stream ? seat.stream : device->default_stream,
                  XF_TURN_LATER,
                  .in_convoy = seat.stream && device->caps.calls_take_turns &&
                               decision->plan.ns <= CONVOY_NS,
                  .threads = desc->threads};
    xf_call call;
    bool timed = (xf_copy_begin_call(&call, device, NULL, copy, &decision->plan) && call.timed) ||
                 decision->record;
    /* A copy that is timed waits first, so that its time is its own. So does one that has no seat,
     * which limits the rings that are held through a kernel. */
    xfer_status status = timed || !seat.bit ? xf_run_wait_turn(&run) : XFER_OK;
    return xf_call_end(&call, status == XFER_OK ? run_and_learn(&run, copy, decision) : status);
}

xfer_status xf_run_blocking(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy)
{
    xf_decision decision;
    xf_seat seat = xf_seat_take(device);
    xfer_status status = run_seated(device, desc, copy, seat, &decision);
    xf_seat_leave(device, seat);
    XF_TRY(status);
    xf_tuning_after_copy(device, &decision.plan);
    return XFER_OK;
}

xfer_status xf_run_queued(const xfer_copy_desc *desc, const xf_copy *copy)
{
    xfer_queue *queue = desc->queue;
    xf_decision decision;
    XF_TRY(xf_decide(queue->device, desc, copy, XF_UNSEEN, &decision));
    XF_TRY(xf_queue_begin(queue));
    xf_run run = xf_run_on_queue(queue);
    run.threads = desc->threads;
    xf_call call;
    (void)xf_copy_begin_call(&call, queue->device, queue, copy, &decision.plan);
    return xf_queue_end(queue, xf_call_end(&call, xf_run_planned(&run, copy, &decision.plan)));
}
