/* Another context's device memory. */
#include "cuda/internal.h"

/* Peer access covers a context's own allocations, not those of stream-ordered pools or of mappings
 * that the application made, which belong to no context. */
static bool belongs_to(xf_context *context, xf_address address)
{
    xf_foreign found;
    return xf_cuda_locate((void *)address.offset, &found) && found.context == context->handle;
}

xf_peer xf_cuda_peer_open(xf_context *context, xf_context *other, xf_address address)
{
    int can = 0;
    if (context->device == other->device)
        return XF_PEER_COPIES;
    if (xf_cu.cuDeviceCanAccessPeer(&can, context->device, other->device) != CUDA_SUCCESS || !can)
        return XF_PEER_NONE;
    /* Asked each time, since the application may turn it off. It is never turned off here, since
     * the application may have come to rely on it. */
    CUresult result = XF_CU_RESULT(context, cuCtxEnablePeerAccess, other->handle, 0);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
        return XF_PEER_NONE;
    return belongs_to(other, address) ? XF_PEER_KERNELS_TOO : XF_PEER_COPIES;
}

xfer_status xf_cuda_peer_copy(xf_context *context, xf_stream *stream, xf_context *const owners[2],
                              const xf_transfer *transfer)
{
    return XF_CU(context, cuMemcpyPeerAsync, transfer->dst.offset, owners[0]->handle,
                 transfer->src.offset, owners[1]->handle, transfer->bytes, (CUstream)stream);
}
