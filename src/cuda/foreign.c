/* Registering the application's host memory. */
#include "core/memory/foreign.h"

#include "cuda/internal.h"

static xfer_status lock(xf_context *context, xf_range range, bool writable)
{
    int has_flag = 0;
    if (!writable)
        xf_cu.cuDeviceGetAttribute(&has_flag, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED,
                                   context->device);
    /* A device that uses the host's page tables takes read-only memory without the flag. */
    unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                     (has_flag ? CU_MEMHOSTREGISTER_READ_ONLY : 0U);
    CUresult result =
        XF_CU_RESULT(context, cuMemHostRegister, (void *)range.start, range.bytes, flags);
    xfer_status status = xf_cuda_check(result, "cuMemHostRegister");
    /* Which of these comes depends on the driver and on whose the memory is. */
    if (result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED || result == CUDA_ERROR_INVALID_VALUE ||
        result == CUDA_ERROR_ALREADY_MAPPED || result == CUDA_ERROR_NOT_PERMITTED ||
        result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_OPERATING_SYSTEM ||
        (result != CUDA_SUCCESS && !writable && !has_flag))
        return xf_within("the driver cannot lock this kind of mapping", XFER_ERROR_UNSUPPORTED);
    return status;
}

static void unlock(xf_context *context, uintptr_t start)
{
    (void)XF_CU_RESULT(context, cuMemHostUnregister, (void *)start);
}

static xfer_status address_of(xf_context *context, uintptr_t locked, uintptr_t *out)
{
    CUdeviceptr address = 0;
    XF_TRY(XF_CU(context, cuMemHostGetDevicePointer, &address, (void *)locked, 0));
    *out = address;
    return XFER_OK;
}

const xf_foreign_ops xf_cuda_foreign = {.lock = lock, .unlock = unlock, .address_of = address_of};
