/* From a checked copy to the device that makes it. */
#include "core/copy/across.h"
#include "core/copy/capture.h"
#include "core/queue/queue.h"

/* Takes a reference. */
static xfer_status device_for(const xfer_copy_desc *desc, const xf_copy *copy, xfer_device **out)
{
    return desc->queue ? xf_device_use(desc->queue->device, out)
                       : xf_operands_device(&copy->side[XF_DST], &copy->side[XF_SRC], out);
}

static xfer_status run_blocking(xfer_device *device, const xfer_copy_desc *desc, xf_copy *copy)
{
    if (xf_copy_is_across(copy, device))
        return xf_across_submit(device, desc, copy);
    XF_TRY(xf_copy_seen_from(copy, device));
    XF_TRY(xf_operand_order_home(&copy->side[XF_DST], device));
    XF_TRY(xf_operand_order_home(&copy->side[XF_SRC], device));
    return xf_run_blocking(device, desc, copy);
}

static xfer_status run_queued(const xfer_copy_desc *desc, xf_copy *copy)
{
    xfer_device *device = desc->queue->device;
    if (xf_copy_is_across(copy, device))
        return xf_across_submit(device, desc, copy);
    XF_TRY(xf_copy_seen_from(copy, device));
    xfer_status status = xf_run_queued(desc, copy);
    return xf_capture_wanted(desc->queue, status) ? xf_capture_copy(desc, copy) : status;
}

xfer_status xf_copy_submit(const xfer_copy_desc *desc, xf_copy *copy)
{
    if (!copy->layout.bytes)
        return desc->queue ? xf_queue_status(desc->queue) : XFER_OK;
    if (desc->queue)
        return run_queued(desc, copy);
    xfer_device *device = NULL;
    XF_TRY(device_for(desc, copy, &device));
    xfer_status status = run_blocking(device, desc, copy);
    xf_device_unref(device);
    return status;
}

static xfer_status describe(xfer_device *device, const xfer_copy_desc *desc, xf_copy *copy,
                            xfer_plan *out)
{
    if (xf_copy_is_across(copy, device))
        return xf_across_describe(device, desc, copy, out);
    XF_TRY(xf_copy_seen_from(copy, device));
    if (desc->queue && xf_queue_capturing(desc->queue))
        return xf_capture_describe(desc, copy, out);
    return xf_run_describe(device, desc, copy, out);
}

xfer_status xf_copy_describe(const xfer_copy_desc *desc, xf_copy *copy, xfer_plan *out)
{
    if (!copy->layout.bytes)
        return XFER_OK;
    xfer_device *device = NULL;
    XF_TRY(device_for(desc, copy, &device));
    xfer_status status = describe(device, desc, copy, out);
    xf_device_unref(device);
    return status;
}
