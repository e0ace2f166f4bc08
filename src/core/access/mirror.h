/* XFER_AUTO buffers: one allocation or a pair, and what is stale on each side of a pair. */
#ifndef XF_MIRROR_H
#define XF_MIRROR_H

#include "core/access/errands.h"
#include "core/access/history.h"
#include "core/access/lease.h"

typedef struct xf_mirror {
    xfer_buffer *buffer;
    xfer_use use;
    bool paired;
    /* Linear buffers, by xf_where. A pair's host side may be NULL until it is first wanted. */
    _Atomic(xfer_buffer *) memory[2];
    xf_errands errands;

    pthread_mutex_t lock; /* For the rest and the leases. Never held in a wait or a submission. */
    xfer_placement placement;
    xf_grid grid;
    xf_box_set stale[2]; /* No byte is in both. */
    size_t tidy_from;    /* How many boxes a set may have before they are merged. */
    xf_history history;
    xf_link moves; /* Being submitted. */
    pthread_cond_t moved;
} xf_mirror;

/* The buffer of a lease that has been taken, or that side of an XFER_AUTO one. */
static inline xfer_buffer *xf_memory_under(const xf_lease *lease)
{
    xfer_buffer *buffer = lease->view.buffer;
    return buffer->mirror ? atomic_load(&buffer->mirror->memory[lease->where]) : buffer;
}

/* mirror.c */

/* Gives an XFER_AUTO buffer, whose shape and size are set, its memory. */
xfer_status xf_mirror_create(xfer_buffer *buffer, const xfer_buffer_desc *desc);

/* `queue` is as for xfer_free_async(), or NULL. */
void xf_mirror_destroy(xf_mirror *mirror, xfer_queue *queue);

/* Refuses what a submission would, and so a capture: a graph's launches could not be tracked. Takes
 * NULL too. */
xfer_status xf_mirror_check_queue(xfer_queue *queue);

/* Takes a lease on that side of a pair, or on the only allocation. Hold no lock. */
xfer_status xf_mirror_take(xf_lease *lease, xf_where where);

/* Sets the footprint of a lease that has not been taken yet. Hold the lock. */
void xf_mirror_measure(xf_mirror *mirror, xf_lease *lease);

/* coherence.c: a lease that has been taken is made ready, then ended. Hold no lock. */

/* Brings the contents, orders the lease after earlier work, and counts its bytes as written. */
xfer_status xf_mirror_make_ready(xf_lease *lease);
/* Only brings the contents, on the lease's queue. */
xfer_status xf_mirror_fetch(xf_lease *lease);

/* `stamp` follows the work that was queued under it; NULL if there is none. */
void xf_mirror_end(xf_lease *lease, const xf_stamp *stamp);

/* The stale bytes under a lease that has been measured. Hold the lock. */
size_t xf_mirror_stale_bytes(const xf_mirror *mirror, const xf_lease *lease, xf_where where);

#endif
