/** @file
 * Copies and fills, blocking and queued.
 *
 * They acquire and release XFER_AUTO views by themselves, and are refused with XFER_ERROR_BUSY
 * where they conflict with a lease. */
#ifndef XFER_COPY_H
#define XFER_COPY_H

#include <xfer/view.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The longest fill pattern, in bytes. */
#define XFER_MAX_PATTERN 128

/** Copies each element to the same position in `dst`; no other byte changes. The views have the
 *  same element size and extents, or one is plain bytes of the same total size and counts as
 *  packed. They must share no byte, and `dst` must not overlap itself.
 *
 *  Starts after the work that cudaMemcpy would wait for, which includes the device's queues unless
 *  they are independent. On return the data is visible to the host and to every stream. The two
 *  sides may be the memory of different devices. */
XFER_API xfer_status xfer_copy(xfer_view dst, xfer_view src);

/** xfer_copy() for raw pointers. */
XFER_API xfer_status xfer_memcpy(void *dst, const void *src, size_t bytes);

/** Reads and writes in queue order, among your own kernels on that queue. Memory that is not
 *  libxfer's is borrowed until the copy completes; libxfer's own may be freed at once. Device
 *  memory must belong to the queue's device; where both sides are device memory, one of them must.
 *  The call may do the copy before it returns, but does not wait for your earlier work, short of
 *  the back-pressure limits in docs/ordering.md. */
XFER_API xfer_status xfer_copy_async(xfer_queue *queue, xfer_view dst, xfer_view src);

/** Queues `count` copies of any sizes, shapes and directions; small ones travel together. Each
 *  entry follows the rules of xfer_copy_async(). A bad entry refuses the whole batch, by index,
 *  before anything moves. The arrays are read during the call.
 *
 *  The batch has one place in the queue, and no order within it. Sources may overlap each other.
 *  Where one entry writes bytes that another reads or writes, the bytes that those entries put
 *  there or take from there are unspecified; nothing else is harmed. */
XFER_API xfer_status xfer_copy_batch(xfer_queue *queue, const xfer_view *dst, const xfer_view *src,
                                     size_t count);

/** Repeats a pattern of 1 to XFER_MAX_PATTERN bytes over `dst`. Its size must divide the view's
 *  contiguous run: the element, with as many leading axes as are packed. Ordered like xfer_copy().
 */
XFER_API xfer_status xfer_fill(xfer_view dst, const void *pattern, size_t pattern_bytes);

/** xfer_fill(), ordered like xfer_copy_async(). The pattern is read during the call. */
XFER_API xfer_status xfer_fill_async(xfer_queue *queue, xfer_view dst, const void *pattern,
                                     size_t pattern_bytes);

#ifdef __cplusplus
}
#endif

#endif
