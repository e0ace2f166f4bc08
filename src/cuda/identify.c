/* What the application's own contexts and streams are. */
#include "cuda/internal.h"

static xfer_status refusal(const char *what, xfer_status status)
{
    return status == XFER_OK ? XFER_OK : xf_within(what, XFER_ERROR_INVALID);
}

xfer_status xf_cuda_context_identify(void *context, void *device, xf_origin *out)
{
    (void)device;
    CUdevice gpu = 0;
    unsigned flags = 0;
    int active = 0;
    CUcontext primary = NULL;
    XF_TRY(refusal("the context cannot be used",
                   XF_CU(&(xf_context){.handle = context}, cuCtxGetDevice, &gpu)));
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
    if (guessed || xf_cuda_is_default(handle)) {
        XF_TRY(xf_cuda_check(xf_cu.cuCtxGetCurrent(&owner.handle), "cuCtxGetCurrent"));
    } else {
        XF_TRY(
            refusal("the stream cannot be used",
                    xf_cuda_check(xf_cu.cuStreamGetCtx(handle, &owner.handle), "cuStreamGetCtx")));
        XF_TRY(XF_CU(&owner, cuStreamGetFlags, handle, &flags));
    }
    *out = (xf_stream_facts){(xf_stream *)handle, owner.handle,
                             .independent = flags & CU_STREAM_NON_BLOCKING,
                             .per_thread = handle == CU_STREAM_PER_THREAD, .guessed = guessed};
    return XFER_OK;
}
