/* Where the fake driver is stricter than a real one need be, or takes settings. tests/driver has
 * what the two share. */
#include "kernels/launch.h"
#include "subjects.h"

#include <errno.h>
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

static void it_refuses_what_only_some_drivers_allow(void)
{
    CUdeviceptr device = start(KIB);
    CUdeviceptr mapped = 0;
    CUstream stream = cuda_new_stream(CU_STREAM_DEFAULT);
    uint8_t *registered = new_memory(MEMORY_CUDA_MIDDLE_REGISTERED, KIB)->host + KIB / 4;
    assert_int_equal(cuStreamWaitValue32(stream, (CUdeviceptr)registered, 0, 0),
                     CUDA_ERROR_INVALID_VALUE);
    assert_cuda(cuMemHostGetDevicePointer(&mapped, registered, 0));
    assert_false(host_can_read(mapped));

    assert_cuda(cuCtxSetCurrent(retain_context(1)));
    assert_int_equal(cuMemsetD8Async(device, 0, 1, stream), CUDA_ERROR_INVALID_HANDLE);
    cuda_pop();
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
    TEST(it_refuses_what_only_some_drivers_allow),
    TEST(it_refuses_the_boxes_that_the_driver_refuses),
    TEST(a_kernel_faults_outside_its_allocation),
};

const test_subject double_subject = ISOLATED_SUBJECT("double", cases);
