/* The driver registrations that serve the claims of pins.c, which holds its lock for every call
 * that takes `claims`. Registrations that end are moved to `ended`, to be freed without it. */
#ifndef XF_REGISTRATIONS_H
#define XF_REGISTRATIONS_H

#include "core/device/device.h"
#include "core/memory/foreign.h"
#include "core/memory/pins.h"

/* A registration is one too. Each holds a reference on its device. */
struct xf_claim {
    xf_link link;
    xfer_device *device;
    xf_range range;
    bool read_only, wrapped;
};

/* The body may remove the item. */
#define XF_EACH_CLAIM(item, list)                                                                  \
    for (xf_claim *item = (xf_claim *)(list).next, *xf_next;                                       \
         &(item)->link != &(list) && (xf_next = (xf_claim *)(item)->link.next, true);              \
         (item) = xf_next)

xfer_status xf_claim_new(xf_claim item, xf_claim **out);
void xf_claim_free(xf_claim *item);

static inline bool xf_range_meets(xf_range a, xf_range b)
{
    return xf_ranges_overlap(a.start, a.bytes, b.start, b.bytes);
}

static inline bool xf_device_locks(const xfer_device *device)
{
    return device->ops->foreign && device->ops->foreign->lock;
}

/* Whether a claim on `range`, which has gone unless it is `come`, would end a registration. The
 * work on that one has to be waited for first. */
bool xf_registrations_outdated(const xf_link *claims, xf_range range, const xf_claim *come);

/* For a claim that has joined the list. After a failure, remove it and shrink *area. */
xfer_status xf_registrations_grow(const xf_link *claims, const xf_claim *come, xf_range *area,
                                  xf_link *ended);

/* For an area that has lost a claim. */
void xf_registrations_shrink(const xf_link *claims, xf_range area, xf_link *ended);

#endif
