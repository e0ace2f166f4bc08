/* A copy between devices through a few slots of pinned memory: one device downloads a chunk while
 * the other uploads an earlier one. */
#ifndef XF_BOUNCE_H
#define XF_BOUNCE_H

#include "core/copy/copy.h"
#include "core/copy/slots.h"

/* For a copy of `bytes`. */
size_t xf_bounce_chunk(size_t bytes);
size_t xf_bounce_bytes(size_t bytes); /* Of all the slots that it uses. */

/* The half of a part that one side's device does. Its other end is packed, at `host` + `offset`. */
xf_copy xf_bounce_leg(const xf_copy *copy, const xf_layout *part, xf_side side,
                      const xf_operand *host, size_t offset);

/* `near` is the side on the run's device. The copy is left on the run's queue if the devices can
 * wait for each other, and is otherwise done on return. */
xfer_status xf_run_bounced(xf_run *run, xf_side near, xfer_device *far, const xf_copy *copy,
                           const xf_slots *slots);

#endif
