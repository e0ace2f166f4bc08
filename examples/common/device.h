/* Opening the device, and finding the example's kernel for it. */
#ifndef EXAMPLES_DEVICE_H
#define EXAMPLES_DEVICE_H

#include "backends.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

/* Opens and prints the device that --device named, or with NULL the default one. A named device
 * becomes the default, for xfer_alloc() and the like. Close it even if this fails. */
static inline bool open_device(const char *name, xfer_device **out, xfer_device_info *info)
{
    *out = NULL;
    if (name && setenv("XFER_DEFAULT_DEVICE", name, 1) != 0)
        return FAIL("setenv: %s", strerror(errno));
    if (!xfer_ok(xfer_device_open(name, out)) || !xfer_ok(xfer_device_get_info(*out, info)))
        return false;
    /* This is the first line of output. Line by line, it keeps its order with the errors. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("device: %s (%s)\n", info->name, info->model);
    return true;
}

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
