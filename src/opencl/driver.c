#include "opencl/driver.h"

const char *xf_opencl_resolve(void *library, xf_opencl_api *api)
{
    const char *missing = NULL;
    XF_OPENCL_REQUIRED(XF_RESOLVE_REQUIRED)
    return missing;
}
