/* Acquiring a view of a buffer of any kind, for the host or for kernels. */
#ifndef XFER_ACCESS_H
#define XFER_ACCESS_H

#include <xfer/view.h>

#ifdef __cplusplus
extern "C" {
#endif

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
    void *handle;         /**< On an OpenCL queue, a cl_mem that is the whole buffer. */
    size_t offset;        /**< Of the first element in `handle`, in bytes. */
    uint64_t reserved[5]; /**< libxfer's own. */
} xfer_lease;

/** Makes the view's contents current where they are wanted, and lends them until xfer_release().
 *  With a queue they are for the kernels that you put on that queue before the release, and the
 *  call waits no more than a queued copy. With NULL they are for the host, and ready on return. */
XFER_API xfer_status xfer_acquire(xfer_queue *queue, xfer_view view, xfer_access access,
                                  xfer_lease *out);

/** Ends the lease and clears it. */
XFER_API xfer_status xfer_release(xfer_lease *lease);

typedef enum { XFER_TO_DEVICE, XFER_TO_HOST } xfer_destination;

/** Queues the copies that a later acquire on that side would need. Other kinds than XFER_AUTO need
 *  none. */
XFER_API xfer_status xfer_prefetch(xfer_queue *queue, xfer_view view, xfer_destination to);

#ifdef __cplusplus
}
#endif

#endif
