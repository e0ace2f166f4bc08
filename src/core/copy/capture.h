/* Copies on a stream that is being captured into a graph. A replay has only the device, so they
 * take no route that needs the CPU, a ring or scratch. Nothing here fails the queue. */
#ifndef XF_CAPTURE_H
#define XF_CAPTURE_H

#include "core/copy/copy.h"
#include "core/queue/queue.h"

/* Whether `status` is from xf_queue_begin() refusing a capture. Asking afterwards keeps it off the
 * usual path. */
static inline bool xf_capture_wanted(const xfer_queue *queue, xfer_status status)
{
    return status == XFER_ERROR_UNSUPPORTED && xf_queue_capturing(queue);
}

/* Locks the queue as xf_queue_begin() does, and has the graph keep the device and these buffers,
 * which may be NULL. */
xfer_status xf_capture_begin(xfer_queue *queue, xfer_buffer *a, xfer_buffer *b);
/* Unlocks it, and passes `status` on. */
xfer_status xf_capture_end(xfer_queue *queue, xfer_status status);

/* These take a copy that is not empty and has been seen from the queue's device. */

/* Refuses one that cannot be replayed. */
xfer_status xf_capture_check(const xf_copy *copy);
/* These check it too. The queue is not locked. */
xfer_status xf_capture_copy(const xfer_copy_desc *desc, const xf_copy *copy);
xfer_status xf_capture_describe(const xfer_copy_desc *desc, const xf_copy *copy, xfer_plan *out);

#endif
