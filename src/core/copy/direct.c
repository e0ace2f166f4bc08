/* Any layout as the driver's own linear, 2D and 3D copies. */
#include "core/copy/copy.h"
#include "core/copy/rect.h"
#include "core/queue/queue.h"

#define LAZY_BYTES (64 * XF_KIB)

/* XFER_ERROR_INVALID means that nothing was done, and that smaller parts may go. */
static xfer_status submit(xf_run *run, const xf_copy *copy, const xf_layout *part,
                          const xf_rect_cover *cover, xf_urgency urgency)
{
    xfer_device *device = run->device;
    xf_transfer transfer = {
        xf_copy_direction(copy),
        xf_address_plus(copy->side[XF_DST].address, (size_t)part->start[XF_DST]),
        xf_address_plus(copy->side[XF_SRC].address, (size_t)part->start[XF_SRC]),
        NULL,
        part->run,
        xf_copy_is_pageable(copy)};
    if (transfer.direction != XF_ON_DEVICE) {
        xf_side host = xf_host_side_of(transfer.direction);
        transfer.host = copy->side[host].host + part->start[host];
    }
    if (!cover->axes)
        return device->ops->copy(device->context, run->stream, &transfer, urgency, NULL);
    for (xf_side side = XF_DST; side <= XF_SRC; side++)
        if (xf_operand_is_far(&copy->side[side], part, side, &device->caps))
            return XFER_ERROR_INVALID;
    return device->ops->copy_rect(device->context, run->stream, &transfer, &cover->rect, urgency);
}

/* Only the last driver call has the urgency; the stream is in order. */
static xfer_status copy_part(xf_run *run, const xf_copy *copy, const xf_layout *part,
                             xf_urgency urgency)
{
    xf_rect_cover cover = xf_rect_of(part, run->device->caps.max_pitch[xf_copy_direction(copy)]);
    uint64_t uncovered = (xf_bit(part->axes) - 1) & ~cover.axes;
    if (uncovered) {
        size_t axis = xf_log2(uncovered);
        for (size_t i = 0; i < part->extent[axis]; i++) {
            xf_layout slice = xf_layout_part(part, axis, i, 1);
            XF_TRY(copy_part(run, copy, &slice, i + 1 < part->extent[axis] ? XF_LAZY : urgency));
        }
        return XFER_OK;
    }

    /* Drivers refuse some shapes, and a range that leaves memory which the application pinned.
     * Halving finds what they take in a few calls. */
    xfer_status status = submit(run, copy, part, &cover, urgency);
    if (status != XFER_ERROR_INVALID ||
        !(part->axes || (xf_copy_is_pageable(copy) && part->run > 1)))
        return status;
    if (xf_copy_direction(copy) == XF_ON_DEVICE &&
        !((copy->side[XF_DST].bars | copy->side[XF_SRC].bars) & XF_BARS_KERNELS) &&
        xf_run_has_kernels(run, xf_layout_runs(part)))
        return xf_run_kernel(run, &(xf_copy){{copy->side[XF_DST], copy->side[XF_SRC]}, *part});
    size_t axis = xf_layout_outer_axis(part);
    xf_layout half = xf_layout_half(part, axis, false);
    XF_TRY(copy_part(run, copy, &half, XF_LAZY));
    half = xf_layout_half(part, axis, true);
    return copy_part(run, copy, &half, urgency);
}

static xf_urgency urgency_of(const xf_run *run, const xf_copy *copy)
{
    size_t bytes = copy->layout.bytes;
    /* A download to pageable memory is quicker if the driver knows that it may block. */
    bool blocks = xf_copy_direction(copy) == XF_DOWNLOAD && xf_copy_is_pageable(copy);
    if (!run->queue)
        return !run->chained || blocks ? XF_WAIT : run->lazy ? XF_LAZY : XF_FLUSH;
    /* A flush costs more than a small copy takes. If only libxfer can wait for the stream, nobody
     * can tell that it was put off. */
    bool unseen = run->lazy || !atomic_load(&run->queue->exposed);
    return bytes <= LAZY_BYTES && unseen ? XF_LAZY : XF_FLUSH;
}

xfer_status xf_run_direct(xf_run *run, const xf_copy *copy)
{
    xf_call_uses_stream(run->queue);
    xfer_status status = copy_part(run, copy, &copy->layout, urgency_of(run, copy));
    if (status == XFER_OK) {
        xf_run_count(run, xf_copy_direction(copy), XF_DIRECT, copy->layout.bytes);
    } else if (!run->queue && !run->lazy) {
        /* Earlier calls may still be at work on the caller's memory. A convoy waits anyway. */
        xf_error failure;
        xf_error_save(&failure, status);
        (void)run->device->ops->stream_wait(run->device->context, run->stream);
        xf_error_restore(&failure);
    }
    if (run->queue) {
        if (xf_copy_direction(copy) == XF_DOWNLOAD && xf_copy_is_pageable(copy))
            xf_hazards_add(&run->queue->hazards, copy->side[XF_DST].span);
        xf_queue_count(run->queue, copy->layout.bytes);
    }
    return status;
}
