/* The blocks that use CUDA's handles. cudart cannot run on the fake driver, so the driver API
 * stands in for it. */
#include "app_cuda.h"
#include "docs.h"

typedef CUstream cudaStream_t;

static const size_t bytes = BYTES;

static void copy_on_stream(CUstream stream, void *out, const void *in, size_t size)
{
    assert_cuda_in_context(cu.cuMemcpyAsync((CUdeviceptr)out, (CUdeviceptr)in, size, stream));
}

static void launch_on_stream(CUstream stream, void *out, const void *in)
{
    copy_on_stream(stream, out, in, bytes);
}

void launch_on_cuda(xfer_queue *queue, const xfer_lease *out, const xfer_lease *in, size_t size)
{
    copy_on_stream(fixture.app->stream_of(queue), out->ptr, in->ptr, size);
}

static void cuda_kernel(void)
{
    xfer_queue *queue = new_queue();
    xfer_buffer *gpu_in = new_noisy_buffer(1), *gpu_out = new_noisy_buffer(2);
    void *frame = new_noise(bytes, 3), *result = new_noise(bytes, 4);
#include "cuda_kernel.inc"
    assert_noise(result, bytes, 3);
}

static void cuda_free(void *memory)
{
    assert_cuda_in_context(cu.cuMemFree((CUdeviceptr)memory));
}

static void *cuda_malloc(void)
{
    CUdeviceptr memory = 0;
    assert_cuda_in_context(cu.cuMemAlloc(&memory, bytes));
    defer(cuda_free, (void *)memory);
    return (void *)memory;
}

static void assert_memory_is_noise(const void *memory, size_t seed)
{
    void *seen = new_noise(bytes, seed + 1);
    xfer_memcpy(seen, memory, bytes);
    assert_noise(seen, bytes, seed);
}

static void replace_memcpy_async(void)
{
    void *dst = cuda_malloc(), *src = new_noise(bytes, 1);
    cudaStream_t stream = cuda_new_stream(CU_STREAM_DEFAULT);
#include "replace_memcpy_async.inc"
    noise_write(src, bytes, 2);
    assert_memory_is_noise(dst, 1);
}

static void wrap_a_stream(void)
{
    void *in = cuda_malloc(), *out = cuda_malloc(), *data = new_noise(bytes, 1);
    cudaStream_t stream = cuda_new_stream(CU_STREAM_NON_BLOCKING);
#include "wrap_a_stream.inc"
    assert_memory_is_noise(out, 1);
}

static const test_case cases[] = {
    TEST_IF(on_cuda, cuda_kernel),
    TEST_IF(on_cuda, replace_memcpy_async),
    TEST_IF(on_cuda, wrap_a_stream),
};
const test_subject cuda_subject = COLD_SUBJECT("cuda", cases);
