/* Builds the example's kernel.h in libxfer's context, so it can take libxfer's cl_mem objects. */
#ifndef EXAMPLES_OPENCL_SUPPORT_H
#define EXAMPLES_OPENCL_SUPPORT_H

#include "report.h"

#include <CL/cl.h>
#include <xfer/opencl.h>

typedef struct {
    cl_context context; /* These two are libxfer's. */
    cl_device_id device;
    cl_kernel kernel;
} opencl_kernel;

static inline bool cl_ok(cl_int error, const char *call)
{
    return error == CL_SUCCESS || FAIL("%s: OpenCL error %d", call, error);
}

#define OPENCL_OPTIONS "-cl-std=CL1.2"

/* If the build fails, prints the compiler's log and gives NULL. */
cl_program opencl_program_build(cl_context context, cl_device_id device, const char *options);

/* Release it with free(). NULL if there is no memory for it. */
char *opencl_build_log(cl_program program, cl_device_id device);

/* For a program of one kernel. */
bool opencl_kernel_build(opencl_kernel *out, xfer_device *device, const char *entry);

/* Does nothing to a zeroed kernel, or to one whose build failed. */
void opencl_kernel_release(opencl_kernel *k);

#endif
