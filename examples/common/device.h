#ifndef EXAMPLES_DEVICE_H
#define EXAMPLES_DEVICE_H

#include "report.h"

/* Says why the program has no kernel for this device, and is false. */
static inline bool refuse_device(const xfer_device_info *info)
{
    static const char *const causes[] = {
        [XFER_BACKEND_CUDA] = "a working nvcc was missing at build time",
        [XFER_BACKEND_OPENCL] = "libOpenCL was missing at build time",
        [XFER_BACKEND_HOST] = "this example runs on CUDA and OpenCL only",
    };
    return FAIL("no kernel for %s, because %s; choose another device with --device or "
                "XFER_DEFAULT_DEVICE",
                info->name, causes[info->backend]);
}

#endif
