/* Fences: an event, and what was known of its queue when it was recorded. */
#ifndef XF_FENCE_H
#define XF_FENCE_H

#include "core/queue/queue.h"

struct xfer_fence {
    xfer_device *device;
    xf_event *event;
    xfer_queue *queue;  /* Referenced. NULL for the application's event; then the device is. */
    bool captured;      /* It marks a place in a graph that is being captured. */
    uint64_t submitted; /* The queue's count, and its hazards, when the fence was made. */
    xf_hazards hazards;
};

xfer_status xf_fence_wrap(xfer_device *device, xf_event *event, xfer_fence **out);

#endif
