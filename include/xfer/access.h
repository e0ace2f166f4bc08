/** @file
 * Acquiring a view of a buffer of any kind, for the host or for kernels. */
#ifndef XFER_ACCESS_H
#define XFER_ACCESS_H

#include <xfer/view.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What the holder of a lease does with the bytes. */
typedef enum {
    XFER_READ,   /**< See the contents; do not change them. */
    XFER_WRITE,  /**< See the contents and change any of them. */
    XFER_DISCARD /**< Overwrite every element of the view; the old contents are not fetched. */
} xfer_access;

/** Where an acquired view is. The view's own strides lead from its first element to the others. */
typedef struct {
    /** The first element: for the host, for CUDA kernels, or on the host device. NULL on an OpenCL
     *  queue, and for an empty view. */
    void *ptr;
    /** On an OpenCL queue, a cl_mem that is the whole buffer, or for a copy on the device the part
     *  that the view spans. Else NULL. */
    void *handle;
    size_t offset;        /**< Of the first element in `handle`, in bytes. */
    uint64_t reserved[5]; /**< libxfer's own. */
} xfer_lease;

/** Makes the view's contents current where they are wanted, and lends them until xfer_release().
 *  With a queue they are for the kernels that you put on that queue before the release, and the
 *  call waits no more than a queued copy. With NULL they are for the host, and ready on return.
 *
 *  An XFER_AUTO buffer moves only the bytes that are stale, and puts the access after the earlier
 *  ones that conflict with it, on whichever queue of its device they were. Other kinds are ordered
 *  like a blocking copy for the host, and by the queue alone for kernels. Where they are out of
 *  reach, the lease is on a copy that the release writes back.
 *
 *  Readers may share bytes; a writer shares none. An acquire, copy or fill that would break this is
 *  refused with XFER_ERROR_BUSY. Two cases conflict without sharing a byte, if one side writes:
 *  interleaved views of an XFER_AUTO pair, one for the host and one on a queue; and any two uses of
 *  zero-copy memory that has no lasting pointer, unless the first is a host lease for writing and
 *  the second is a host lease too.
 *
 *  The view is of a libxfer buffer, or of a pointer into one. A queue in a graph capture
 *  refuses XFER_AUTO buffers, and those that need a copy. A refusal zeroes `out`. */
XFER_API xfer_status xfer_acquire(xfer_queue *queue, xfer_view view, xfer_access access,
                                  xfer_lease *out);

/** Ends the lease and clears it, from any thread. It does not wait for kernels. A lease that is
 *  zeroed, released already, or was on a buffer that has been freed is refused. If a copy cannot be
 *  written back, the lease stays open, unless its queue has failed. So does one on an XFER_AUTO
 *  buffer while its queue is independent and in a graph capture. */
XFER_API xfer_status xfer_release(xfer_lease *lease);

/** The side that xfer_prefetch() brings up to date. */
typedef enum {
    XFER_TO_DEVICE, /**< For kernels. */
    XFER_TO_HOST    /**< For the CPU. */
} xfer_destination;

/** Queues the copies that a later acquire on that side would need. Other kinds than XFER_AUTO need
 *  none. It conflicts with leases as a read does. */
XFER_API xfer_status xfer_prefetch(xfer_queue *queue, xfer_view view, xfer_destination to);

#ifdef __cplusplus
}
#endif

#endif
