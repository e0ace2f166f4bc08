#include "core/copy/copy.h"
#include "core/queue/queue.h"

typedef struct {
    xfer_device *device;
    const xf_copy *copy;
    xf_plan plan;
    xf_turn turn;
} blocking;

static xfer_status run_on(const void *work, xf_stream *stream)
{
    const blocking *b = work;
    return xf_run_planned(&(xf_run){b->device, NULL, stream, b->turn, false}, b->copy, &b->plan);
}

/* Whether a stream alone keeps the copy behind earlier work. */
static bool stream_orders(const blocking *b)
{
    const xf_caps *caps = &b->device->caps;
    if (b->plan.strategy == XF_KERNEL)
        return true;
    return b->plan.strategy == XF_DIRECT && !xf_copy_may_read_early(b->copy, caps);
}

xfer_status xf_run_blocking(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy)
{
    (void)desc;
    blocking b = {device, copy, xf_run_plan(device, copy), XF_TURN_LATER};
    if (stream_orders(&b))
        return xf_device_run_ordered(device, run_on, &b);
    XF_TRY(xf_device_order(device));
    b.turn = XF_TURN_NOW;
    return run_on(&b, device->default_stream);
}

xfer_status xf_run_queued(const xfer_copy_desc *desc, const xf_copy *copy)
{
    XF_TRY(xf_queue_begin(desc->queue));
    xf_run run = xf_run_on_queue(desc->queue);
    return xf_queue_end(desc->queue, xf_run_copy(&run, copy));
}

xfer_status xf_run_describe(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                            xfer_plan *out)
{
    (void)device, (void)desc, (void)copy, (void)out;
    return XF_FAIL(XFER_ERROR_UNSUPPORTED, "this version does not describe plans");
}
