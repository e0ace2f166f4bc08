/* What the application's own contexts and streams are. */
#include "cuda/internal.h"

/* Tells a bad handle from a driver in trouble, which is no mistake of the caller's. */
static xfer_status check_handle(CUresult result, const char *call, const char *complaint)
{
    xfer_status status = xf_cuda_check(result, call);
    bool bad = result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_HANDLE ||
               result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return bad ? xf_within(complaint, XFER_ERROR_INVALID) : status;
}

xfer_status xf_cuda_context_identify(void *context, void *device, xf_origin *out)
{
    (void)device;
    CUdevice gpu = 0;
    unsigned flags = 0;
    int active = 0;
    CUcontext primary = NULL;
    XF_TRY(check_handle(XF_CU_RESULT(&(xf_context){.handle = context}, cuCtxGetDevice, &gpu),
                        "cuCtxGetDevice", "the context cannot be used"));
    XF_TRY(xf_cuda_check(xf_cu.cuDevicePrimaryCtxGetState(gpu, &flags, &active),
                         "cuDevicePrimaryCtxGetState"));
    /* Retaining one that is not active would create it. */
    if (active) {
        XF_TRY(xf_cuda_check(xf_cu.cuDevicePrimaryCtxRetain(&primary, gpu),
                             "cuDevicePrimaryCtxRetain"));
        xf_cu.cuDevicePrimaryCtxRelease(gpu);
    }
    *out = (xf_origin){gpu, context == primary ? NULL : context};
    return XFER_OK;
}

xfer_status xf_cuda_stream_identify(void *stream, xf_stream_facts *out)
{
    CUstream handle = stream ? stream : CU_STREAM_LEGACY;
    xf_context owner = {0};
    unsigned flags = CU_STREAM_DEFAULT;
    bool guessed = !xf_cuda_is_default(handle) && xf_cuda_raw_capturing(NULL, handle);
    if (xf_cuda_is_default(handle)) {
        XF_TRY(xf_cuda_check(xf_cu.cuCtxGetCurrent(&owner.handle), "cuCtxGetCurrent"));
    } else {
        XF_TRY(check_handle(xf_cu.cuStreamGetCtx(handle, &owner.handle), "cuStreamGetCtx",
                            "the stream cannot be used"));
        if (!guessed)
            XF_TRY(XF_CU(&owner, cuStreamGetFlags, handle, &flags));
    }
    *out = (xf_stream_facts){(xf_stream *)handle, owner.handle,
                             .independent = flags & CU_STREAM_NON_BLOCKING,
                             .per_thread = handle == CU_STREAM_PER_THREAD, .guessed = guessed};
    return XFER_OK;
}
