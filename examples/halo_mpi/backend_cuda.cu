/* CUDA, through the runtime API: the launch, and the faces without libxfer. */
#include "backend.h"
#include "cuda_support.h"

static bool load_kernel(xfer_device *, const xfer_device_info *info)
{
    return load_cuda_kernel(info->ordinal, (const void *)step_box);
}

static bool launch(xfer_queue *queue, xfer_buffer *present, xfer_buffer *other,
                   const step_arguments *a)
{
    cudaStream_t stream;
    void *from, *to;
    if (!xfer_ok(xfer_cuda_stream(queue, &stream)) || !xfer_ok(xfer_cuda_ptr(present, &from)) ||
        !xfer_ok(xfer_cuda_ptr(other, &to)))
        return false;
    step_box<<<groups_for(a), GROUP_THREADS, 0, stream>>>((const float *)from, (float *)to, a->row,
                                                          a->slice, a->first, a->width, a->height,
                                                          a->cells);
    return cuda_ok(cudaGetLastError(), "launching step_box");
}

static bool copy_faces(const driver_copies *c)
{
    void *cells;
    if (!xfer_ok(xfer_cuda_ptr(c->field, &cells)))
        return false;
    cudaPitchedPtr field = make_cudaPitchedPtr(
        cells, c->layout->row_pitch, c->layout->extent.x * sizeof(float), c->layout->extent.y);

    for (int face = 0; face < FACES; face++) {
        const box *b = &c->boxes[face];
        size_t width = b->extent[0] * sizeof(float);
        cudaMemcpy3DParms copy = {};
        (c->upload ? copy.dstPtr : copy.srcPtr) = field;
        (c->upload ? copy.dstPos : copy.srcPos) =
            make_cudaPos(b->origin[0] * sizeof(float), b->origin[1], b->origin[2]);
        (c->upload ? copy.srcPtr : copy.dstPtr) =
            make_cudaPitchedPtr(c->host[face], width, width, b->extent[1]);
        copy.extent = make_cudaExtent(width, b->extent[1], b->extent[2]);
        copy.kind = c->upload ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
        if (!CUDA_OK(cudaMemcpy3D(&copy)))
            return false;
    }
    /* An upload from pageable memory may return before it has arrived. */
    return !c->upload || CUDA_OK(cudaStreamSynchronize(cudaStreamLegacy));
}

const backend cuda_backend = {load_kernel, NULL, launch, true, copy_faces, "cudaMemcpy3D"};
