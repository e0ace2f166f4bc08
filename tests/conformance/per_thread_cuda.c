#include "app_cuda.h"
#include "wrapping.h"

/* As nvcc's --default-stream per-thread does. It comes after cuda.h, whose entry points the tests
 * want as they are. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1
#include <xfer/cuda.h>

void stream_0_follows_the_callers_compile_flag(void)
{
    xfer_queue *queue = NULL;
    assert_ok(xfer_cuda_wrap_stream(NULL, &queue));
    assert_ptr_equal(fixture.app->stream_of(destroy_later(queue)), CU_STREAM_PER_THREAD);

    /* The legacy stream would wait for the held one. */
    test_memory *device = new_memory(MEMORY_RAW_DEVICE, KIB);
    test_memory *pinned = new_memory(MEMORY_PINNED, KIB);
    hold_stream(cuda_new_stream(CU_STREAM_DEFAULT));
    assert_ok(xfer_cuda_memcpy_async(pinned->host, device->pointer, KIB, NULL));
    fixture.app->finish(CU_STREAM_PER_THREAD);
    assert_noise(pinned->host, KIB, device->seed);
    hold_release();
}
