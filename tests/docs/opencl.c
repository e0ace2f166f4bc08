/* The blocks that use OpenCL's handles. */
#include "app_opencl.h"
#include "docs.h"

#define clSetKernelArg(...) assert_opencl(cl.clSetKernelArg(__VA_ARGS__))
#define clEnqueueNDRangeKernel(...) assert_opencl(cl.clEnqueueNDRangeKernel(__VA_ARGS__))

static const size_t bytes = BYTES;

void launch_on_opencl(xfer_queue *queue, const xfer_lease *out, const xfer_lease *in, size_t size)
{
    assert_opencl(cl.clEnqueueCopyBuffer(fixture.app->stream_of(queue), in->handle, out->handle,
                                         in->offset, out->offset, size, 0, NULL, NULL));
}

static cl_kernel build_inverter(void)
{
    const char *text = "kernel void invert(global uchar *p) { p[get_global_id(0)] ^= 255; }";
    cl_context context;
    cl_device_id device;
    xfer_opencl_context(NULL, &context);
    xfer_opencl_device(NULL, &device);
    cl_program program = cl.clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    assert_opencl(cl.clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    cl_kernel kernel = cl.clCreateKernel(program, "invert", NULL);
    assert_opencl(cl.clReleaseProgram(program));
    return kernel;
}

static void opencl_kernel(void)
{
    xfer_queue *queue = new_queue();
    xfer_buffer *gpu = new_noisy_buffer(1);
    unsigned char *frame = new_noise(bytes, 2), *result = new_noise(bytes, 3);
    cl_kernel kernel = build_inverter();
#include "opencl_kernel.inc"
    assert_opencl(cl.clReleaseKernel(kernel));
    for (size_t i = 0; i < bytes; i++)
        assert_int_equal(result[i], 255 - frame[i]);
}

static void wrap_a_command_queue(void)
{
    cl_device_id device;
    xfer_opencl_device(NULL, &device);
    cl_context context = cl.clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue commands = cl.clCreateCommandQueue(context, device, 0, NULL);
    cl_mem mem = cl.clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    void *data = new_noise(bytes, 1), *seen = new_noise(bytes, 2);
#include "wrap_a_command_queue.inc"
    assert_opencl(cl.clEnqueueReadBuffer(commands, mem, CL_TRUE, 0, bytes, seen, 0, NULL, NULL));
    assert_noise(seen, bytes, 1);
    assert_opencl(cl.clReleaseMemObject(mem));
    assert_opencl(cl.clReleaseCommandQueue(commands));
    assert_opencl(cl.clReleaseContext(context));
}

static const test_case cases[] = {
    TEST_IF(on_opencl, opencl_kernel),
    TEST_IF(on_opencl, wrap_a_command_queue),
};
const test_subject opencl_subject = COLD_SUBJECT("opencl", cases);
