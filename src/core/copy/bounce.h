/* A copy between devices through a few slots of pinned memory: one device downloads a chunk while
 * the other uploads an earlier one. */
#ifndef XF_BOUNCE_H
#define XF_BOUNCE_H

#include "core/copy/copy.h"

size_t xf_bounce_chunk(size_t bytes);

/* The slots for a copy of `bytes` between the devices, on `queue` or blocking. The caller frees
 * them when its call ends. */
xfer_status xf_bounce_take(xfer_device *const devices[2], xfer_queue *queue, size_t bytes,
                           xfer_buffer **out);

/* The half of a part that is on one side's device. Its other end is packed, `offset` into `host`.
 */
xf_copy xf_bounce_leg(const xf_copy *copy, const xf_layout *part, xf_side side,
                      const xf_operand *host, size_t offset);

/* `near` is the side on the run's device. The copy is left on the run's queue if the devices can
 * wait for each other, and is otherwise done on return. */
xfer_status xf_run_bounced(xf_run *run, xf_side near, xfer_device *far, const xf_copy *copy,
                           xfer_buffer *slots);

#endif
