/* OpenCL: the launch, and the two variants that do without libxfer. */
#include "opencl_support.h"
#include "variant.h"

/* OpenCL has no pitched allocation, so PITCHED pads its rows as cudaMalloc3D does. */
enum { PITCH_ALIGNMENT = 512 };

static const size_t corner[3] = {0, 0, 0};
static opencl_kernel built;

static bool build_kernel(xfer_device *device, const xfer_device_info *info)
{
    (void)info;
    return opencl_kernel_build(&built, device, "step_volume");
}

static void release_kernel(void)
{
    opencl_kernel_release(&built);
}

static bool set_argument(cl_uint *index, size_t bytes, const void *value)
{
    return cl_ok(clSetKernelArg(built.kernel, (*index)++, bytes, value), "clSetKernelArg");
}

static bool launch(const variant *v)
{
    cl_uint index = 0;
    for (int i = 0; i < ARRAYS; i++) {
        cl_mem array = v->arrays[i];
        cl_uint pitch = kernel_pitch(v, i);
        if (!set_argument(&index, sizeof(cl_mem), &array) ||
            !set_argument(&index, sizeof pitch, &pitch))
            return false;
    }
    size_t tiles = tiles_a_side(v);
    size_t items[3] = {tiles * TILE, tiles * TILE, tiles}, group[3] = {TILE, TILE, 1};
    return set_argument(&index, sizeof v->size, &v->size) &&
           cl_ok(
               clEnqueueNDRangeKernel(v->queue, built.kernel, 3, NULL, items, group, 0, NULL, NULL),
               "launching step_volume");
}

static bool native_queue(xfer_queue *queue, void **out)
{
    cl_command_queue native = NULL;
    bool ok = xfer_ok(xfer_opencl_queue(queue, &native));
    *out = native;
    return ok;
}

static bool native_array(xfer_buffer *buffer, void **out)
{
    cl_mem native = NULL;
    bool ok = xfer_ok(xfer_opencl_mem(buffer, &native));
    *out = native;
    return ok;
}

static bool open_arrays(variant *v)
{
    cl_int error;
    v->queue = clCreateCommandQueue(built.context, built.device, 0, &error);
    if (!cl_ok(error, "clCreateCommandQueue"))
        return false;
    size_t alignment = v->kind == PITCHED ? PITCH_ALIGNMENT : 1;
    for (int i = 0; i < ARRAYS && error == CL_SUCCESS; i++) {
        v->pitch[i] = (row_bytes(v, i) + alignment - 1) / alignment * alignment;
        v->arrays[i] =
            clCreateBuffer(built.context, CL_MEM_READ_WRITE, array_bytes(v, i), NULL, &error);
    }
    return cl_ok(error, "clCreateBuffer");
}

static void close_arrays(variant *v)
{
    if (!v->queue)
        return;
    /* After a failure, transfers may still hold host memory that is about to be freed. */
    clFinish(v->queue);
    clReleaseCommandQueue(v->queue);
    for (int i = 0; i < ARRAYS; i++)
        if (v->arrays[i])
            clReleaseMemObject(v->arrays[i]);
}

static bool upload(const variant *v, int array, const void *packed)
{
    size_t extent[3] = {row_bytes(v, array), v->size, v->size}, pitch = v->pitch[array];
    return cl_ok(clEnqueueWriteBufferRect(v->queue, v->arrays[array], CL_FALSE, corner, corner,
                                          extent, pitch, pitch * v->size, 0, 0, packed, 0, NULL,
                                          NULL),
                 "clEnqueueWriteBufferRect");
}

static bool copy_a2_to_a1(const variant *v)
{
    if (v->kind == LINEAR)
        return cl_ok(clEnqueueCopyBuffer(v->queue, v->arrays[A2], v->arrays[A1], 0, 0,
                                         array_bytes(v, A1), 0, NULL, NULL),
                     "clEnqueueCopyBuffer");
    size_t extent[3] = {row_bytes(v, A1), v->size, v->size};
    return cl_ok(clEnqueueCopyBufferRect(v->queue, v->arrays[A2], v->arrays[A1], corner, corner,
                                         extent, v->pitch[A2], v->pitch[A2] * v->size, v->pitch[A1],
                                         v->pitch[A1] * v->size, 0, NULL, NULL),
                 "clEnqueueCopyBufferRect");
}

static bool read_a1(const variant *v, const region *regions, size_t count)
{
    cl_int error = CL_SUCCESS;
    for (const region *r = regions; r < regions + count && error == CL_SUCCESS; r++) {
        size_t origin[3] = {r->origin.x * sizeof(short), r->origin.y, r->origin.z};
        size_t extent[3] = {r->extent.x * sizeof(short), r->extent.y, r->extent.z};
        error = clEnqueueReadBufferRect(v->queue, v->arrays[A1], CL_FALSE, origin, corner, extent,
                                        v->pitch[A1], v->pitch[A1] * v->size, 0, 0, r->cells, 0,
                                        NULL, NULL);
    }
    return cl_ok(error, "clEnqueueReadBufferRect");
}

static bool finish_queue(const variant *v)
{
    return cl_ok(clFinish(v->queue), "clFinish");
}

const backend opencl_backend = {
    .open = build_kernel,
    .close = release_kernel,
    .launch = launch,
    .native_queue = native_queue,
    .native_array = native_array,
    .driver = {open_arrays, close_arrays, upload, copy_a2_to_a1, read_a1, finish_queue},
    .description = {[LINEAR] = "clEnqueueCopyBuffer; clEnqueueReadBufferRect to read back",
                    [PITCHED] = "rows aligned to 512 bytes, clEnqueueCopy/ReadBufferRect"},
};
