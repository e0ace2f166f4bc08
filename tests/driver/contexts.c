/* The context stack, a second context, and where the driver may not be called. */
#include "behaviour.h"

#include <sys/wait.h>
#include <unistd.h>

static CUcontext current(void)
{
    CUcontext context = NULL;
    OK(cuCtxGetCurrent(&context));
    return context;
}

static void some_calls_need_no_context(void)
{
    CUdevice gpu = 0;
    CUdeviceptr address = 0;
    CUcontext context = NULL;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    OK(cuEventRecord(event, blocking));
    OK(cuCtxPopCurrent(NULL));
    FAILS(cuCtxPopCurrent(NULL), INVALID_CONTEXT);
    FAILS(cuCtxGetDevice(&gpu), INVALID_CONTEXT);
    FAILS(cuMemAlloc(&address, 1), INVALID_CONTEXT);
    FAILS(cuStreamSynchronize(CU_STREAM_LEGACY), INVALID_CONTEXT);
    FAILS(cuStreamIsCapturing(CU_STREAM_LEGACY, &status), INVALID_CONTEXT);
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    OK(cuStreamIsCapturing(blocking, &status));
    OK(cuEventSynchronize(event));
    OK(cuStreamGetCtx(blocking, &context));
    EXPECT(context, primary);

    OK(cuDevicePrimaryCtxRetain(&context, 0));
    EXPECT(context, primary);
    EXPECT(current(), NULL);
    OK(cuDevicePrimaryCtxRelease(0));
    OK(cuCtxPushCurrent(primary));
}

static void a_second_context_shares_memory_and_waits_but_not_its_events(void)
{
    CUcontext second = NULL;
    CUstream stream = NULL;
    CUevent theirs = NULL;
    CUdeviceptr address = 0;
    OK(cuCtxCreate_v2(&second, 0, 0));
    EXPECT(current(), second);
    OK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    OK(cuEventCreate(&theirs, CU_EVENT_DISABLE_TIMING));
    OK(cuMemAlloc(&address, KIB));
    FAILS(cuEventRecord(event, stream), INVALID_HANDLE);
    pinned[0] = 7;
    OK(cuMemcpyHtoDAsync(address, pinned, KIB, stream));
    OK(cuEventRecord(theirs, stream));

    OK(cuCtxPushCurrent(primary));
    OK(cuStreamWaitEvent(blocking, theirs, 0));
    OK(cuMemcpyPeerAsync(device, primary, address, second, KIB, blocking));
    EXPECT(byte_at(device), 7);
    OK(cuMemcpyAsync(device + 1, address, 1, stream));
    hold(blocking);
    OK(cuCtxPopCurrent(NULL));

    OK(cuCtxSynchronize());
    EXPECT(is_held(), true);
    release();
    OK(cuCtxDestroy(second));
    EXPECT(current(), primary);
    EXPECT(byte_at(device + 1), 7);
}

static void a_forked_child_has_no_driver(void)
{
    pid_t child = fork();
    if (child == 0) {
        CUdeviceptr address = 0;
        alarm(2);
        _exit((int)cu.cuMemAlloc(&address, 1));
    }
    int status = 0;
    EXPECT(waitpid(child, &status, 0), child);
    EXPECT(WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), CUDA_ERROR_NOT_INITIALIZED);
}

const behaviour context_cases[] = {
    CASE(some_calls_need_no_context),
    CASE(a_second_context_shares_memory_and_waits_but_not_its_events),
    CASE(a_forked_child_has_no_driver),
    {0},
};
