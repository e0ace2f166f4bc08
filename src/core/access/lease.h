/* Leases: who holds which bytes of a buffer, and who may not have them meanwhile. */
#ifndef XF_LEASE_H
#define XF_LEASE_H

#include "core/access/footprint.h"
#include "core/memory/buffer.h"

/* The two allocations of an XFER_AUTO pair. A lone allocation counts as the device's. */
typedef enum { XF_AT_DEVICE, XF_AT_HOST } xf_where;

static inline xf_where xf_elsewhere(xf_where where)
{
    return where == XF_AT_HOST ? XF_AT_DEVICE : XF_AT_HOST;
}

typedef struct xf_lease {
    /* In the buffer's list, which has the exclusive ones first. */
    struct xf_lease *next, *previous;
    xfer_view view; /* It names the buffer, even if it was made from a pointer. */
    xf_range span;  /* In offsets. */
    xfer_access access;
    xfer_queue *queue; /* NULL for the host, and in a blocking copy. */
    /* The same in all leases of one copy, batch or prefetch; NULL in the application's. */
    const void *call;
    xf_where where;
    bool maps;      /* The driver maps the buffer for it, which takes all of it from the device. */
    bool exclusive; /* It writes, or shares a mapping with one that does. */
    xf_footprint footprint; /* In an XFER_AUTO buffer; else it has no boxes. */

    _Atomic(xfer_buffer *) shadow; /* Set once it has the contents. */
    uint64_t serial;               /* These two are acquire.c's. */
    struct xf_lease *next_lent;
} xf_lease;

static inline bool xf_view_is_auto(const xfer_view *view)
{
    return view->buffer && !view->fault && view->buffer->mirror;
}

/* Takes a good view of a buffer that is not empty, and refuses one that leaves the buffer. */
xfer_status xf_lease_init(xf_lease *lease, const xfer_view *view, const xf_reach *reach,
                          xfer_access access, xfer_queue *queue);

/* The next three run under the lock of the buffer's mirror, or with none, of its device. */

/* Lists it, unless it conflicts with one that is held. */
xfer_status xf_lease_take(xf_lease *lease);
void xf_lease_end(xf_lease *lease);
/* The shadow of a recent lease for reading that is just like this one, or NULL. */
xfer_buffer *xf_lease_shadow_to_share(const xf_lease *lease);

/* Refuses a copy or fill that conflicts with a lease. `span` is the view's, as in its operand. */
xfer_status xf_leases_allow(xfer_buffer *buffer, const xfer_view *view, xf_range span, bool writes);

/* Ends them all, writing nothing back. */
void xf_leases_drop(xfer_buffer *buffer);

#endif
