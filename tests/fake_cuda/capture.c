/* Stream capture: its state, and the calls that spoil it. */
#include "internal.h"

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static bool blocks_legacy_stream(CUstream stream)
{
    return fake_is_capturing(stream) && stream->order == FAKE_BLOCKING;
}

static bool forbids_unsafe_calls(CUstream stream)
{
    if (!fake_is_capturing(stream) || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (pthread_equal(stream->capture.thread, pthread_self()))
        return stream->capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return stream->capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

static CUresult spoil(CUcontext context, bool (*objects)(CUstream), CUresult error)
{
    CUresult result = CUDA_SUCCESS;
    for (CUstream stream = context->streams; stream; stream = stream->next) {
        if (objects(stream)) {
            stream->capture.status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
            result = error;
        }
    }
    return result;
}

CUresult fake_check_stream_work(CUstream stream)
{
    if (stream->order == FAKE_LEGACY)
        return spoil(stream->context, blocks_legacy_stream, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture.status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return CUDA_SUCCESS;
}

CUresult fake_check_stream_wait(CUstream stream)
{
    if (!fake_is_capturing(stream))
        return fake_check_unsafe_call();
    stream->capture.status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult fake_check_context_wait(CUcontext context)
{
    return spoil(context, fake_is_capturing, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult fake_check_unsafe_call(void)
{
    for (unsigned device = 0; device < fake_config.devices; device++)
        FAKE_TRY(spoil(&fake_contexts[device], forbids_unsafe_calls,
                       CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (*mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

/* A stream that was created knows its context, so this question needs none to be current. */
CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    bool implicit = (uintptr_t)hStream <= (uintptr_t)CU_STREAM_PER_THREAD;
    FAKE_CALL(implicit ? FAKE_NEEDS_CONTEXT : FAKE_NEEDS_INIT);
    if (implicit || hStream->destroyed)
        FAKE_TRY(fake_find_stream(&hStream));
    FAKE_TRY(fake_health(hStream->context));
    if (hStream->order == FAKE_LEGACY)
        for (CUstream other = hStream->context->streams; other; other = other->next)
            if (blocks_legacy_stream(other))
                return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *captureStatus = hStream->capture.status;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_find_stream(&hStream));
    if (hStream->order == FAKE_LEGACY)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (fake_is_capturing(hStream))
        return CUDA_ERROR_ILLEGAL_STATE;
    hStream->capture.status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    hStream->capture.mode = mode;
    hStream->capture.thread = pthread_self();
    hStream->capture.forked = false;
    return CUDA_SUCCESS;
}

/* The result tells whether the capture survived. The graph is a mere token. */
CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_find_stream(&hStream));
    if (!fake_is_capturing(hStream))
        return CUDA_ERROR_ILLEGAL_STATE;
    bool spoiled = hStream->capture.status == CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    hStream->capture.status = CU_STREAM_CAPTURE_STATUS_NONE;
    *phGraph = spoiled ? NULL : (CUgraph)&hStream->capture;
    if (spoiled)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return hStream->capture.forked ? CUDA_ERROR_STREAM_CAPTURE_UNJOINED : CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    return hGraph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
