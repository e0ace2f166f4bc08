/** @file
 * Tensors of other frameworks as views, and views as tensors, with no copy.
 *
 * Needs no DLPack header: the types are those of dlpack.h 1.x. A tensor's last dimension is a
 * view's axis 0, so a row-major array of shape (z, y, x) is a view of x, y and z. */
#ifndef XFER_DLPACK_H
#define XFER_DLPACK_H

#include <xfer/xfer.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/** Takes over a tensor in CPU, CUDA, CUDA host, CUDA managed or OpenCL memory, of up to
 *  XFER_MAX_AXES dimensions and with elements of whole bytes. `*view` is the tensor, within a
 * buffer
 *  `*out` that you free. Nothing is pinned. libxfer refuses to write a tensor marked read-only.
 *
 *  `device` must be the one that device memory is on. NULL finds a CUDA tensor's device, and is
 *  otherwise the default device.
 *
 *  A tensor carries no stream. The producer's work must be done, or ahead on the stream that uses
 *  the view: the queue's own, or for a blocking call CUDA's legacy default stream.
 *
 *  The deleter is called once, after xfer_free() and the buffer's last queued use, on one of your
 *  threads and under no lock. If work is still queued, xfer_free() does not wait: a later
 *  xfer_queue_wait(), xfer_queue_destroy(), free of a tensor, xfer_trim() or close makes the call.
 *
 *  A tensor that is refused, even for its version, stays yours, and its deleter is not called. */
XFER_API xfer_status xfer_dlpack_import(xfer_device *device,
                                        struct DLManagedTensorVersioned *tensor, xfer_buffer **out,
                                        xfer_view *view);

/** xfer_dlpack_import() for a tensor from before DLPack 1.0. */
XFER_API xfer_status xfer_dlpack_import_legacy(xfer_device *device, struct DLManagedTensor *tensor,
                                               xfer_buffer **out, xfer_view *view);

/** The tensor that xfer_dlpack_export() is to make. `code`, `bits` and `lanes` are its DLDataType,
 *  which must have the size of the view's elements. A view of plain bytes becomes one dimension of
 *  any type that divides it. */
typedef struct {
    uint8_t code;   /**< A DLDataTypeCode. */
    uint8_t bits;   /**< Of one lane. */
    uint16_t lanes; /**< 0 means 1. */
    /** A DLDeviceType that can reach the memory, such as kDLCPU for a pinned buffer or kDLCUDA for
     *  a zero-copy one. With 0, device memory is kDLCUDA or kDLOpenCL, page-locked memory on CUDA
     *  is kDLCUDAHost, and other memory with a host pointer is kDLCPU. */
    int32_t device_type;
    bool read_only; /**< Marks it so. A read-only buffer always is. */
    /** The call waits like a blocking copy, so that any stream can use the tensor. With this it
     *  does not, and the consumer must order its work after yours. */
    bool no_wait;
    uint64_t reserved[6]; /**< Zero. */
} xfer_dlpack_desc;

/** Makes a tensor of a view of any buffer but an XFER_AUTO one. Strides must be whole elements.
 *  The tensor keeps the buffer's memory until its deleter is called, once, on any thread but not in
 *  a driver's callback. That counts as an xfer_free(), before or after your own. */
XFER_API xfer_status xfer_dlpack_export(const xfer_dlpack_desc *desc, xfer_view view,
                                        struct DLManagedTensorVersioned **out);

/** xfer_dlpack_export() for a consumer from before DLPack 1.0. Such a tensor cannot be marked
 *  read-only, so that is refused. */
XFER_API xfer_status xfer_dlpack_export_legacy(const xfer_dlpack_desc *desc, xfer_view view,
                                               struct DLManagedTensor **out);

#ifdef __cplusplus
}
#endif

#endif
