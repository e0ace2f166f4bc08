/* The CUDA objects behind libxfer's handles, for launching your own kernels.
 *
 * Needs no CUDA header: the types are the ones behind CUcontext, CUstream and cudaStream_t. The
 * objects stay libxfer's. Handles of another backend are refused. */
#ifndef XFER_CUDA_H
#define XFER_CUDA_H

#include <xfer/xfer.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUctx_st;
struct CUstream_st;

/** The device's primary context, which cudart uses too. */
XFER_API xfer_status xfer_cuda_context(xfer_device *device, struct CUctx_st **out);

/** Work that you put on the stream is part of the queue. While you capture a graph on it,
 *  libxfer's own calls on the queue are refused. */
XFER_API xfer_status xfer_cuda_stream(xfer_queue *queue, struct CUstream_st **out);

/** The address for kernels of a device, zero-copy or pinned buffer; NULL for an empty one. */
XFER_API xfer_status xfer_cuda_ptr(xfer_buffer *buffer, void **out);

#ifdef __cplusplus
}
#endif

#endif
