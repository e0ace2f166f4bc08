/* For .cu files. */
#ifndef EXAMPLES_CUDA_SUPPORT_H
#define EXAMPLES_CUDA_SUPPORT_H

#include "report.h"

#include <cuda_runtime.h>
#include <xfer/cuda.h>

#define CUDA_OK(call) cuda_ok(call, #call)

static inline bool cuda_ok(cudaError_t error, const char *call)
{
    return error == cudaSuccess || FAIL("%s: %s", call, cudaGetErrorString(error));
}

/* Makes the device current on this thread. Asking about the kernel loads it, which would otherwise
 * hold up the first launch. */
static inline bool load_cuda_kernel(int ordinal, const void *kernel)
{
    cudaFuncAttributes attributes;
    return CUDA_OK(cudaSetDevice(ordinal)) && CUDA_OK(cudaFuncGetAttributes(&attributes, kernel));
}

#endif
