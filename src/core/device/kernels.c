#include "core/device/kernels.h"

#include "core/device/device.h"
#include "core/trace/call.h"

#include <stdio.h>

#define BUILD_NS (400 * XF_MS)

enum { UNWANTED, LOADING, LOADED, FAILED };

static atomic_size_t loading; /* In the whole process. */

static xfer_status build(xfer_device *device)
{
    if (!device->ops->kernels_load)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "the CPU does this device's copies");
    xf_call call;
    xf_setup_begin(&call, XFER_SETUP_KERNELS, device);
    return xf_setup_end(&call, 0, device->ops->kernels_load(device->context));
}

static void *load(void *argument)
{
    xfer_device *device = argument;
    xfer_status status = build(device);
    xf_error_save(&device->kernels.failure, status);
    atomic_store(&device->kernels.state, status == XFER_OK ? LOADED : FAILED);
    return NULL;
}

static void *load_and_count(void *device)
{
    load(device);
    atomic_fetch_sub(&loading, 1);
    return NULL;
}

/* A compiler that is at work while exit() destroys its globals crashes the process. */
static void finish_loading(void)
{
    if (xf_os_forked())
        return;
    while (atomic_load(&loading))
        xf_os_sleep(XF_MS);
    XF_EACH_DEVICE (device)
        xf_kernels_close(device);
}

void xf_kernels_open(xfer_device *device)
{
    device->kernels = (xf_kernels){0};
    /* Loading later could deadlock: it may wait for a stream that waits for this thread. */
    if (!device->caps.kernels_load_slowly)
        load(device);
    else
        (void)xf_os_before_exit(finish_loading);
}

void xf_kernels_close(xfer_device *device)
{
    if (atomic_exchange(&device->kernels.joinable, false))
        pthread_join(device->kernels.loader, NULL);
}

bool xf_kernels_loaded(const xfer_device *device)
{
    return atomic_load(&device->kernels.state) == LOADED;
}

bool xf_kernels_ready(xfer_device *device, uint64_t ns_without)
{
    xf_kernels *kernels = &device->kernels;
    int state = atomic_load(&kernels->state);
    bool wait = ns_without > BUILD_NS;
    if (state == UNWANTED) {
        /* Where a background build would not be safe, build in a call once it is overdue. */
        bool background = !wait && xf_os_before_exit(finish_loading);
        bool overdue = wait || atomic_fetch_add(&kernels->forgone_ns, ns_without) > BUILD_NS;
        if ((background || overdue) &&
            atomic_compare_exchange_strong(&kernels->state, &state, LOADING)) {
            atomic_fetch_add(&loading, 1);
            if (background && xf_os_thread_start(&kernels->loader, load_and_count, device))
                atomic_store(&kernels->joinable, true);
            else
                load_and_count(device);
        }
    }
    while (wait && atomic_load(&kernels->state) == LOADING)
        xf_os_sleep(XF_MS);
    return xf_kernels_loaded(device);
}

void xf_kernels_describe(xfer_device *device, xfer_device_info *info)
{
    int state = atomic_load(&device->kernels.state);
    if (state == LOADED)
        info->features |= XFER_FEATURE_KERNELS;
    else
        (void)snprintf(info->kernels_detail, sizeof info->kernels_detail, "%.*s",
                       (int)sizeof info->kernels_detail - 1,
                       state == FAILED ? device->kernels.failure.text
                                       : "they are built once a copy wants them");
}
