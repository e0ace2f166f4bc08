/* CUDA, through the runtime API. A lease's pointer goes straight into a launch. */
#include "backend.h"
#include "cuda_support.h"

static bool load_kernel(xfer_device *, const xfer_device_info *info)
{
    return load_cuda_kernel(info->ordinal, (const void *)multiply_tiles);
}

static bool launch(xfer_queue *queue, const xfer_lease matrices[MATRICES], unsigned size)
{
    cudaStream_t stream;
    if (!xfer_ok(xfer_cuda_stream(queue, &stream)))
        return false;
    unsigned tiles = tiles_over(size);
    multiply_tiles<<<dim3(tiles, tiles), dim3(TILE, TILE), 0, stream>>>(
        (float *)matrices[C].ptr, (const float *)matrices[A].ptr, (const float *)matrices[B].ptr,
        size);
    return cuda_ok(cudaGetLastError(), "launching multiply_tiles");
}

const backend cuda_backend = {load_kernel, NULL, launch};
