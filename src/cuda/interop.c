/* xfer/cuda.h. Built even without the backend, so that the library's exports never vary. */
#include "core/device/native.h"

#include <xfer/cuda.h>

xfer_status xfer_cuda_context(xfer_device *device, struct CUctx_st **out)
{
    return XF_PUBLIC(xf_native_of_device(XFER_BACKEND_CUDA, device, XF_NATIVE_CONTEXT, out));
}

xfer_status xfer_cuda_stream(xfer_queue *queue, struct CUstream_st **out)
{
    return XF_PUBLIC(xf_native_of_queue(XFER_BACKEND_CUDA, queue, out));
}

xfer_status xfer_cuda_ptr(xfer_buffer *buffer, void **out)
{
    return XF_PUBLIC(xf_native_of_buffer(XFER_BACKEND_CUDA, buffer, out));
}
