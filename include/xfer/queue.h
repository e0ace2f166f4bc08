/** @file
 * Queues, and the fences that order them against each other. */
#ifndef XFER_QUEUE_H
#define XFER_QUEUE_H

#include <xfer/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What xfer_queue_create_with() is to make. */
typedef struct {
    xfer_device *device; /**< NULL: the default device. */
    /** Blocking calls do not wait for this queue. On CUDA it is a non-blocking stream.
     *  Other queues order with the default stream as streams from cudaStreamCreate do, except that
     *  the driver may read the source of a small upload ahead of the default stream's work. */
    bool independent;
    /** Spans on it have device times. On OpenCL that takes profiling, which slows every command by
     *  some microseconds; a queue that is made while tracing is on has it anyway. */
    bool timed;
    uint64_t reserved[6]; /**< Zero. */
} xfer_queue_desc;

/** An in-order queue: a CUDA stream or an OpenCL command queue. On the host device, work is done
 *  during the call that queues it. */
XFER_API xfer_status xfer_queue_create(xfer_device *device, xfer_queue **out);

/** xfer_queue_create() for an independent or a timed queue. */
XFER_API xfer_status xfer_queue_create_with(const xfer_queue_desc *desc, xfer_queue **out);

/** The queue's device, or NULL for NULL. The handle is good while the queue lives; do not close
 *  it. */
XFER_API xfer_device *xfer_queue_device(xfer_queue *queue);

/** Waits for everything on the queue, your kernels included. After a failure in flight the queue
 *  stays failed: every later call on it, or on its fences, reports that failure. */
XFER_API xfer_status xfer_queue_wait(xfer_queue *queue);

/** Waits for the queue, unless it is in a graph capture, then releases it; NULL does nothing. Its
 *  fences stay valid. */
XFER_API void xfer_queue_destroy(xfer_queue *queue);

/** Marks the present end of the queue. Release the fence with xfer_fence_destroy(). */
XFER_API xfer_status xfer_fence_create(xfer_queue *queue, xfer_fence **out);

/** Holds later work on `queue` until the fence is reached. The call does not wait, unless the
 *  fence is from another device and they are not both CUDA's. The fence may be destroyed straight
 *  afterwards. */
XFER_API xfer_status xfer_queue_after(xfer_queue *queue, xfer_fence *fence);

/** Waits until the work before the fence is done and its results are visible. */
XFER_API xfer_status xfer_fence_wait(xfer_fence *fence);

/** Asks without waiting. When `reached` comes back true, it is as good as xfer_fence_wait(). */
XFER_API xfer_status xfer_fence_poll(xfer_fence *fence, bool *reached);

/** Releases the fence without waiting; NULL does nothing. */
XFER_API void xfer_fence_destroy(xfer_fence *fence);

#ifdef __cplusplus
}
#endif

#endif
