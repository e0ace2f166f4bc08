/* An example's code for each backend. Each example defines the struct, as its kernel needs. */
#ifndef EXAMPLES_BACKENDS_H
#define EXAMPLES_BACKENDS_H

typedef struct backend backend;

#ifdef __cplusplus
extern "C" {
#endif

extern const backend cuda_backend, opencl_backend;

#ifdef __cplusplus
}
#endif

#ifdef WITH_CUDA
#define CUDA_BACKEND &cuda_backend
#else
#define CUDA_BACKEND NULL
#endif
#ifdef WITH_OPENCL
#define OPENCL_BACKEND &opencl_backend
#else
#define OPENCL_BACKEND NULL
#endif

/* A table of the example's backends, by xfer_backend. One that was not built is NULL. */
#define BACKENDS(host)                                                                             \
    {                                                                                              \
        [XFER_BACKEND_CUDA] = CUDA_BACKEND, [XFER_BACKEND_OPENCL] = OPENCL_BACKEND,                \
        [XFER_BACKEND_HOST] = (host)                                                               \
    }

#endif
