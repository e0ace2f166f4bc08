/* CUDA, through the runtime API, which can tell all the facts about a kernel. */
#include "backend.h"
#include "cuda_support.h"

static const void *const uncapped_kernels[KERNEL_COUNT] = {KERNELS(ADDRESS_OF)};
static const void *const *const kernels[BUILDS] = {uncapped_kernels, capped_kernels};
static int most_threads; /* On a multiprocessor. */

static bool choose_device(xfer_device *, const xfer_device_info *info, bool *has_cap)
{
    *has_cap = true;
    return CUDA_OK(cudaSetDevice(info->ordinal)) &&
           CUDA_OK(cudaDeviceGetAttribute(&most_threads, cudaDevAttrMaxThreadsPerMultiProcessor,
                                          info->ordinal));
}

/* These kernels keep nothing in local memory but what they spill. */
static bool describe(build how, unsigned kernel, kernel_facts *out)
{
    cudaFuncAttributes attributes;
    int groups;
    if (!CUDA_OK(cudaFuncGetAttributes(&attributes, kernels[how][kernel])) ||
        !CUDA_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&groups, kernels[how][kernel],
                                                               GROUP_SIZE, 0)))
        return false;
    out->registers = attributes.numRegs;
    out->spilled_bytes = (double)attributes.localSizeBytes;
    out->occupancy = (double)groups * GROUP_SIZE / most_threads;
    return true;
}

static bool launch(xfer_queue *queue, build how, unsigned kernel, const xfer_lease args[2],
                   unsigned channels)
{
    void *out = args[0].ptr, *in = args[1].ptr;
    void *values[] = {&out, &in, &channels};
    cudaStream_t stream;
    return xfer_ok(xfer_cuda_stream(queue, &stream)) &&
           cuda_ok(cudaLaunchKernel(kernels[how][kernel], dim3(groups_over(channels)),
                                    dim3(GROUP_SIZE), values, 0, stream),
                   kernel_name(kernel));
}

const backend cuda_backend = {choose_device, NULL, describe, launch};
