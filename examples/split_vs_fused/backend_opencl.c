/* OpenCL has no query for registers, spills or occupancy, and no cap. NVIDIA's compiler takes a cap
 * as an option, and writes the first two in its log. */
#include "backend.h"
#include "compiler_log.h"
#include "opencl_support.h"

#include <stdlib.h>
#include <string.h>

#define QUOTED(text) #text
#define CAP_OPTION(cap) " -cl-nv-maxrregcount=" QUOTED(cap)
#define NVIDIA_OPTIONS OPENCL_OPTIONS " -cl-nv-verbose"

static cl_kernel kernels[BUILDS][KERNEL_COUNT];
static char *logs[BUILDS];

static bool takes_nvidia_options(cl_device_id device, bool *out)
{
    size_t bytes = 0;
    cl_int error = clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, NULL, &bytes);
    char *extensions = calloc(bytes + 1, 1);
    if (error == CL_SUCCESS)
        error = extensions ? clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, bytes, extensions, NULL)
                           : CL_OUT_OF_HOST_MEMORY;
    *out = error == CL_SUCCESS && strstr(extensions, "cl_nv_compiler_options");
    free(extensions);
    return cl_ok(error, "clGetDeviceInfo");
}

static bool build_all(cl_context context, cl_device_id device, build how, const char *options)
{
    cl_program program = opencl_program_build(context, device, options);
    if (!program)
        return false;
    logs[how] = opencl_build_log(program, device);
    cl_int error = CL_SUCCESS;
    for (unsigned i = 0; i < KERNEL_COUNT && error == CL_SUCCESS; i++)
        kernels[how][i] = clCreateKernel(program, kernel_name(i), &error);
    clReleaseProgram(program);
    return cl_ok(error, "clCreateKernel");
}

static bool build_kernels(xfer_device *device, const xfer_device_info *info, bool *has_cap)
{
    (void)info;
    cl_context context;
    cl_device_id id;
    if (!xfer_ok(xfer_opencl_context(device, &context)) ||
        !xfer_ok(xfer_opencl_device(device, &id)) || !takes_nvidia_options(id, has_cap))
        return false;
    if (!*has_cap)
        return build_all(context, id, UNCAPPED, OPENCL_OPTIONS);
    return build_all(context, id, UNCAPPED, NVIDIA_OPTIONS) &&
           build_all(context, id, CAPPED, NVIDIA_OPTIONS CAP_OPTION(REGISTER_CAP));
}

static void release_kernels(void)
{
    for (build how = 0; how < BUILDS; how++) {
        for (unsigned i = 0; i < KERNEL_COUNT && kernels[how][i]; i++)
            clReleaseKernel(kernels[how][i]);
        free(logs[how]);
    }
}

static bool describe(build how, unsigned kernel, kernel_facts *out)
{
    *out = read_compiler_log(logs[how] ? logs[how] : "", kernel_name(kernel));
    return true;
}

/* The leases are of whole buffers, so their offsets are 0. */
static bool launch(xfer_queue *queue, build how, unsigned kernel, const xfer_lease args[2],
                   unsigned channels)
{
    cl_kernel chosen = kernels[how][kernel];
    cl_int error = clSetKernelArg(chosen, 2, sizeof channels, &channels);
    for (cl_uint i = 0; i < 2 && error == CL_SUCCESS; i++)
        error = clSetKernelArg(chosen, i, sizeof(cl_mem), &args[i].handle);
    size_t group = GROUP_SIZE, items = groups_over(channels) * group;
    cl_command_queue native;
    return cl_ok(error, "clSetKernelArg") && xfer_ok(xfer_opencl_queue(queue, &native)) &&
           cl_ok(clEnqueueNDRangeKernel(native, chosen, 1, NULL, &items, &group, 0, NULL, NULL),
                 kernel_name(kernel));
}

const backend opencl_backend = {
    .open = build_kernels, .close = release_kernels, .describe = describe, .launch = launch};
