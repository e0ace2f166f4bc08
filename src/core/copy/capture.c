#include "core/copy/capture.h"

#include "core/copy/decide.h"
#include "core/queue/graphs.h"

#define REPLAYABLE (xf_bit(XF_DIRECT) | xf_bit(XF_KERNEL))

xfer_status xf_capture_begin(xfer_queue *queue, xfer_buffer *a, xfer_buffer *b)
{
    xfer_device *device = queue->device;
    XF_TRY(xf_queue_begin_recordable(queue));
    xfer_status status =
        xf_graph_keep(device->ops, device->native, queue->stream, (xf_graph_needs){device, {a, b}});
    return status == XFER_OK ? XFER_OK : xf_capture_end(queue, status);
}

xfer_status xf_capture_end(xfer_queue *queue, xfer_status status)
{
    (void)xf_queue_end(queue, XFER_OK);
    return status;
}

xfer_status xf_capture_check(const xf_copy *copy)
{
    if (xf_copy_direction(copy) == XF_ON_HOST)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "a graph capture cannot take a copy from host to host");
    if (xf_copy_is_pageable(copy))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "a graph capture cannot take a copy of pageable memory: use pinned memory");
    return XFER_OK;
}

static xfer_status plan(const xfer_copy_desc *desc, const xf_copy *copy, xf_plan *out)
{
    xfer_device *device = desc->queue->device;
    XF_TRY(xf_capture_check(copy));
    if (!desc->strategy) {
        *out = xf_decide_among(device, copy, REPLAYABLE);
        return XFER_OK;
    }
    if (!(REPLAYABLE & xf_bit(desc->strategy)))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "a graph capture can take only the direct and kernel strategies");
    xf_decision decision;
    XF_TRY(xf_decide(device, desc, copy, XF_UNSEEN, &decision));
    *out = decision.plan;
    return XFER_OK;
}

xfer_status xf_capture_copy(const xfer_copy_desc *desc, const xf_copy *copy)
{
    xf_plan chosen;
    XF_TRY(plan(desc, copy, &chosen));
    XF_TRY(xf_capture_begin(desc->queue, copy->side[XF_DST].buffer, copy->side[XF_SRC].buffer));
    xf_run run = xf_run_on_queue(desc->queue);
    return xf_capture_end(desc->queue, xf_run_planned(&run, copy, &chosen));
}

xfer_status xf_capture_describe(const xfer_copy_desc *desc, const xf_copy *copy, xfer_plan *out)
{
    xf_plan chosen;
    XF_TRY(plan(desc, copy, &chosen));
    out->chosen = (xfer_route){chosen.strategy, .seconds = chosen.ns * 1e-9};
    out->reason = "The queue is in a graph capture, and a replay can take this route.";
    return XFER_OK;
}
