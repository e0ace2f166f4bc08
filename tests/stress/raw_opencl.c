#include "raw.h"

#include "app_opencl.h"
#include "baseline/nvml.h"
#include "fixture.h"

#include <CL/cl_ext.h>
#include <pthread.h>
#include <xfer/opencl.h>

static const char *source =
    "kernel void copy(global uchar *dst, ulong to, global const uchar *src, ulong from, ulong n)\n"
    "{\n"
    "    for (ulong i = get_global_id(0); i < n; i += get_global_size(0))\n"
    "        dst[to + i] = src[from + i];\n"
    "}\n";

static cl_context context;
static cl_device_id id;
static cl_program program;
static cl_kernel kernel;
static pthread_mutex_t arguments_lock = PTHREAD_MUTEX_INITIALIZER;

static void start(void)
{
    cl_int error = CL_SUCCESS;
    MUST(xfer_opencl_context(fixture.device, &context));
    MUST(xfer_opencl_device(fixture.device, &id));
    program = cl.clCreateProgramWithSource(context, 1, &source, NULL, &error);
    check_raw(error, "clCreateProgramWithSource");
    MUST_RAW(cl.clBuildProgram(program, 1, &id, "", NULL, NULL));
    kernel = cl.clCreateKernel(program, "copy", &error);
    check_raw(error, "clCreateKernel");
}

static void stop(void)
{
    MUST_RAW(cl.clReleaseKernel(kernel));
    MUST_RAW(cl.clReleaseProgram(program));
    nvml_close();
}

static void *stream_of(xfer_queue *queue)
{
    cl_command_queue stream = NULL;
    MUST(xfer_opencl_queue(queue, &stream));
    return stream;
}

static void launch(void *stream, xfer_lease dst, xfer_lease src, size_t bytes)
{
    const cl_ulong to = dst.offset, from = src.offset, count = bytes;
    const size_t local = RAW_GROUP_THREADS, global = RAW_GROUPS * local;
    doing("waiting for the kernel object");
    pthread_mutex_lock(&arguments_lock);
    MUST_RAW(cl.clSetKernelArg(kernel, 0, sizeof dst.handle, &dst.handle));
    MUST_RAW(cl.clSetKernelArg(kernel, 1, sizeof to, &to));
    MUST_RAW(cl.clSetKernelArg(kernel, 2, sizeof src.handle, &src.handle));
    MUST_RAW(cl.clSetKernelArg(kernel, 3, sizeof from, &from));
    MUST_RAW(cl.clSetKernelArg(kernel, 4, sizeof count, &count));
    MUST_RAW(cl.clEnqueueNDRangeKernel(stream, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    pthread_mutex_unlock(&arguments_lock);
}

static xfer_lease allocate(size_t bytes)
{
    cl_int error = CL_SUCCESS;
    doing("clCreateBuffer");
    cl_mem mem = cl.clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    check_raw(error, "clCreateBuffer");
    return (xfer_lease){.handle = mem};
}

static void release(xfer_lease memory)
{
    MUST_RAW(cl.clReleaseMemObject(memory.handle));
}

static void round_trip(void *to, xfer_lease second, xfer_lease first, const void *from,
                       size_t bytes)
{
    cl_command_queue own = fixture.app->own_stream();
    MUST_RAW(cl.clEnqueueWriteBuffer(own, first.handle, chance(2), 0, bytes, from, 0, NULL, NULL));
    launch(own, second, first, bytes);
    MUST_RAW(cl.clEnqueueReadBuffer(own, second.handle, chance(2), 0, bytes, to, 0, NULL, NULL));
    MUST_RAW(cl.clFinish(own));
}

static size_t device_bytes_in_use(void)
{
    unsigned char uuid[NVML_UUID_BYTES];
    if (cl.clGetDeviceInfo(id, CL_DEVICE_UUID_KHR, sizeof uuid, uuid, NULL) != CL_SUCCESS)
        return 0;
    double used = nvml_used_bytes(uuid);
    return used > 0 ? (size_t)used : 0;
}

const raw_driver raw_opencl = {
    start, stop, stream_of, launch, allocate, release, round_trip, device_bytes_in_use,
};
