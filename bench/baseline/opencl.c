#include "baseline/baseline.h"
#include "baseline/loader.h"
#include "baseline/nvml.h"
#include "opencl/driver.h"

#include <math.h>
#include <string.h>
#include <xfer/opencl.h>

#define DEVICE_UUID 0x106A /* CL_DEVICE_UUID_KHR, which older headers lack. */

static const char spin_source[] = "kernel void spin(global uint *out, uint rounds)\n"
                                  "{\n"
                                  "    uint value = rounds;\n"
                                  "    for (uint i = 0; i < rounds; i++)\n"
                                  "        value = value * 1664525u + (value >> 7);\n"
                                  "    *out = value;\n"
                                  "}\n";

extern const unsigned char bench_workloads_source[];

static xf_opencl_api cl;
static struct opencl_state {
    cl_context context;
    cl_device_id device;
    cl_command_queue queues[RAW_STREAMS], xfer_queue;
    cl_kernel spin, workloads[BENCH_WORKLOADS];
} state;
static _Thread_local cl_command_queue own_queue;

static bool check(cl_int error, const char *call)
{
    if (error != CL_SUCCESS)
        problem_set(BENCH_FAILED, "%s: OpenCL error %d", call, error);
    return error == CL_SUCCESS;
}

#define CALL(api, name, ...) check((api).name(__VA_ARGS__), #name)

static bool load(void)
{
    void *library = load_driver(XF_OPENCL_LIBRARY);
    return library && none_missing(xf_opencl_resolve(library, &cl), BENCH_FAILED);
}

static void opencl_use_stream(unsigned number)
{
    cl_int error = CL_SUCCESS;
    if (!state.queues[number])
        state.queues[number] = cl.clCreateCommandQueue(state.context, state.device, 0, &error);
    check(error, "clCreateCommandQueue");
    own_queue = state.queues[number];
}

static bool create_queue(void)
{
    opencl_use_stream(0);
    return own_queue != NULL;
}

static bool opencl_open(xfer_device *device, xfer_queue *queue)
{
    return load() && succeeded(xfer_opencl_context(device, &state.context)) &&
           succeeded(xfer_opencl_device(device, &state.device)) &&
           succeeded(xfer_opencl_queue(queue, &state.xfer_queue)) && create_queue();
}

/* The first device of that model. */
static bool find_device(const char *model)
{
    enum { MOST = 16 };
    cl_platform_id platforms[MOST];
    cl_uint platform_count = 0;
    CALL(cl, clGetPlatformIDs, MOST, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
        cl_device_id ids[MOST];
        cl_uint count = 0;
        cl.clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, ids, &count);
        for (cl_uint d = 0; d < count && d < MOST; d++) {
            char name[256] = "";
            state.device = ids[d];
            cl.clGetDeviceInfo(state.device, CL_DEVICE_NAME, sizeof name, name, NULL);
            if (strncmp(name, model, strlen(model)) == 0)
                return true;
        }
    }
    problem_set(BENCH_FAILED, "OpenCL lists no %s", model);
    return false;
}

static bool opencl_start_alone(const xfer_device_info *info)
{
    if (!load() || !find_device(info->model))
        return false;
    cl_int error;
    state.context = cl.clCreateContext(NULL, 1, &state.device, NULL, NULL, &error);
    return check(error, "clCreateContext") && create_queue();
}

static void opencl_wait(void)
{
    CALL(cl, clFinish, own_queue);
}

static void opencl_flush(void)
{
    CALL(cl, clFlush, own_queue);
}

static void opencl_close(void)
{
    if (state.spin)
        CALL(cl, clReleaseKernel, state.spin);
    for (size_t i = 0; i < BENCH_WORKLOADS && state.workloads[i]; i++)
        CALL(cl, clReleaseKernel, state.workloads[i]);
    for (size_t i = 0; i < RAW_STREAMS; i++) {
        if (state.queues[i]) {
            CALL(cl, clFinish, state.queues[i]);
            CALL(cl, clReleaseCommandQueue, state.queues[i]);
        }
    }
    own_queue = NULL;
    nvml_close();
    state = (struct opencl_state){0};
}

/* Creating a buffer is lazy: its storage comes with the first map or use. Host memory stays
 * mapped, since reads and writes through such a pointer are the driver's fastest. */
static bool opencl_alloc(xfer_kind kind, size_t bytes, raw_memory *out)
{
    cl_int error;
    cl_mem_flags flags = kind == XFER_DEVICE ? CL_MEM_READ_WRITE : CL_MEM_ALLOC_HOST_PTR;
    cl_mem buffer = cl.clCreateBuffer(state.context, flags, bytes, NULL, &error);
    if (!check(error, "clCreateBuffer"))
        return false;

    void *host = NULL;
    bool placed;
    if (kind == XFER_DEVICE) {
        placed = CALL(cl, clEnqueueMigrateMemObjects, own_queue, 1, &buffer,
                      CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL) &&
                 CALL(cl, clFinish, own_queue);
    } else {
        host = cl.clEnqueueMapBuffer(own_queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                                     bytes, 0, NULL, NULL, &error);
        placed = check(error, "clEnqueueMapBuffer");
    }
    if (placed)
        *out = (raw_memory){.kind = kind, .host = host, .handle = buffer};
    else
        cl.clReleaseMemObject(buffer);
    return placed;
}

static void opencl_free(raw_memory memory)
{
    if (memory.host) {
        CALL(cl, clEnqueueUnmapMemObject, own_queue, memory.handle, memory.host, 0, NULL, NULL);
        opencl_flush();
    }
    CALL(cl, clReleaseMemObject, memory.handle);
}

static bool opencl_native(xfer_buffer *buffer, raw_memory *out)
{
    cl_mem handle;
    if (!succeeded(xfer_opencl_mem(buffer, &handle)))
        return false;
    *out = (raw_memory){.kind = XFER_DEVICE, .handle = handle};
    return true;
}

static void enqueue_copy(cl_bool blocking, raw_memory dst, raw_memory src, size_t bytes)
{
    if (src.host)
        CALL(cl, clEnqueueWriteBuffer, own_queue, dst.handle, blocking, dst.offset, bytes,
             raw_host(src), 0, NULL, NULL);
    else if (dst.host)
        CALL(cl, clEnqueueReadBuffer, own_queue, src.handle, blocking, src.offset, bytes,
             raw_host(dst), 0, NULL, NULL);
    else
        CALL(cl, clEnqueueCopyBuffer, own_queue, src.handle, dst.handle, src.offset, dst.offset,
             bytes, 0, NULL, NULL);
}

static void opencl_copy(raw_memory dst, raw_memory src, size_t bytes)
{
    enqueue_copy(CL_TRUE, dst, src, bytes);
    /* A blocking write promises only that its source is free again. */
    if (!dst.host)
        opencl_wait();
}

static void opencl_copy_async(raw_memory dst, raw_memory src, size_t bytes)
{
    enqueue_copy(CL_FALSE, dst, src, bytes);
}

static void opencl_copy_box_async(raw_box dst, raw_box src, xfer_dim3 extent)
{
    const size_t region[] = {extent.x, extent.y, extent.z}, zero[] = {0, 0, 0};
    const size_t to[] = {dst.first.offset, 0, 0}, from[] = {src.first.offset, 0, 0};
    if (src.first.host)
        CALL(cl, clEnqueueWriteBufferRect, own_queue, dst.first.handle, CL_FALSE, to, zero, region,
             dst.row_pitch, dst.slice_pitch, src.row_pitch, src.slice_pitch, raw_host(src.first), 0,
             NULL, NULL);
    else if (dst.first.host)
        CALL(cl, clEnqueueReadBufferRect, own_queue, src.first.handle, CL_FALSE, from, zero, region,
             src.row_pitch, src.slice_pitch, dst.row_pitch, dst.slice_pitch, raw_host(dst.first), 0,
             NULL, NULL);
    else
        CALL(cl, clEnqueueCopyBufferRect, own_queue, src.first.handle, dst.first.handle, from, to,
             region, src.row_pitch, src.slice_pitch, dst.row_pitch, dst.slice_pitch, 0, NULL, NULL);
}

static void opencl_fill_async(raw_memory dst, const void *value, size_t value_bytes, size_t bytes)
{
    CALL(cl, clEnqueueFillBuffer, own_queue, dst.handle, value, value_bytes, dst.offset, bytes, 0,
         NULL, NULL);
}

static double opencl_used_bytes(void)
{
    unsigned char uuid[NVML_UUID_BYTES];
    if (cl.clGetDeviceInfo(state.device, DEVICE_UUID, sizeof uuid, uuid, NULL) != CL_SUCCESS)
        return NAN;
    return nvml_used_bytes(uuid);
}

/* Makes those of the kernels that do not exist yet. */
static bool load_kernels(const char *source, const char *const *names, size_t count,
                         cl_kernel *kernels)
{
    if (kernels[count - 1])
        return true;
    cl_int error;
    cl_program program = cl.clCreateProgramWithSource(state.context, 1, &source, NULL, &error);
    if (!check(error, "clCreateProgramWithSource"))
        return false;
    bool loaded = CALL(cl, clBuildProgram, program, 1, &state.device, "", NULL, NULL);
    for (size_t i = 0; i < count && loaded; i++) {
        if (!kernels[i])
            kernels[i] = cl.clCreateKernel(program, names[i], &error);
        loaded = check(error, "clCreateKernel");
    }
    CALL(cl, clReleaseProgram, program);
    return loaded;
}

static bool opencl_load_spin(void)
{
    return load_kernels(spin_source, (const char *const[]){"spin"}, 1, &state.spin);
}

static bool opencl_load_workloads(void)
{
    return load_kernels((const char *)bench_workloads_source, raw_kernel_names, BENCH_WORKLOADS,
                        state.workloads);
}

static void opencl_launch(const raw_launch *launch)
{
    cl_kernel kernel = state.workloads[launch->kernel];
    const cl_mem buffers[] = {launch->in.handle, launch->out.handle};
    const cl_uint numbers[] = {launch->count, launch->width, launch->seed};
    size_t threads = launch->count;
    for (cl_uint i = 0; i < 2; i++)
        CALL(cl, clSetKernelArg, kernel, i, sizeof(cl_mem), &buffers[i]);
    for (cl_uint i = 0; i < 3; i++)
        CALL(cl, clSetKernelArg, kernel, 2 + i, sizeof numbers[i], &numbers[i]);
    if (problem_none())
        CALL(cl, clEnqueueNDRangeKernel, state.xfer_queue, kernel, 1, NULL, &threads, NULL, 0, NULL,
             NULL);
}

static bool launch_spin(cl_command_queue queue, raw_memory out, uint32_t rounds, cl_event *event)
{
    size_t one = 1;
    return CALL(cl, clSetKernelArg, state.spin, 0, sizeof out.handle, &out.handle) &&
           CALL(cl, clSetKernelArg, state.spin, 1, sizeof rounds, &rounds) &&
           CALL(cl, clEnqueueNDRangeKernel, queue, state.spin, 1, NULL, &one, NULL, 0, NULL, event);
}

static void opencl_spin(bool on_xfer_queue, raw_memory out, uint32_t rounds)
{
    cl_command_queue queue = on_xfer_queue ? state.xfer_queue : own_queue;
    if (launch_spin(queue, out, rounds, NULL))
        CALL(cl, clFlush, queue);
}

/* The time is that of the kernel's own event, which leaves out the latency of its launch. */
static void opencl_spin_on(xfer_queue *queue, raw_memory out, uint32_t rounds, double *seconds)
{
    cl_command_queue native;
    cl_event event;
    if (!succeeded(xfer_opencl_queue(queue, &native)) ||
        !launch_spin(native, out, rounds, seconds ? &event : NULL) || !seconds)
        return;
    cl_ulong start, end;
    if (CALL(cl, clWaitForEvents, 1, &event) &&
        CALL(cl, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof start, &start,
             NULL) &&
        CALL(cl, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL))
        *seconds = 1e-9 * (double)(end - start);
    CALL(cl, clReleaseEvent, event);
}

static bool opencl_wrap_queue(xfer_queue **out)
{
    return succeeded(xfer_opencl_wrap_queue(own_queue, out));
}

const baseline baseline_opencl = {
    .open = opencl_open,
    .close = opencl_close,
    .alloc = opencl_alloc,
    .free = opencl_free,
    .native = opencl_native,
    .copy = opencl_copy,
    .copy_async = opencl_copy_async,
    .fill_async = opencl_fill_async,
    .copy_box_async = opencl_copy_box_async,
    .wait = opencl_wait,
    .use_stream = opencl_use_stream,
    .flush = opencl_flush,
    .used_bytes = opencl_used_bytes,
    .load_spin = opencl_load_spin,
    .spin = opencl_spin,
    .spin_on = opencl_spin_on,
    .start_alone = opencl_start_alone,
    .wrap_queue = opencl_wrap_queue,
    .load_workloads = opencl_load_workloads,
    .launch = opencl_launch,
};
