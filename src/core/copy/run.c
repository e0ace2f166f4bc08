/* From a plan to its strategy, and the strategies that need no more than a few lines. */
#include "core/copy/decide.h"
#include "core/copy/launch.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"
#include "core/staging/host_job.h"

#include <xfer/xfer.h>

/* A relayed copy goes in parts of this size, which is long enough to hide the start of each. When
 * the device is short of memory, the smaller size may still be had. */
#define MAX_SCRATCH (128 * XF_MIB)
#define MIN_SCRATCH (2 * XF_MIB)

xf_run xf_run_on_queue(xfer_queue *queue)
{
    return (xf_run){queue->device, queue, queue->stream, .turn = XF_TURN_UNKNOWN};
}

void xf_run_count(xf_run *run, xf_direction direction, xfer_strategy strategy, size_t bytes)
{
    if (run->uncounted)
        return;
    xf_account_count(&run->device->ledger.copies[direction][strategy], bytes);
    if (xf_tracing(XF_FOR_TIMES))
        xf_call_note_leg(run->device, direction, strategy, bytes);
}

bool xf_run_has_kernels(const xf_run *run, size_t calls_without)
{
    const xf_profile *profile = &run->device->profile;
    float ns = (float)calls_without * profile->figures->of[XF_CALL];
    return profile->forced != XF_DIRECT &&
           xf_kernels_ready(run->device, profile->forced == XF_KERNEL ? UINT64_MAX : (uint64_t)ns);
}

xfer_status xf_run_launch(xf_run *run, const xf_kernel_call *call, size_t bytes)
{
    const xf_backend *ops = run->device->ops;
    xf_call_uses_stream(run->queue);
    XF_TRY(ops->launch(run->device->context, run->stream, call));
    if (run->queue)
        xf_queue_count(run->queue, bytes);
    return run->queue || run->chained ? XFER_OK
                                      : ops->stream_wait(run->device->context, run->stream);
}

xfer_status xf_run_kernel(xf_run *run, const xf_copy *copy)
{
    xf_address dst;
    xf_address src;
    XF_TRY(xf_operand_address(&copy->side[XF_DST], &dst));
    XF_TRY(xf_operand_address(&copy->side[XF_SRC], &src));
    xf_kernel_call call =
        xf_call_for_layout(&run->device->caps, xf_copy_direction(copy), &copy->layout, dst, src);
    return xf_run_launch(run, &call, copy->layout.bytes);
}

xfer_status xf_run_scratch(xf_run *run, size_t bytes, xfer_buffer **out, xf_operand *operand)
{
    xfer_buffer_desc desc = {
        .kind = XFER_DEVICE, .bytes = bytes, .device = run->device, .queue = run->queue};
    XF_TRY(xf_buffer_borrow(&desc, out));
    if (run->queue)
        xf_buffer_note_use(*out, run->queue);
    xfer_view view = xfer_view_of(*out);
    xfer_status status = xf_operand_of(&view, operand);
    return status == XFER_OK ? XFER_OK : xf_run_release(run, *out, status);
}

xfer_status xf_run_release(xf_run *run, xfer_buffer *scratch, xfer_status status)
{
    if (run->queue) {
        (void)xfer_free_async(run->queue, scratch);
        return status;
    }
    status =
        xf_first_failure(status, run->device->ops->stream_wait(run->device->context, run->stream));
    xfer_free(scratch);
    return status;
}

/* Moves a part of the copy to the scratch, packed, and on from there. */
static xfer_status relay_part(xf_run *run, const xf_copy *copy, const xf_layout *part,
                              const xf_operand *scratch)
{
    if (part->bytes > scratch->bytes) {
        size_t axis = xf_layout_outer_axis(part);
        size_t extent = xf_layout_extent(part, axis);
        size_t fit = xf_max(scratch->bytes / (part->bytes / extent), 1);
        size_t step = xf_div_up(extent, xf_div_up(extent, fit));
        for (size_t first = 0; first < extent; first += step) {
            xf_layout smaller = xf_layout_part(part, axis, first, xf_min(step, extent - first));
            XF_TRY(relay_part(run, copy, &smaller, scratch));
        }
        return XFER_OK;
    }
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        xf_copy leg = {{copy->side[XF_DST], copy->side[XF_SRC]}, xf_layout_packed(part, side)};
        leg.side[side] = *scratch;
        XF_TRY(xf_run_copy(run, &leg));
    }
    return XFER_OK;
}

/* The scratch is packed in the order of `leader`. *relayed is false if there was none to be had. */
static xfer_status relay(xf_run *run, const xf_copy *copy, xf_side leader, bool *relayed)
{
    xfer_buffer *buffer = NULL;
    xf_operand scratch;
    size_t bytes = copy->layout.bytes;
    *relayed =
        xf_run_scratch(run, xf_min(bytes, MAX_SCRATCH), &buffer, &scratch) == XFER_OK ||
        (bytes > MIN_SCRATCH && xf_run_scratch(run, MIN_SCRATCH, &buffer, &scratch) == XFER_OK);
    if (!*relayed)
        return XFER_OK;
    xf_layout order = copy->layout;
    xf_layout_normalise(&order, leader);
    xf_run legs = *run;
    legs.chained = true;
    return xf_run_release(run, buffer, relay_part(&legs, copy, &order, &scratch));
}

xfer_status xf_run_relayed(xf_run *run, const xf_copy *copy, bool *relayed)
{
    return relay(run, copy, xf_host_side_of(xf_copy_direction(copy)), relayed);
}

static xfer_status run_relayed(xf_run *run, const xf_copy *copy, const xf_plan *plan)
{
    /* Asked later, the queue would be busy with this copy's own first leg. */
    if (plan->host_needs_turn ||
        (xf_copy_is_pageable(copy) && run->device->caps.pageable_copies_block))
        XF_TRY(xf_run_find_turn(run, copy->layout.bytes));
    bool relayed = false;
    XF_TRY(xf_run_relayed(run, copy, &relayed));
    return relayed ? XFER_OK : xf_run_by_driver(run, copy);
}

/* On a busy queue it passes through device memory, which the stream can order. */
static xfer_status run_on_host(xf_run *run, const xf_copy *copy, const xf_plan *plan)
{
    XF_TRY(xf_run_find_turn(run, copy->layout.bytes));
    if (run->turn != XF_TURN_NOW) {
        bool relayed = false;
        XF_TRY(relay(run, copy, XF_DST, &relayed));
        if (relayed)
            return XFER_OK;
        XF_TRY(xf_run_wait_turn(run));
    }
    xf_host_copy(copy->side[XF_DST].host, copy->side[XF_SRC].host, &copy->layout, plan);
    xf_run_count(run, XF_ON_HOST, XF_CPU, copy->layout.bytes);
    return XFER_OK;
}

void xf_copy_note_use(const xf_copy *copy, const xfer_queue *queue)
{
    for (xf_side side = XF_DST; side <= XF_SRC; side++)
        if (copy->side[side].buffer)
            xf_buffer_note_use(copy->side[side].buffer, queue);
}

xfer_status xf_run_planned(xf_run *run, const xf_copy *copy, const xf_plan *plan)
{
    if (run->queue) {
        xf_copy_note_use(copy, run->queue);
        xf_note_pinned_write(&run->queue->hazards, &copy->side[XF_DST]);
    }
    switch (plan->strategy) {
    case XF_CPU:
        return run_on_host(run, copy, plan);
    case XF_KERNEL:
        XF_TRY(xf_run_kernel(run, copy));
        xf_run_count(run, xf_copy_direction(copy), XF_KERNEL, copy->layout.bytes);
        return XFER_OK;
    case XF_RELAYED:
        return run_relayed(run, copy, plan);
    default:
        return plan->strategy == XF_STAGED || xf_copy_is_pageable(copy)
                   ? xf_run_link(run, copy, plan)
                   : xf_run_direct(run, copy);
    }
}

xfer_status xf_run_copy(xf_run *run, const xf_copy *copy)
{
    xf_decision decision;
    XF_TRY(xf_decide(run->device, &(xfer_copy_desc){run->queue, .threads = run->threads}, copy,
                     XF_UNSEEN, &decision));
    return xf_run_planned(run, copy, &decision.plan);
}
