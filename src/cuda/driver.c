#include "cuda/driver.h"

const char *xf_cuda_resolve(void *library, xf_cuda_api *api)
{
    const char *missing = NULL;
    XF_CUDA_REQUIRED(XF_RESOLVE_REQUIRED)
    XF_CUDA_OPTIONAL(XF_RESOLVE)
    return missing;
}
