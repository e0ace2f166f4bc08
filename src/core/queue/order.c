#include "core/queue/order.h"

#include "core/os/os.h"
#include "core/queue/queue.h"

/* A longer wait is for real work, which the driver may have been told to sleep through. */
#define PATIENCE (50 * XF_US)

static xfer_status wait_alone(xfer_device *device)
{
    if (device->caps.default_stream_orders)
        return device->ops->stream_wait(device->context, device->default_stream);
    return xf_queues_wait(device, false);
}

static xfer_status wait_for_all(xfer_device *device)
{
    xf_order *order = &device->order;
    uint64_t number = atomic_fetch_add(&order->begun, 1) + 1;
    xfer_status status = wait_alone(device);
    if (status == XFER_OK)
        atomic_store_explicit(&order->passed, number, memory_order_release);
    atomic_store_explicit(&order->busy, false, memory_order_release);
    return status;
}

xfer_status xf_device_order(xfer_device *device)
{
    xf_order *order = &device->order;
    /* A wait that has already begun may have missed this thread's latest work. */
    uint64_t too_early = atomic_load(&order->begun);
    for (uint64_t since = 0; atomic_load(&order->passed) <= too_early; xf_os_spin_keenly(&since)) {
        if (xf_try_take(&order->busy))
            return wait_for_all(device);
        if (since && xf_os_now() - since > PATIENCE)
            return wait_alone(device);
    }
    return XFER_OK;
}
