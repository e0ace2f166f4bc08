/* CUDA, through the runtime API: the launch, and the two variants that do without libxfer. */
#include "cuda_support.h"
#include "variant.h"

static cudaStream_t stream_of(const variant *v)
{
    return (cudaStream_t)v->queue;
}

static bool load_kernel(xfer_device *, const xfer_device_info *info)
{
    return load_cuda_kernel(info->ordinal, (const void *)step_volume);
}

static bool launch(const variant *v)
{
    unsigned tiles = tiles_a_side(v);
    step_volume<<<dim3(tiles, tiles, tiles), dim3(TILE, TILE), 0, stream_of(v)>>>(
        (const unsigned char *)v->arrays[LOOKUP], kernel_pitch(v, LOOKUP),
        (const short *)v->arrays[A1], kernel_pitch(v, A1), (short *)v->arrays[A2],
        kernel_pitch(v, A2), v->size);
    return cuda_ok(cudaGetLastError(), "launching step_volume");
}

static bool native_queue(xfer_queue *queue, void **out)
{
    cudaStream_t stream = NULL;
    bool ok = xfer_ok(xfer_cuda_stream(queue, &stream));
    *out = stream;
    return ok;
}

static bool native_array(xfer_buffer *buffer, void **out)
{
    return xfer_ok(xfer_cuda_ptr(buffer, out));
}

static cudaExtent whole(const variant *v, int array)
{
    return make_cudaExtent(row_bytes(v, array), v->size, v->size);
}

static cudaPitchedPtr on_device(const variant *v, int array)
{
    return make_cudaPitchedPtr(v->arrays[array], v->pitch[array], row_bytes(v, array), v->size);
}

static cudaPitchedPtr on_host(const void *packed, cudaExtent extent)
{
    return make_cudaPitchedPtr((void *)packed, extent.width, extent.width, extent.height);
}

static bool allocate(variant *v, int array)
{
    if (v->kind == LINEAR) {
        v->pitch[array] = row_bytes(v, array);
        return CUDA_OK(cudaMalloc(&v->arrays[array], array_bytes(v, array)));
    }
    cudaPitchedPtr memory;
    if (!CUDA_OK(cudaMalloc3D(&memory, whole(v, array))))
        return false;
    v->arrays[array] = memory.ptr;
    v->pitch[array] = memory.pitch;
    return true;
}

static bool open_arrays(variant *v)
{
    cudaStream_t stream;
    if (!CUDA_OK(cudaStreamCreate(&stream)))
        return false;
    v->queue = stream;
    return allocate(v, LOOKUP) && allocate(v, A1) && allocate(v, A2);
}

static void close_arrays(variant *v)
{
    for (int i = 0; i < ARRAYS; i++)
        cudaFree(v->arrays[i]);
    if (v->queue)
        cudaStreamDestroy(stream_of(v));
}

/* Along x, the origin and the extent are in bytes. */
static bool copy_3d(const variant *v, cudaPitchedPtr to, cudaPitchedPtr from, cudaExtent extent,
                    cudaMemcpyKind kind, cudaPos from_origin = make_cudaPos(0, 0, 0))
{
    cudaMemcpy3DParms copy = {};
    copy.dstPtr = to;
    copy.srcPtr = from;
    copy.srcPos = from_origin;
    copy.extent = extent;
    copy.kind = kind;
    return CUDA_OK(cudaMemcpy3DAsync(&copy, stream_of(v)));
}

static bool upload(const variant *v, int array, const void *packed)
{
    cudaExtent extent = whole(v, array);
    return copy_3d(v, on_device(v, array), on_host(packed, extent), extent, cudaMemcpyHostToDevice);
}

static bool copy_a2_to_a1(const variant *v)
{
    if (v->kind == LINEAR)
        return CUDA_OK(cudaMemcpyAsync(v->arrays[A1], v->arrays[A2], array_bytes(v, A1),
                                       cudaMemcpyDeviceToDevice, stream_of(v)));
    return copy_3d(v, on_device(v, A1), on_device(v, A2), whole(v, A1), cudaMemcpyDeviceToDevice);
}

static bool read_a1(const variant *v, const region *regions, size_t count)
{
    for (const region *r = regions; r < regions + count; r++) {
        cudaExtent extent = make_cudaExtent(r->extent.x * sizeof(short), r->extent.y, r->extent.z);
        cudaPos origin = make_cudaPos(r->origin.x * sizeof(short), r->origin.y, r->origin.z);
        if (!copy_3d(v, on_host(r->cells, extent), on_device(v, A1), extent, cudaMemcpyDeviceToHost,
                     origin))
            return false;
    }
    return true;
}

static bool wait_for_stream(const variant *v)
{
    return CUDA_OK(cudaStreamSynchronize(stream_of(v)));
}

const backend cuda_backend = {
    load_kernel,
    NULL,
    launch,
    native_queue,
    native_array,
    {open_arrays, close_arrays, upload, copy_a2_to_a1, read_a1, wait_for_stream},
    {"cudaMalloc, cudaMemcpyAsync; cudaMemcpy3DAsync to read back",
     "cudaMalloc3D, cudaMemcpy3DAsync"},
};
