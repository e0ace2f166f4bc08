/* From a checked copy to the device that makes it. */
#include "core/copy/copy.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"

/* Takes a reference. */
static xfer_status device_for(const xfer_copy_desc *desc, const xf_copy *copy, xfer_device **out)
{
    return desc->queue ? xf_device_use(desc->queue->device, out)
                       : xf_operands_device(&copy->side[XF_DST], &copy->side[XF_SRC], out);
}

static xfer_status run_blocking(xfer_device *device, const xfer_copy_desc *desc, xf_copy *copy)
{
    XF_TRY(xf_copy_seen_from(copy, device));
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        const xfer_buffer *buffer = copy->side[side].buffer;
        if (buffer && buffer->device != device)
            XF_TRY(xf_device_order(buffer->device));
    }
    return xf_run_blocking(device, desc, copy);
}

xfer_status xf_copy_submit(const xfer_copy_desc *desc, xf_copy *copy)
{
    if (!copy->layout.bytes)
        return desc->queue ? xf_queue_status(desc->queue) : XFER_OK;
    if (desc->queue) {
        XF_TRY(xf_copy_seen_from(copy, desc->queue->device));
        return xf_run_queued(desc, copy);
    }
    xfer_device *device = NULL;
    XF_TRY(device_for(desc, copy, &device));
    xfer_status status = run_blocking(device, desc, copy);
    xf_device_unref(device);
    return status;
}

xfer_status xf_copy_describe(const xfer_copy_desc *desc, xf_copy *copy, xfer_plan *out)
{
    if (!copy->layout.bytes)
        return XFER_OK;
    xfer_device *device = NULL;
    XF_TRY(device_for(desc, copy, &device));
    xfer_status status = xf_copy_seen_from(copy, device);
    if (status == XFER_OK)
        status = xf_run_describe(device, desc, copy, out);
    xf_device_unref(device);
    return status;
}
