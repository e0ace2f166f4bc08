/* Devices and their lifetime. */
#ifndef XF_DEVICE_H
#define XF_DEVICE_H

#include "core/device/config.h"
#include "core/device/kernels.h"
#include "core/device/spare_refs.h"
#include "core/memory/horizon.h"
#include "core/memory/pool.h"
#include "core/policy/tuning.h"
#include "core/queue/convoy.h"
#include "core/queue/order.h"
#include "core/queue/side_streams.h"
#include "core/trace/timeline.h"

#define XF_MAX_WRAPPED 32 /* Contexts of the application's, at one time. */
#define XF_MAX_DEVICES (XF_BACKENDS * XF_MAX_ORDINALS + XF_MAX_WRAPPED)

/* Devices are static, so a stale handle can be told from an open one. */
struct xfer_device {
    /* Fixed by discovery, or when a context is wrapped. */
    xf_caps caps;
    const xf_backend *ops;
    void *wrapped; /* The application's context, if that is what it works in. */

    /* Each open, buffer, queue and running call holds a reference. Zero means closed. */
    atomic_size_t refs;
    atomic_size_t visits;      /* Of those, the walks that are at this device now. */
    pthread_mutex_t lifecycle; /* Held to start and stop the device, and for `opens`. */
    size_t opens;
    bool lasting; /* It was started for the rest of the process's life. */
    xf_spare_refs spare;

    /* The rest is valid while there is a reference. */
    xf_context *context;
    void *native; /* The driver's handle for the context. */
    xf_stream *default_stream;
    xf_side_streams side_streams;
    xf_order order;
    xf_convoy convoy;
    xf_config config;
    xf_profile profile;
    xf_tuning tuning;
    xf_kernels kernels;
    xf_pool pools[XF_KINDS];
    xf_horizon own_work, all_work; /* Barriers for this device, and for `everywhere`. */
    atomic_bool gates_refused;     /* The driver turned out to lack flag operations. */

    atomic_long graphs; /* References that captured graphs have to it and its buffers. */

    pthread_mutex_t lock; /* For `queues` and the mappings of the device's buffers. */
    xf_link queues;

    xf_ledger ledger;
    xf_timeline timeline;
};

/* Takes a reference on `device`, or on the default device for NULL. */
xfer_status xf_device_use(xfer_device *device, xfer_device **out);

/* The same for the backend's default device. */
xfer_status xf_device_use_default(xfer_backend backend, xfer_device **out);

/* Takes a reference on a device that the caller did not open: the one that wraps the native
 * `context`, else the one named. If that is closed, it is opened for the rest of the process's
 * life. */
xfer_status xf_device_use_home(xf_choice home, const void *context, xfer_device **out);

/* Takes a reference, starting the device if need be. One that is `counted` is undone by a close.
 * Otherwise a device that this starts stays open, unless it wraps a context. */
xfer_status xf_device_open(xfer_device *device, bool counted);

/* The open device that works in that native context, or NULL. Takes no reference. The ordinal may
 * be XF_ANY. */
xfer_device *xf_device_find(xf_choice choice, const void *context);

/* Whether a device that wraps a context is open. */
bool xf_any_wrapped_device(void);

/* Whether memory that was allocated on `home`, in that native context or in none, is the device's
 * own. What lies in a context that libxfer has not been told of counts as the ordinary device's. */
static inline bool xf_device_holds(const xfer_device *device, xf_choice home, const void *context)
{
    const xfer_device_info *info = &device->caps.info;
    return home.backend == (int)info->backend && home.ordinal == info->ordinal &&
           (context == device->native || !context ||
            (!device->wrapped && !xf_device_find(home, context)));
}

static inline void xf_device_ref(xfer_device *device)
{
    atomic_fetch_add(&device->refs, 1);
}

/* Drops a reference, or gives false if it is the last. */
static inline bool xf_unref_unless_last(atomic_size_t *refs)
{
    size_t seen = atomic_load(refs);
    while (seen > 1 && !atomic_compare_exchange_weak(refs, &seen, seen - 1)) {
    }
    return seen > 1;
}

/* Dropping the last reference waits for the device, so hold no lock. */
void xf_device_unref(xfer_device *device);

size_t xf_devices_open(void);

/* Whether the streams of one can wait for the events of the other. */
static inline bool xf_devices_share_events(const xfer_device *a, const xfer_device *b)
{
    return a == b || (a->ops == b->ops && a->caps.events_are_portable);
}

/* Walks the open devices, earliest first, holding a reference on the one returned. Start with
 * *cursor zero and `previous` NULL; a walk must run to its end. */
xfer_device *xf_device_next(xfer_device *previous, uint64_t *cursor);

#define XF_EACH_DEVICE(device)                                                                     \
    for (uint64_t xf_cursor = 0, xf_once = 1; xf_once; xf_once = 0)                                \
        for (xfer_device *device = NULL; ((device) = xf_device_next((device), &xf_cursor));)

/* Fails in the child of a fork, where neither the drivers nor libxfer's threads survive. */
xfer_status xf_check_process(void);

#endif
