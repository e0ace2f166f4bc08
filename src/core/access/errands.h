/* Queues of libxfer's own, for copies that the host needs and that should not wait behind the
 * application's other work. The XFER_AUTO buffers of a device share them. */
#ifndef XF_ERRANDS_H
#define XF_ERRANDS_H

#include "core/device/device.h"

/* A buffer's share in them. Zeroed, it has none yet. */
typedef struct {
    struct xf_errand_pool *pool;
} xf_errands;

/* The queue is the caller's alone until it is put back, idle. */
xfer_status xf_errands_take(xf_errands *errands, xfer_device *device, xfer_queue **out);
void xf_errands_put(xf_errands *errands, xfer_queue *queue);

void xf_errands_finish(xf_errands *errands);

#endif
