/* A device whose context the application has reset. Nothing that was made on it works any more, so
 * it refuses every call until its last handle has gone, and then starts afresh. */
#ifndef XF_RESET_H
#define XF_RESET_H

#include "core/device/device.h"

/* These two need a reference. */

static inline bool xf_device_was_reset(const xfer_device *device)
{
    return device->ops->was_reset && device->ops->was_reset(device->context);
}

static inline xfer_status xf_device_check(const xfer_device *device)
{
    if (xf_device_was_reset(device))
        return XF_FAIL(XFER_ERROR_DRIVER,
                       "%s was reset, which ended its buffers, queues, fences and pins; it starts "
                       "afresh once all of those are released and it is closed",
                       device->caps.info.name);
    return XFER_OK;
}

/* If the device is open and was reset, drops the references that libxfer has to it, which may stop
 * it. Tells whether it was. Hold no lock. */
bool xf_device_let_go_if_reset(xfer_device *device);

/* The same for all, for when a pointer seems to lie in a pool: the driver may have reused it. */
bool xf_devices_let_go_if_reset(void);

#endif
