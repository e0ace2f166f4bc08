/* From a name, a handle or nothing to an open device. */
#include "core/device/discovery.h"
#include "core/device/reset.h"
#include "core/device/roster.h"

static xfer_status find_home(xf_choice home, const void *context, xfer_device **out)
{
    *out = context && xf_any_wrapped_device() ? xf_device_find(home, context) : NULL;
    return *out ? XFER_OK : xf_discover(home, out);
}

/* Narrows a choice by the thread's current device, then by the devices that are open. */
static xfer_status resolve(xf_choice choice, xfer_device **out)
{
    void *context = NULL;
    if (choice.ordinal == XF_ANY && !xf_discover_current(choice.backend, &choice, &context)) {
        *out = xf_roster_earliest(choice.backend);
        if (*out)
            return XFER_OK;
    }
    return find_home(choice, context, out);
}

/* `backend` may be XF_ANY. */
static xfer_status resolve_default(int backend, xfer_device **out)
{
    xf_choice named;
    XF_TRY(xf_roster_named(&named));
    if (backend != XF_ANY && backend != named.backend)
        return resolve((xf_choice){backend, XF_ANY}, out);
    xfer_status status = resolve(named, out);
    return named.backend == XF_ANY ? status : xf_within("XFER_DEFAULT_DEVICE", status);
}

static bool try_use(xfer_device *device)
{
    return xf_spare_take(&device->spare) || xf_try_ref(&device->refs);
}

static xfer_status use_if_open(xfer_device *device)
{
    if (!try_use(device))
        return XF_FAIL(XFER_ERROR_INVALID, "device %s has been closed", device->caps.info.name);
    xfer_status status = xf_device_check(device);
    if (status != XFER_OK)
        xf_device_unref(device);
    return status;
}

/* A wrapped context may be gone once its device has closed. */
static xfer_status use_or_open(xfer_device *device)
{
    if (try_use(device)) {
        if (!xf_device_was_reset(device))
            return XFER_OK;
        xf_device_unref(device);
    }
    return device->wrapped ? use_if_open(device) : xf_device_open(device, false);
}

xfer_status xf_device_use(xfer_device *device, xfer_device **out)
{
    XF_TRY(xf_check_process());
    if (!device) {
        XF_TRY(resolve_default(XF_ANY, out));
        return use_or_open(*out);
    }
    XF_TRY(use_if_open(device));
    *out = device;
    return XFER_OK;
}

xfer_status xf_device_use_default(xfer_backend backend, xfer_device **out)
{
    XF_TRY(resolve_default((int)backend, out));
    return use_or_open(*out);
}

xfer_status xf_device_use_home(xf_choice home, const void *context, xfer_device **out)
{
    XF_TRY(find_home(home, context, out));
    return use_or_open(*out);
}

static xfer_status open_named(const char *name, xfer_device **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    XF_TRY(xf_check_process());
    xfer_device *device = NULL;
    xf_choice choice;
    if (name) {
        XF_TRY(xf_choice_parse(name, &choice));
        XF_TRY(resolve(choice, &device));
    } else {
        XF_TRY(resolve_default(XF_ANY, &device));
    }
    XF_TRY(device->wrapped ? use_if_open(device) : XFER_OK);
    xfer_status status = xf_device_open(device, true);
    if (device->wrapped)
        xf_device_unref(device);
    *out = status == XFER_OK ? device : NULL;
    return status;
}

xfer_status xfer_device_open(const char *name, xfer_device **out)
{
    return XF_PUBLIC(open_named(name, out));
}
