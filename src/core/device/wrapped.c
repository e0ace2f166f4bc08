#include "core/device/wrapped.h"

#include "core/device/discovery.h"

static struct {
    pthread_mutex_t lock; /* Held until the device is open, so that a context gets only one. */
    size_t made, next;    /* Taking them in turn keeps a stale handle recognisable for long. */
    xfer_device devices[XF_MAX_WRAPPED];
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Makes a closed device into one like `model`, for `context`. */
static bool claim(xfer_device *device, const xfer_device *model, void *context)
{
    if (atomic_load(&device->refs))
        return false;
    pthread_mutex_lock(&device->lifecycle); /* It may still be stopping. */
    device->caps = model->caps;
    device->caps.info.features |= XFER_FEATURE_WRAPPED;
    device->ops = model->ops;
    device->wrapped = context;
    pthread_mutex_unlock(&device->lifecycle);
    return true;
}

static xfer_status find_or_claim(const xfer_device *model, void *context, xfer_device **out)
{
    *out = xf_device_find((xf_choice){(int)model->caps.info.backend, model->caps.info.ordinal},
                          context);
    for (size_t tried = 0; !*out && tried < XF_MAX_WRAPPED; tried++) {
        size_t index = spare.next++ % XF_MAX_WRAPPED;
        xfer_device *device = &spare.devices[index];
        if (index == spare.made) {
            pthread_mutex_init(&device->lifecycle, NULL);
            pthread_mutex_init(&device->lock, NULL);
            spare.made++;
        }
        *out = claim(device, model, context) ? device : NULL;
    }
    return *out ? XFER_OK
                : XF_FAIL(XFER_ERROR_UNSUPPORTED, "%d contexts are wrapped already: close one",
                          XF_MAX_WRAPPED);
}

xfer_status xf_device_wrap(xfer_backend backend, void *context, void *native_device, bool counted,
                           xfer_device **out)
{
    xf_origin origin;
    xfer_device *device = NULL;
    XF_TRY(xf_backends[backend].ops->context_identify(context, native_device, &origin));
    XF_TRY(xf_discover((xf_choice){(int)backend, origin.ordinal}, &device));
    xfer_status status = XFER_OK;
    if (origin.context) {
        pthread_mutex_lock(&spare.lock);
        status = find_or_claim(device, context, &device);
    }
    if (status == XFER_OK)
        status = xf_device_open(device, counted);
    if (origin.context)
        pthread_mutex_unlock(&spare.lock);
    *out = status == XFER_OK ? device : NULL;
    return status;
}
