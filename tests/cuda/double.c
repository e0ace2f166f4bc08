/* The fake driver itself. A double that let these pass would make every other test weaker. */
#include "kernels/launch.h"
#include "subjects.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

static CUdeviceptr start(size_t device_bytes)
{
    CUdeviceptr device = 0;
    unsetenv("FAKE_CUDA_STRICT");
    fixture_open("cuda:0");
    cuda_push();
    assert_cuda(cuMemAlloc(&device, device_bytes));
    return device;
}

static bool host_can_read(CUdeviceptr address)
{
    int ends[2];
    require(pipe(ends) == 0);
    bool faults = write(ends[1], (void *)address, 1) < 0 && errno == EFAULT;
    close(ends[0]);
    close(ends[1]);
    return !faults;
}

static void it_refuses_what_the_driver_refuses(void)
{
    CUdeviceptr device = start(KIB);
    CUdeviceptr other = 0;
    CUstream stream = cuda_new_stream(CU_STREAM_DEFAULT);
    uint8_t *host = new_memory(MEMORY_CUDA_MIDDLE_REGISTERED, KIB)->host;
    const CUresult invalid[] = {
        cuMemAlloc(&other, 0),
        cuMemcpyHtoD(device + KIB, host, 1),
        cuMemcpyDtoHAsync(host, device + KIB - 1, 2, stream),
        cuMemcpyHtoD(device, host, KIB),
        cuMemcpyHtoD(device, host + KIB / 4, KIB / 2),
        cuMemsetD32Async(device + 2, 0, 1, stream),
        cuStreamWaitValue32(stream, (CUdeviceptr)host + KIB / 4, 0, 0),
    };
    for (size_t i = 0; i < COUNT(invalid); i++)
        assert_int_equal(invalid[i], CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemHostRegister(host, KIB, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    assert_int_equal(cuMemAlloc(&other, 3 * GIB), CUDA_ERROR_OUT_OF_MEMORY);

    assert_cuda(cuMemHostGetDevicePointer(&other, host + KIB / 4, 0));
    assert_false(host_can_read(device) || host_can_read(other));

    assert_cuda(cuCtxSetCurrent(retain_context(1)));
    assert_int_equal(cuMemsetD8Async(device, 0, 1, stream), CUDA_ERROR_INVALID_HANDLE);
    cuda_pop();
    assert_int_equal(cuMemAlloc(&other, 1), CUDA_ERROR_INVALID_CONTEXT);
}

static CUevent record(CUstream stream)
{
    CUevent event = NULL;
    assert_cuda(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    assert_cuda(cuEventRecord(event, stream));
    return event;
}

static void streams_order_as_cudas_do(void)
{
    CUdeviceptr device = start(KIB);
    CUstream held = cuda_new_stream(CU_STREAM_DEFAULT);
    CUstream blocking = cuda_new_stream(CU_STREAM_DEFAULT);
    CUstream independent = cuda_new_stream(CU_STREAM_NON_BLOCKING);
    CUevent earlier = record(held);
    hold_stream(held);
    assert_cuda(cuEventSynchronize(earlier));
    assert_cuda(cuEventSynchronize(record(blocking)));

    CUevent legacy = record(CU_STREAM_LEGACY);
    CUevent behind_legacy = record(blocking);
    assert_cuda(cuEventSynchronize(record(independent)));
    assert_cuda(cuCtxRecordEvent(retain_context(0), earlier));
    sleep_us(5000);
    assert_int_equal(cuEventQuery(legacy), CUDA_ERROR_NOT_READY);
    assert_int_equal(cuEventQuery(behind_legacy), CUDA_ERROR_NOT_READY);
    assert_int_equal(cuEventQuery(earlier), CUDA_ERROR_NOT_READY);

    hold_release_soon();
    assert_cuda(cuMemFree(device));
    assert_true(hold_is_over());
    assert_cuda(cuEventQuery(behind_legacy));
}

static void pageable_copies_and_full_streams_block_the_caller(void)
{
    CUdeviceptr device = start(MIB);
    CUstream stream = cuda_new_stream(CU_STREAM_DEFAULT);
    test_memory *host = new_memory(MEMORY_MALLOC, MIB);
    size_t seed = host->seed;
    hold_stream(stream);
    assert_cuda(cuMemcpyHtoDAsync(device, host->host, 64 * KIB, stream));
    memory_scramble(host);
    hold_release_soon();
    assert_cuda(cuMemcpyDtoHAsync(host->host, device, 64 * KIB, stream));
    assert_noise(host->host, 64 * KIB, seed);

    hold_stream(stream);
    hold_release_soon();
    assert_cuda(cuMemcpyHtoDAsync(device, host->host, MIB, stream));
    assert_true(hold_is_over());

    hold_stream(stream);
    for (int i = 0; i < 1000; i++)
        assert_cuda(cuMemsetD8Async(device, 0, 1, stream));
    hold_release_soon();
    for (int i = 0; i < 100; i++)
        assert_cuda(cuMemsetD8Async(device, 0, 1, stream));
    assert_true(hold_is_over());
}

static void context_wide_events_spoil_a_capture(void)
{
    start(KIB);
    CUstream stream = cuda_new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = record(stream);
    CUgraph graph = NULL;
    assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    assert_int_equal(cuCtxRecordEvent(retain_context(0), event),
                     CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_int_equal(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

/* Tells ThreadSanitizer of the order that the hold makes, which it would not see. */
static void pass_through_lock(void *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
}

static void a_small_pinned_upload_is_read_ahead_of_the_default_stream(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    CUdeviceptr device = start(MIB);
    CUstream stream = cuda_new_stream(CU_STREAM_DEFAULT);
    test_memory *src = new_memory(MEMORY_CUDA_PINNED, MIB);
    test_memory *seen = new_memory(MEMORY_MALLOC, MIB);
    for (size_t bytes = 16 * KIB; bytes <= 16 * KIB + 1; bytes++) {
        size_t early = src->seed;
        hold_stream(CU_STREAM_LEGACY);
        fixture.app->call_on_host(CU_STREAM_LEGACY, pass_through_lock, &lock);
        assert_cuda(cuMemcpyHtoDAsync(device, src->host, bytes, stream));
        memory_scramble(src);
        pass_through_lock(&lock);
        hold_release();
        assert_cuda(cuMemcpyDtoH(seen->host, device, bytes));
        assert_noise(seen->host, bytes, bytes == 16 * KIB ? early : src->seed);
    }
}

static void it_refuses_the_boxes_that_the_driver_refuses(void)
{
    setenv("FAKE_CUDA_MAX_PITCH", "1024", 1);
    setenv("FAKE_CUDA_NO_ODD_PITCH", "1", 1);
    CUdeviceptr device = start(8 * KIB);
    const CUDA_MEMCPY3D good = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = device,
                                .dstDevice = device + 6 * KIB,
                                .srcPitch = 1024,
                                .dstPitch = 512,
                                .srcHeight = 2,
                                .dstHeight = 2,
                                .WidthInBytes = 512,
                                .Height = 2,
                                .Depth = 2};
    CUDA_MEMCPY3D bad[] = {good, good, good, good, good, good};
    bad[0].srcPitch = 1536;
    bad[1].srcPitch = 1000;
    bad[2].srcXInBytes = 513;
    bad[3].srcHeight = 1;
    bad[4].srcLOD = 1;
    bad[5].dstDevice++;
    assert_cuda(cuMemcpy3DAsync(&good, CU_STREAM_LEGACY));
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_int_equal(cuMemcpy3DAsync(&bad[i], CU_STREAM_LEGACY), CUDA_ERROR_INVALID_VALUE);
}

static void a_kernel_faults_outside_its_allocation(void)
{
    static const uint32_t fatbin_magic = 0xba55ed50;
    CUmodule module = NULL;
    CUfunction rows = NULL;
    CUdeviceptr device = start(KIB);
    assert_int_equal(device % (2 * MIB), 0);
    assert_cuda(cuModuleLoadData(&module, &fatbin_magic));
    assert_cuda(cuModuleGetFunction(&rows, module, "xf_rows"));
    void *none = NULL;
    xf_launch p = {device + KIB - 1, device, .count = 1, .run = 1, .units = 1};
    void *arguments[] = {&none, &none, &none, &p};
    for (; p.dst <= device + KIB; p.dst++) {
        assert_cuda(
            cuLaunchKernel(rows, 1, 1, 1, XF_GROUP_THREADS, 1, 1, 0, NULL, arguments, NULL));
        assert_int_equal(cuCtxSynchronize(),
                         p.dst < device + KIB ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS);
    }
}

static const test_case cases[] = {
    TEST(it_refuses_what_the_driver_refuses),
    TEST(streams_order_as_cudas_do),
    TEST(pageable_copies_and_full_streams_block_the_caller),
    TEST(context_wide_events_spoil_a_capture),
    TEST(a_small_pinned_upload_is_read_ahead_of_the_default_stream),
    TEST(it_refuses_the_boxes_that_the_driver_refuses),
    TEST(a_kernel_faults_outside_its_allocation),
};

const test_subject double_subject = ISOLATED_SUBJECT("double", cases);
