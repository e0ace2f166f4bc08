/* Copies, batches and fills with XFER_AUTO views, which acquire by themselves. */
#ifndef XF_COPIES_H
#define XF_COPIES_H

#include "core/access/lease.h"

/* Entries from the caller's `first`, with one side's memory in place of each XFER_AUTO buffer. */
typedef struct {
    const xfer_view *dst, *src;
    size_t first, count;
} xf_auto_views;

typedef struct {
    xfer_queue *queue; /* NULL in a blocking call. */
    /* Refuses all that `run` would. It is called on the same views just before `run`. */
    xfer_status (*check)(void *context, const xf_auto_views *views);
    xfer_status (*run)(void *context, const xf_auto_views *views); /* NULL to check only. */
    void *context;
} xf_auto_call;

/* `src` is NULL for a fill. */
xfer_status xf_auto_copy(const xf_auto_call *call, const xfer_view *dst, const xfer_view *src);

/* Checks all entries, then runs them in groups. */
xfer_status xf_auto_batch(const xf_auto_call *call, const xfer_view *dst, const xfer_view *src,
                          size_t count);

#endif
