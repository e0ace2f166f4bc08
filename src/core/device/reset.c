#include "core/device/reset.h"

#include "core/memory/returns.h"
#include "core/queue/graphs.h"

static void let_go(xfer_device *device)
{
    pthread_mutex_lock(&device->lifecycle);
    bool lasting = device->lasting;
    device->lasting = false;
    if (!device->opens)
        xf_spare_end(&device->spare, &device->refs);
    pthread_mutex_unlock(&device->lifecycle);
    xf_graphs_collect();
    xf_returns_collect(device, true);
    if (lasting)
        xf_device_unref(device);
}

bool xf_device_let_go_if_reset(xfer_device *device)
{
    if (!xf_try_ref(&device->refs))
        return false;
    bool was_reset = xf_device_was_reset(device);
    if (was_reset)
        let_go(device);
    xf_device_unref(device);
    return was_reset;
}

bool xf_devices_let_go_if_reset(void)
{
    bool any = false;
    XF_EACH_DEVICE (device)
        any |= xf_device_let_go_if_reset(device);
    return any;
}
