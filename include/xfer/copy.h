/* Copies and fills, blocking and queued. */
#ifndef XFER_COPY_H
#define XFER_COPY_H

#include <xfer/view.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The longest fill pattern, in bytes. */
#define XFER_MAX_PATTERN 128

/** Copies between views of equal size that share no byte. Starts after the work that cudaMemcpy
 *  would wait for, which includes the device's queues unless they are independent. On return the
 *  data is visible to the host and to every stream. Device memory on both sides must belong to
 *  one device. */
XFER_API xfer_status xfer_copy(xfer_view dst, xfer_view src);

/** xfer_copy() for raw pointers. */
XFER_API xfer_status xfer_memcpy(void *dst, const void *src, size_t bytes);

/** Reads and writes in queue order, among your own kernels on that queue. Memory that is not
 *  libxfer's is borrowed until the copy completes; libxfer's own may be freed at once. Device
 *  memory must belong to the queue's device. The call may do the copy before it returns, but does
 *  not wait for your earlier work, short of the back-pressure limits in docs/ordering.md. */
XFER_API xfer_status xfer_copy_async(xfer_queue *queue, xfer_view dst, xfer_view src);

/** Repeats a pattern of 1 to XFER_MAX_PATTERN bytes over `dst`, whose size must be a multiple of
 *  it. Ordered like xfer_copy(). */
XFER_API xfer_status xfer_fill(xfer_view dst, const void *pattern, size_t pattern_bytes);

/** Ordered like xfer_copy_async(). The pattern is read during the call. */
XFER_API xfer_status xfer_fill_async(xfer_queue *queue, xfer_view dst, const void *pattern,
                                     size_t pattern_bytes);

/** Counted since the device was opened. */
typedef struct {
    uint64_t direct_copies, direct_bytes; /**< Handed to the driver whole. */
    uint64_t staged_copies, staged_bytes; /**< Streamed through a pinned ring. */
    uint64_t cpu_copies, cpu_bytes;       /**< Host to host, by libxfer's threads. */
    uint64_t ring_bytes;                  /**< Staging memory that the whole process holds now. */
    uint64_t reserved[9];
} xfer_copy_stats;

XFER_API xfer_status xfer_copy_get_stats(xfer_device *device, xfer_copy_stats *out);

#ifdef __cplusplus
}
#endif

#endif
