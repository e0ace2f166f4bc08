#include "opencl_support.h"

#include <stdlib.h>

/* This file is compiled once for each example, with that example's text. */
static const char kernel_text[] = {
#include "kernel_text.inc"
    0};

static void print_build_log(cl_program program, cl_device_id device)
{
    size_t bytes = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log && clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL) ==
                   CL_SUCCESS)
        fprintf(stderr, "%s\n", log);
    free(log);
}

bool opencl_kernel_build(opencl_kernel *out, xfer_device *device, const char *entry)
{
    *out = (opencl_kernel){0};
    if (!xfer_ok(xfer_opencl_context(device, &out->context)) ||
        !xfer_ok(xfer_opencl_device(device, &out->device)))
        return false;

    cl_int error;
    const char *text = kernel_text;
    cl_program program = clCreateProgramWithSource(out->context, 1, &text, NULL, &error);
    if (!cl_ok(error, "clCreateProgramWithSource"))
        return false;
    error = clBuildProgram(program, 1, &out->device, "-cl-std=CL1.2", NULL, NULL);
    if (error == CL_SUCCESS)
        out->kernel = clCreateKernel(program, entry, &error);
    else
        print_build_log(program, out->device);
    clReleaseProgram(program);
    return error == CL_SUCCESS || FAIL("building %s: OpenCL error %d", entry, error);
}

void opencl_kernel_release(opencl_kernel *k)
{
    if (k->kernel)
        clReleaseKernel(k->kernel);
    *k = (opencl_kernel){0};
}
