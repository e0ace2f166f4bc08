/* The one place that names the backends. */
#include "core/backend.h"

extern const xf_backend xf_cuda_backend, xf_opencl_backend, xf_host_backend;

const xf_backend_entry xf_backends[XF_BACKENDS] = {
    [XFER_BACKEND_CUDA] = {.name = "cuda",
#if XFER_HAVE_CUDA
                           .ops = &xf_cuda_backend,
#endif
                           .numbered = true},
    [XFER_BACKEND_OPENCL] = {.name = "opencl",
#if XFER_HAVE_OPENCL
                             .ops = &xf_opencl_backend,
#endif
                             .numbered = true},
    [XFER_BACKEND_HOST] = {.name = "host", .ops = &xf_host_backend},
};
