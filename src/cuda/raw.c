/* Calls on a stream of the application's, with or without a device of libxfer's behind it. */
#include "cuda/internal.h"

#define IN_CONTEXT(native, call, ...)                                                              \
    ((native) ? XF_CU_RESULT(&(xf_context){.handle = (native)}, call, __VA_ARGS__)                 \
              : xf_cu.call(__VA_ARGS__))

bool xf_cuda_raw_capturing(void *context, void *stream)
{
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = IN_CONTEXT(context, cuStreamIsCapturing, stream, &state);
    return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || state != CU_STREAM_CAPTURE_STATUS_NONE;
}

xfer_status xf_cuda_raw_order(void *context)
{
    return xf_cuda_check(IN_CONTEXT(context, cuStreamSynchronize, CU_STREAM_LEGACY),
                         "cuStreamSynchronize");
}

xfer_status xf_cuda_raw_copy(void *context, void *stream, void *dst, const void *src, size_t bytes)
{
    return xf_cuda_copy_status(
        IN_CONTEXT(context, cuMemcpyAsync, (uintptr_t)dst, (uintptr_t)src, bytes, stream),
        "cuMemcpyAsync");
}

static xfer_status find_graph(void *context, CUstream stream, CUgraph *out)
{
    if (!xf_cu.cuStreamGetCaptureInfo_v2 || !xf_cu.cuUserObjectCreate)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "a graph capture of libxfer's copies needs a driver for CUDA 11.3");
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result =
        IN_CONTEXT(context, cuStreamGetCaptureInfo_v2, stream, &state, NULL, out, NULL, NULL);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "work on the default stream would spoil another stream's graph capture");
    XF_TRY(xf_cuda_check(result, "cuStreamGetCaptureInfo"));
    if (state != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "the stream's graph capture is spoiled or over");
    return XFER_OK;
}

xfer_status xf_cuda_raw_keep(void *context, void *stream, void (*release)(void *), void *object)
{
    CUgraph graph = NULL;
    CUuserObject owner = NULL;
    xfer_status status = find_graph(context, stream, &graph);
    if (status == XFER_OK)
        status = xf_cuda_check(IN_CONTEXT(context, cuUserObjectCreate, &owner, object, release, 1,
                                          CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
                               "cuUserObjectCreate");
    if (status != XFER_OK) {
        release(object);
        return status;
    }
    CUresult result =
        IN_CONTEXT(context, cuGraphRetainUserObject, graph, owner, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (result != CUDA_SUCCESS)
        (void)IN_CONTEXT(context, cuUserObjectRelease, owner, 1);
    return xf_cuda_check(result, "cuGraphRetainUserObject");
}
