/* The DMA half of a staged copy, run in one of two ways. Both set *staged to false, having done
 * nothing, when there is no ring to be had. */
#ifndef XF_STAGED_H
#define XF_STAGED_H

#include "core/policy/plan.h"
#include "core/staging/host_side.h"

/* A copy between any host side and contiguous device memory. */
typedef struct {
    xfer_device *device;
    xf_host_side host;
    xf_address address;
    const xf_plan *plan;
} xf_staged;

/* The calling thread submits each chunk when it is ready, and copies pieces in between. Starts at
 * once and is done on return. `stream` has nothing on it that touches the host side, or is
 * NULL for the ring's own. */
xfer_status xf_staged_pump(const xf_staged *copy, xf_stream *stream, bool *staged);

/* Puts the whole copy on the queue at once, with each chunk behind a gate that the workers open.
 * A gate depends only on work submitted before it, so no order of streams can deadlock. */
xfer_status xf_staged_gate(const xf_staged *copy, xfer_queue *queue, bool *staged);

typedef enum { XF_HELP_NOT_NEEDED, XF_HELP_NOT_YET, XF_HELP_GIVEN } xf_help;

/* For a thread that waits for the queue: copies a piece of its gated copies. */
xf_help xf_staged_help(xfer_queue *queue);

/* The queue's stream has failed: opens every gate, and returns when no worker is in the caller's
 * memory any more. */
void xf_staged_abandon(xfer_queue *queue);

/* The queue has been drained or abandoned, and is about to go. */
void xf_staged_forget(xfer_queue *queue, bool drained);

#endif
