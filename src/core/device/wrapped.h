/* Devices that work in the application's own contexts. */
#ifndef XF_WRAPPED_H
#define XF_WRAPPED_H

#include "core/device/device.h"

/* Takes a reference, as xf_device_open() does, on the device for a native context and device. The
 * backend has been probed. */
xfer_status xf_device_wrap(xfer_backend backend, void *context, void *native_device, bool counted,
                           xfer_device **out);

#endif
