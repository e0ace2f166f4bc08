/* xfer/cuda.h. Built even without the backend, so that the library's exports never vary. */
#include "core/copy/drop_in.h"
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

xfer_status xfer_cuda_event(xfer_fence *fence, struct CUevent_st **out)
{
    return XF_PUBLIC(xf_native_of_fence(XFER_BACKEND_CUDA, fence, out));
}

xfer_status xfer_cuda_wrap_context(struct CUctx_st *context, xfer_device **out)
{
    return XF_PUBLIC(xf_wrap_context(XFER_BACKEND_CUDA, context, NULL, out));
}

xfer_status xfer_cuda_wrap_stream(struct CUstream_st *stream, xfer_queue **out)
{
    return XF_PUBLIC(xf_wrap_stream(XFER_BACKEND_CUDA, stream, out));
}

xfer_status xfer_cuda_wrap_event(xfer_device *device, struct CUevent_st *event, xfer_fence **out)
{
    return XF_PUBLIC(xf_wrap_event(XFER_BACKEND_CUDA, device, event, out));
}

xfer_status xfer_cuda_memcpy_async(void *dst, const void *src, size_t bytes,
                                   struct CUstream_st *stream)
{
    return XF_PUBLIC(xf_drop_in_copy(XFER_BACKEND_CUDA, dst, src, bytes, stream));
}
