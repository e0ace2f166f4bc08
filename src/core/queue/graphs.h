/* What captured graphs keep alive. */
#ifndef XF_GRAPHS_H
#define XF_GRAPHS_H

#include "core/backend.h"

typedef struct {
    xfer_device *device; /* For its kernels. */
    xfer_buffer *buffers[2];
} xf_graph_needs;

/* Keeps those that are not NULL for the life of the graph that is being captured on `stream`, as
 * the backend's raw calls name it. Refuses a stream that cannot take captured work. */
xfer_status xf_graph_keep(const xf_backend *ops, void *context, void *stream, xf_graph_needs needs);

/* Lets go of what destroyed graphs kept. With none, it costs one load. Hold no lock. */
void xf_graphs_collect(void);

/* The same for a device whose context is about to go, and so has no graphs any more. The driver
 * reports their end a little late, and this allows for that. */
void xf_graphs_settle(xfer_device *device);

#endif
