/* CUDA, through the runtime API. libxfer uses the same primary context, so its streams and
 * pointers go straight into a launch. */
#include "backend.h"
#include "cuda_support.h"

static int ordinal;
static void *textbook[ARG_COUNT];

static bool run_kernel(cudaStream_t stream, void *const args[ARG_COUNT], grid shape)
{
    correct_frame<<<shape.groups, shape.threads, 0, stream>>>(
        (unsigned *)args[ARG_OUT], (const unsigned *)args[ARG_IN],
        (const correction *)args[ARG_CORRECTION]);
    return cuda_ok(cudaGetLastError(), "launching correct_frame");
}

static bool load_kernel(xfer_device *, const xfer_device_info *info)
{
    ordinal = info->ordinal;
    return load_cuda_kernel(ordinal, (const void *)correct_frame);
}

static bool launch(xfer_queue *queue, const xfer_lease args[ARG_COUNT], grid shape)
{
    void *const pointers[ARG_COUNT] = {args[ARG_OUT].ptr, args[ARG_IN].ptr,
                                       args[ARG_CORRECTION].ptr};
    /* The current device is a property of the thread. */
    cudaStream_t stream;
    return xfer_ok(xfer_cuda_stream(queue, &stream)) && CUDA_OK(cudaSetDevice(ordinal)) &&
           run_kernel(stream, pointers, shape);
}

static bool textbook_open(const correction *c, size_t frame_bytes)
{
    return CUDA_OK(cudaMalloc(&textbook[ARG_OUT], frame_bytes)) &&
           CUDA_OK(cudaMalloc(&textbook[ARG_IN], frame_bytes)) &&
           CUDA_OK(cudaMalloc(&textbook[ARG_CORRECTION], sizeof *c)) &&
           CUDA_OK(cudaMemcpy(textbook[ARG_CORRECTION], c, sizeof *c, cudaMemcpyHostToDevice));
}

static bool textbook_correct(image *out, const image *in)
{
    size_t bytes = image_bytes(in);
    return CUDA_OK(cudaMemcpy(textbook[ARG_IN], in->pixels, bytes, cudaMemcpyHostToDevice)) &&
           run_kernel(0, textbook, full_grid(in)) &&
           CUDA_OK(cudaMemcpy(out->pixels, textbook[ARG_OUT], bytes, cudaMemcpyDeviceToHost));
}

static void textbook_close(void)
{
    for (int i = 0; i < ARG_COUNT; i++) {
        cudaFree(textbook[i]);
        textbook[i] = NULL;
    }
}

const backend cuda_backend = {
    load_kernel, NULL, launch, "cudaMemcpy", textbook_open, textbook_correct, textbook_close,
};
