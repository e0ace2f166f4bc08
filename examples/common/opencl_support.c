#include "opencl_support.h"

#include <stdlib.h>

/* This file is compiled once for each example, with that example's text. */
static const char kernel_text[] = {
#include "kernel_text.inc"
    0};

char *opencl_build_log(cl_program program, cl_device_id device)
{
    size_t bytes = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log)
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    return log;
}

cl_program opencl_program_build(cl_context context, cl_device_id device, const char *options)
{
    cl_int error;
    const char *text = kernel_text;
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, &error);
    if (!cl_ok(error, "clCreateProgramWithSource"))
        return NULL;
    if (cl_ok(clBuildProgram(program, 1, &device, options, NULL, NULL), "building kernel.h"))
        return program;
    char *log = opencl_build_log(program, device);
    if (log)
        fprintf(stderr, "%s\n", log);
    free(log);
    clReleaseProgram(program);
    return NULL;
}

bool opencl_kernel_build(opencl_kernel *out, xfer_device *device, const char *entry)
{
    *out = (opencl_kernel){0};
    if (!xfer_ok(xfer_opencl_context(device, &out->context)) ||
        !xfer_ok(xfer_opencl_device(device, &out->device)))
        return false;
    cl_program program = opencl_program_build(out->context, out->device, OPENCL_OPTIONS);
    if (!program)
        return false;
    cl_int error;
    out->kernel = clCreateKernel(program, entry, &error);
    clReleaseProgram(program);
    return cl_ok(error, entry);
}

void opencl_kernel_release(opencl_kernel *k)
{
    if (k->kernel)
        clReleaseKernel(k->kernel);
    *k = (opencl_kernel){0};
}
