/* OpenCL: the launch, and the faces without libxfer. */
#include "backend.h"
#include "opencl_support.h"

static opencl_kernel built;

static bool build_kernel(xfer_device *device, const xfer_device_info *info)
{
    (void)info;
    return opencl_kernel_build(&built, device, "step_box");
}

static void release_kernel(void)
{
    opencl_kernel_release(&built);
}

static bool launch(xfer_queue *queue, xfer_buffer *present, xfer_buffer *other,
                   const step_arguments *a)
{
    cl_command_queue native;
    cl_mem fields[2];
    if (!xfer_ok(xfer_opencl_queue(queue, &native)) ||
        !xfer_ok(xfer_opencl_mem(present, &fields[0])) ||
        !xfer_ok(xfer_opencl_mem(other, &fields[1])))
        return false;

    const cl_uint numbers[] = {a->row, a->slice, a->first, a->width, a->height, a->cells};
    cl_int error = CL_SUCCESS;
    for (cl_uint i = 0; i < 2 && error == CL_SUCCESS; i++)
        error = clSetKernelArg(built.kernel, i, sizeof(cl_mem), &fields[i]);
    for (cl_uint i = 0; i < sizeof numbers / sizeof *numbers && error == CL_SUCCESS; i++)
        error = clSetKernelArg(built.kernel, 2 + i, sizeof *numbers, &numbers[i]);

    size_t group = GROUP_THREADS, items = groups_for(a) * group;
    /* Without the flush, the kernel need not start until someone waits for it. */
    return cl_ok(error, "clSetKernelArg") &&
           cl_ok(
               clEnqueueNDRangeKernel(native, built.kernel, 1, NULL, &items, &group, 0, NULL, NULL),
               "launching step_box") &&
           cl_ok(clFlush(native), "clFlush");
}

static bool copy_faces(const driver_copies *c)
{
    cl_command_queue queue;
    cl_mem field;
    if (!xfer_ok(xfer_opencl_queue(c->queue, &queue)) ||
        !xfer_ok(xfer_opencl_mem(c->field, &field)))
        return false;

    size_t row = c->layout->row_pitch, slice = c->layout->slice_pitch, corner[AXES] = {0};
    cl_int error = CL_SUCCESS;
    for (int face = 0; face < FACES && error == CL_SUCCESS; face++) {
        box b = c->boxes[face];
        b.origin[0] *= sizeof(float);
        b.extent[0] *= sizeof(float);
        if (c->upload)
            error = clEnqueueWriteBufferRect(queue, field, CL_FALSE, b.origin, corner, b.extent,
                                             row, slice, 0, 0, c->host[face], 0, NULL, NULL);
        else
            error = clEnqueueReadBufferRect(queue, field, CL_FALSE, b.origin, corner, b.extent, row,
                                            slice, 0, 0, c->host[face], 0, NULL, NULL);
    }
    return cl_ok(clFinish(queue), "clFinish") && cl_ok(error, "copying a face");
}

const backend opencl_backend = {
    .open = build_kernel,
    .close = release_kernel,
    .launch = launch,
    .copy_faces = copy_faces,
    .copy_call = "clEnqueue*BufferRect",
};
