/* The CUDA driver's entry points, resolved at run time.
 *
 * cuda.h turns most names into versioned symbols (cuMemAlloc_v2). Each name here goes through the
 * same macros for its field, its type and its lookup, so the three always agree. */
#ifndef XF_CUDA_DRIVER_H
#define XF_CUDA_DRIVER_H

#include "core/os/symbol.h"

#include <cuda.h>

#define XF_CUDA_LIBRARY "libcuda.so.1"

#define XF_CUDA_REQUIRED(X)                                                                        \
    X(cuInit)                                                                                      \
    X(cuDriverGetVersion)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetPCIBusId)                                                                         \
    X(cuDeviceCanAccessPeer)                                                                       \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceTotalMem)                                                                            \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuDevicePrimaryCtxGetState)                                                                  \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxGetDevice)                                                                              \
    X(cuCtxPushCurrent)                                                                            \
    X(cuCtxPopCurrent)                                                                             \
    X(cuCtxEnablePeerAccess)                                                                       \
    X(cuCtxSynchronize)                                                                            \
    X(cuThreadExchangeStreamCaptureMode)                                                           \
    X(cuPointerGetAttributes)                                                                      \
    X(cuMemGetInfo)                                                                                \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemFreeHost)                                                                               \
    X(cuMemHostRegister)                                                                           \
    X(cuMemHostUnregister)                                                                         \
    X(cuMemHostGetDevicePointer)                                                                   \
    X(cuMemcpyHtoD)                                                                                \
    X(cuMemcpyDtoH)                                                                                \
    X(cuMemcpyHtoDAsync)                                                                           \
    X(cuMemcpyDtoHAsync)                                                                           \
    X(cuMemcpyDtoDAsync)                                                                           \
    X(cuMemcpyAsync)                                                                               \
    X(cuMemcpyPeerAsync)                                                                           \
    X(cuMemcpy3DAsync)                                                                             \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)                                                                              \
    X(cuModuleGetFunction)                                                                         \
    X(cuLaunchKernel)                                                                              \
    X(cuMemsetD8Async)                                                                             \
    X(cuMemsetD16Async)                                                                            \
    X(cuMemsetD32Async)                                                                            \
    X(cuStreamCreate)                                                                              \
    X(cuStreamDestroy)                                                                             \
    X(cuStreamGetCtx)                                                                              \
    X(cuStreamGetFlags)                                                                            \
    X(cuStreamQuery)                                                                               \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)                                                                           \
    X(cuStreamIsCapturing)                                                                         \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy)                                                                              \
    X(cuEventRecord)                                                                               \
    X(cuEventElapsedTime)                                                                          \
    X(cuEventQuery)                                                                                \
    X(cuEventSynchronize)

/* NULL where the driver is too old. */
#define XF_CUDA_OPTIONAL(X)                                                                        \
    X(cuStreamGetCaptureInfo_v2)                                                                   \
    X(cuUserObjectCreate)                                                                          \
    X(cuUserObjectRelease)                                                                         \
    X(cuGraphRetainUserObject)                                                                     \
    X(cuStreamWaitValue32)                                                                         \
    X(cuStreamWriteValue32)                                                                        \
    X(cuCtxGetId)                                                                                  \
    X(cuCtxRecordEvent)                                                                            \
    XF_CUDA_13(X)

/* Earlier headers lack the types of its arguments. */
#if CUDA_VERSION >= 13000
#define XF_CUDA_13(X) X(cuMemcpyBatchAsync)
#else
#define XF_CUDA_13(X)
#endif

#if CUDA_VERSION < 12000
CUresult CUDAAPI cuCtxGetId(CUcontext context, unsigned long long *id);
#endif
#if CUDA_VERSION < 12050
CUresult CUDAAPI cuCtxRecordEvent(CUcontext context, CUevent event);
#endif

/* Later headers name versions of these that only later drivers have. */
CUresult CUDAAPI cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status,
                                           cuuint64_t *id, CUgraph *graph,
                                           const CUgraphNode **dependencies, size_t *count);
#undef cuEventElapsedTime
CUresult CUDAAPI cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);

typedef struct {
    XF_CUDA_REQUIRED(XF_FIELD)
    XF_CUDA_OPTIONAL(XF_FIELD)
} xf_cuda_api;

/* Fills the table from a library that dlopen returned. Gives the name of the first required entry
 * point that is missing, or NULL. */
const char *xf_cuda_resolve(void *library, xf_cuda_api *api);

#endif
