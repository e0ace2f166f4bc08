/* The driver registrations that serve the claims of pins.c, which holds its lock to cover and to
 * prune. */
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
    bool leaving; /* It lasts only until the work that was submitted under it is done. */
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

static inline xfer_status xf_not_host_memory(uintptr_t at)
{
    return XF_FAIL(XFER_ERROR_INVALID, "%p is device or managed memory, not the host's",
                   (void *)at);
}

/* Registers the bytes of a claim that nobody has registered. After a failure, prune its range. */
xfer_status xf_registrations_cover(const xf_claim *claim);

/* Ends those in the range that no claim meets, and moves them to `ended`, to be freed without the
 * lock. */
void xf_registrations_prune(const xf_link *claims, xf_range range, xf_link *ended);

#endif
