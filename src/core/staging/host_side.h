/* The caller's memory in a staged copy: how its bytes map to the packed stream that DMA moves. */
#ifndef XF_HOST_SIDE_H
#define XF_HOST_SIDE_H

#include "core/staging/cpu_copy.h"
#include "core/view/layout.h"

/* One piece of a batch. Segments ascend in `at`; the gaps between them carry nothing. */
typedef struct {
    char *host;
    size_t at, bytes;
} xf_segment;

typedef struct {
    xf_side side; /* The host's. */
    char *origin;
    xf_layout layout; /* Its other side is packed, from 0. With segments, it gives only the size. */
    const xf_segment *segments;
    size_t segment_count;
} xf_host_side;

/* The start of a side that is one contiguous range, else NULL. */
static inline char *xf_host_side_linear(const xf_host_side *host)
{
    return host->layout.axes || host->segment_count ? NULL
                                                    : host->origin + host->layout.start[host->side];
}

/* For a thread that is about to unpack the start of the stream, while it waits for DMA. A
 * destination that is in no cache would otherwise take it twice as long. */
void xf_host_side_prepare(const xf_host_side *host);

/* Packs or unpacks `bytes` of the stream from `from`; `staged` holds just those. */
void xf_host_side_move(const xf_host_side *host, char *staged, size_t from, size_t bytes,
                       xf_stores stores);

#endif
