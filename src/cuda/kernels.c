/* The embedded kernels on CUDA. */
#include "cuda/internal.h"

#include "kernels/embedded.h"

#include <stdlib.h>

struct xf_cuda_kernels {
    CUmodule module;
    CUfunction functions[XF_KERNEL_COUNT];
};

xfer_status xf_cuda_kernels_load(xf_context *context)
{
    if (!xf_kernels_fatbin_bytes)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "this libxfer was built without nvcc");
    struct xf_cuda_kernels *kernels = calloc(1, sizeof *kernels);
    if (!kernels)
        return XF_NO_MEMORY();
    context->kernels = kernels;
    xfer_status status = XF_CU(context, cuModuleLoadData, &kernels->module, xf_kernels_fatbin);
    /* Looking a function up is what loads it, where loading is lazy. */
    for (size_t i = 0; i < XF_KERNEL_COUNT && status == XFER_OK; i++)
        status = XF_CU(context, cuModuleGetFunction, &kernels->functions[i], kernels->module,
                       xf_kernel_name((xf_kernel)i));
    if (status != XFER_OK)
        xf_cuda_kernels_unload(context);
    return status;
}

void xf_cuda_kernels_unload(xf_context *context)
{
    if (context->kernels && context->kernels->module)
        (void)XF_CU_RESULT(context, cuModuleUnload, context->kernels->module);
    free(context->kernels);
    context->kernels = NULL;
}

xfer_status xf_cuda_launch(xf_context *context, xf_stream *stream, const xf_kernel_call *call)
{
    xf_kernel_call copy = *call;
    void *arguments[] = {&copy.dst, &copy.src, &copy.table, &copy.arguments};
    return XF_CU(context, cuLaunchKernel, context->kernels->functions[call->kernel],
                 (unsigned)call->groups, 1, 1, XF_GROUP_THREADS, 1, 1, 0, (CUstream)stream,
                 arguments, NULL);
}
