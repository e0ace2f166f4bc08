/* CUDA, through the runtime API. It shares the primary context with libxfer by itself. */
#include "backend.h"
#include "cuda_support.h"

static int ordinal;
static cudaEvent_t before, after;

static void choose(const xfer_device_info *info, xfer_device *)
{
    ordinal = info->ordinal;
}

static void destroy_events(void)
{
    if (before)
        cudaEventDestroy(before);
    if (after)
        cudaEventDestroy(after);
}

static bool start(void)
{
    return CUDA_OK(cudaSetDevice(ordinal)) && CUDA_OK(cudaFree(0));
}

static bool allocate_and_free(size_t bytes)
{
    void *memory;
    return CUDA_OK(cudaMalloc(&memory, bytes)) && CUDA_OK(cudaFree(memory));
}

static bool make_events(void)
{
    return CUDA_OK(cudaSetDevice(ordinal)) && CUDA_OK(cudaEventCreate(&before)) &&
           CUDA_OK(cudaEventCreate(&after));
}

static bool start_events(void)
{
    return CUDA_OK(cudaEventRecord(before));
}

static bool stop_events(double *seconds)
{
    float ms;
    if (!CUDA_OK(cudaEventRecord(after)) || !CUDA_OK(cudaEventSynchronize(after)) ||
        !CUDA_OK(cudaEventElapsedTime(&ms, before, after)))
        return false;
    *seconds = 1e-3 * ms;
    return true;
}

const backend cuda_backend = {
    "cudaMalloc and cudaFree", "cudaFree(0)", choose,       destroy_events, start,
    allocate_and_free,         make_events,   start_events, stop_events};
