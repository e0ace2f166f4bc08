/* Copies from one device's memory to another's: peer to peer, or else through pinned memory. */
#ifndef XF_ACROSS_H
#define XF_ACROSS_H

#include "core/copy/copy.h"
#include "core/device/device.h"

static inline bool xf_operand_is_held_by(const xf_operand *operand, const xfer_device *device)
{
    return xf_device_holds(device, operand->home, operand->context);
}

/* Whether both sides of a copy that is not empty are device memory, and just one is the device's.
 * Such a copy is not to be seen from a device; the calls below take it as it was checked. */
static inline bool xf_copy_is_across(const xf_copy *copy, const xfer_device *device)
{
    const xf_operand *dst = &copy->side[XF_DST];
    const xf_operand *src = &copy->side[XF_SRC];
    return !dst->host && !src->host &&
           xf_operand_is_held_by(dst, device) != xf_operand_is_held_by(src, device);
}

/* For a blocking copy on `device`: waits for work in the memory's own context, if that is another.
 * It need not be one that libxfer knows. */
xfer_status xf_operand_order_home(const xf_operand *operand, const xfer_device *device);

/* One call's copy on `device`, which is the queue's if the desc has one. */
xfer_status xf_across_submit(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy);
xfer_status xf_across_describe(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                               xfer_plan *out);

/* One of a submission's copies, in place of xf_run_copy(). */
xfer_status xf_run_across(xf_run *run, const xf_copy *copy);

#endif
