/* cudaDeviceReset, which is cuDevicePrimaryCtxReset, under libxfer's feet. */
#include "subjects.h"

#include "app_cuda.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <xfer/cuda.h>

#define BYTES (3 * MIB)
#define assert_stale(call) assert_refused(call, XFER_ERROR_DRIVER, "was reset")

static uint8_t source[BYTES], result[BYTES];

static bool cuda_is_named(void)
{
    return strncmp(setting("XFER_DEFAULT_DEVICE", ""), "cuda", strlen("cuda")) == 0;
}

/* Leaves the default device open for good, as a program that never names one does. */
static CUdevice start(void)
{
    xfer_device_info info;
    assert_ok(xfer_device_get_info(NULL, &info));
    require(!xf_cuda_resolve(dlopen(XF_CUDA_LIBRARY, RTLD_NOW), &cu));
    if (!cu.cuCtxGetId)
        skip();
    return info.ordinal;
}

static void reset(CUdevice gpu)
{
    __typeof__(cuDevicePrimaryCtxReset) *reset_context = (__typeof__(reset_context))dlsym(
        dlopen(XF_CUDA_LIBRARY, RTLD_NOW), "cuDevicePrimaryCtxReset_v2");
    require(reset_context);
    assert_cuda(reset_context(gpu));
}

/* What the runtime library's next call does. */
static void resume(CUdevice gpu)
{
    CUcontext context = NULL;
    assert_cuda(cu.cuDevicePrimaryCtxRetain(&context, gpu));
    assert_cuda(cu.cuCtxPushCurrent(context));
}

static void check_round_trip(void *device)
{
    size_t seed = noise_fresh();
    noise_write(source, BYTES, seed);
    assert_ok(xfer_memcpy(device, source, BYTES));
    assert_ok(xfer_memcpy(result, device, BYTES));
    assert_noise(result, BYTES, seed);
}

static void check_default_device(void)
{
    void *device = NULL;
    assert_ok(xfer_malloc(XFER_DEVICE, BYTES, &device));
    check_round_trip(device);
    assert_ok(xfer_free_ptr(device));
}

static void the_default_device_works_again_after_a_reset(void)
{
    CUdevice gpu = start();
    check_default_device();
    reset(gpu);
    check_default_device();
    reset(gpu);
    resume(gpu);
    check_default_device();
    reset(gpu); /* The process ends like this. */
}

/* The driver may give out the addresses that libxfer's pool had. */
static void the_applications_new_memory_is_its_own_after_a_reset(void)
{
    CUdevice gpu = start();
    CUdeviceptr own = 0;
    check_default_device();
    reset(gpu);
    resume(gpu);
    assert_cuda(cu.cuMemAlloc(&own, 4 * MIB));
    check_round_trip((void *)own);
    check_default_device();
    check_round_trip((void *)own);
    assert_cuda(cu.cuMemFree(own));
}

static void check_stale_handles(bool resumed)
{
    CUdevice gpu = start();
    xfer_memory_desc pin = {.ptr = result, .bytes = MIB};
    xfer_view host = xfer_view_bytes(source, BYTES);
    xfer_device *device = NULL;
    xfer_queue *queue = NULL;
    xfer_fence *fence = NULL;
    xfer_buffer *pinned = NULL;
    xfer_buffer *on_device = NULL;
    assert_ok(xfer_device_open(NULL, &device));
    assert_ok(xfer_queue_create(device, &queue));
    assert_ok(xfer_alloc(XFER_PINNED, BYTES, &pinned));
    assert_ok(xfer_alloc(XFER_DEVICE, BYTES, &on_device));
    bool pins = xfer_pin(&pin) == XFER_OK;
    xfer_view view = xfer_view_of(on_device);
    assert_ok(xfer_copy_async(queue, view, host));
    assert_ok(xfer_copy_async(queue, xfer_view_of(pinned), view));
    assert_ok(xfer_fence_create(queue, &fence));
    assert_ok(xfer_fence_wait(fence));

    reset(gpu);
    CUdeviceptr own = 0;
    if (resumed) {
        resume(gpu);
        assert_cuda(cu.cuMemAlloc(&own, 4 * MIB));
    }
    xfer_buffer *another = NULL;
    void *address = NULL;
    CUstream stream = NULL;
    assert_stale(xfer_copy(view, host));
    assert_stale(xfer_copy(host, xfer_view_of(pinned)));
    assert_stale(xfer_copy_async(queue, view, host));
    assert_stale(xfer_fill_async(queue, view, "", 1));
    assert_stale(xfer_queue_wait(queue));
    assert_stale(xfer_queue_after(queue, fence));
    assert_stale(xfer_fence_wait(fence));
    assert_stale(xfer_cuda_ptr(on_device, &address));
    assert_stale(xfer_cuda_stream(queue, &stream));
    assert_stale(xfer_trim(device));
    assert_stale(xfer_alloc(XFER_DEVICE, KIB, &another));

    if (pins)
        assert_ok(xfer_unpin(&pin));
    xfer_free(on_device);
    xfer_free(pinned);
    xfer_fence_destroy(fence);
    xfer_queue_destroy(queue);
    xfer_device_close(device);
    check_default_device();
    if (resumed) { /* None of those frees has touched it. */
        check_round_trip((void *)own);
        assert_cuda(cu.cuMemFree(own));
    }
}

static void handles_from_before_a_reset_are_refused_and_can_be_freed(void)
{
    check_stale_handles(false);
}

static void handles_from_before_a_reset_do_not_reach_the_new_context(void)
{
    check_stale_handles(true);
}

static const test_case cases[] = {
    TEST_IF(cuda_is_named, the_default_device_works_again_after_a_reset),
    TEST_IF(cuda_is_named, the_applications_new_memory_is_its_own_after_a_reset),
    TEST_IF(cuda_is_named, handles_from_before_a_reset_are_refused_and_can_be_freed),
    TEST_IF(cuda_is_named, handles_from_before_a_reset_do_not_reach_the_new_context),
};

const test_subject reset_cuda_subject = ISOLATED_SUBJECT("reset_cuda", cases);
