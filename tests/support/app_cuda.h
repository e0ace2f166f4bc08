/* The CUDA driver, for tests that call it themselves. */
#ifndef TEST_APP_CUDA_H
#define TEST_APP_CUDA_H

#include "checks.h"
#include "cuda/driver.h"

/* Later headers name a version that only later drivers have. */
CUresult CUDAAPI cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);

/* What the tests call and libxfer need not. */
/* clang-format off */
#define TEST_CUDA_EXTRAS(X)                                                                        \
    X(cuCtxCreate_v2) X(cuCtxDestroy) X(cuGraphInstantiateWithFlags) X(cuGraphLaunch)              \
    X(cuGraphExecDestroy) X(cuLaunchHostFunc) X(cuMemAllocManaged) X(cuStreamBeginCapture)         \
    X(cuStreamEndCapture) X(cuGraphDestroy)
/* clang-format on */

typedef struct {
    TEST_CUDA_EXTRAS(XF_FIELD)
} cuda_extras;

/* Filled in when the fixture opens a CUDA device. */
extern xf_cuda_api cu;
extern cuda_extras cu_extra;

#define assert_cuda(call) assert_int_equal(call, CUDA_SUCCESS)

/* Makes one call in the fixture's context. Otherwise none is current, as in a program that leaves
 * everything to libxfer. */
#define assert_cuda_in_context(call)                                                               \
    do {                                                                                           \
        cuda_push();                                                                               \
        CUresult in_context = (call);                                                              \
        cuda_pop();                                                                                \
        assert_cuda(in_context);                                                                   \
    } while (0)

void cuda_push(void);
void cuda_pop(void);

/* Lasts until the test ends. */
CUstream cuda_new_stream(unsigned flags);

/* A context on the fixture's GPU that is current on no thread, until the test ends. */
CUcontext cuda_new_context(void);

void cuda_begin_capture(CUstream stream, CUstreamCaptureMode mode);

/* Ends the capture. */
void assert_capture_survived(CUstream stream);

#endif
