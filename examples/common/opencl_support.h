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

/* Prints the compiler's log if the build fails. */
bool opencl_kernel_build(opencl_kernel *out, xfer_device *device, const char *entry);

/* Does nothing to a zeroed kernel, or to one whose build failed. */
void opencl_kernel_release(opencl_kernel *k);

#endif
