#include "core/device/device.h"

void xf_tuning_open(xfer_device *device)
{
    device->profile = xf_profile_of(&device->caps, device->config.threads, device->config.forced);
}

void xf_tuning_close(xfer_device *device)
{
    (void)device;
}

void xf_tuning_after_wait(xfer_device *device)
{
    (void)device;
}
