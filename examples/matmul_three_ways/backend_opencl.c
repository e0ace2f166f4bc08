/* OpenCL. A lease's handle is a cl_mem; the leases are of whole buffers, so their offsets are 0. */
#include "backend.h"
#include "opencl_support.h"

static opencl_kernel built;

static bool build_kernel(xfer_device *device, const xfer_device_info *info)
{
    (void)info;
    return opencl_kernel_build(&built, device, "multiply_tiles");
}

static void release_kernel(void)
{
    opencl_kernel_release(&built);
}

static bool launch(xfer_queue *queue, const xfer_lease matrices[MATRICES], unsigned size)
{
    cl_int error = clSetKernelArg(built.kernel, MATRICES, sizeof size, &size);
    for (cl_uint i = 0; i < MATRICES && error == CL_SUCCESS; i++) {
        cl_mem matrix = matrices[i].handle;
        error = clSetKernelArg(built.kernel, i, sizeof(cl_mem), &matrix);
    }
    size_t side = (size_t)tiles_over(size) * TILE;
    size_t items[2] = {side, side}, group[2] = {TILE, TILE};
    cl_command_queue native;
    return cl_ok(error, "clSetKernelArg") && xfer_ok(xfer_opencl_queue(queue, &native)) &&
           cl_ok(clEnqueueNDRangeKernel(native, built.kernel, 2, NULL, items, group, 0, NULL, NULL),
                 "launching multiply_tiles");
}

const backend opencl_backend = {.open = build_kernel, .close = release_kernel, .launch = launch};
