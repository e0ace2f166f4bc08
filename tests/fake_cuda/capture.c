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
    for (unsigned i = 0; i < FAKE_MAX_CONTEXTS; i++)
        FAKE_TRY(
            spoil(&fake_contexts[i], forbids_unsafe_calls, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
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

static CUresult ask(CUstream *stream, CUstreamCaptureStatus *status)
{
    CUresult found = fake_find_any_stream(stream);
    if (found != CUDA_SUCCESS)
        return fake_misuse(found);
    FAKE_TRY(fake_health((*stream)->context));
    if ((*stream)->order == FAKE_LEGACY)
        for (CUstream other = (*stream)->context->streams; other; other = other->next)
            if (blocks_legacy_stream(other))
                return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = (*stream)->capture.status;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    return ask(&hStream, captureStatus);
}

#if !FAKE_CUDA_OLD

CUresult cuStreamGetCaptureInfo_v2(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                   cuuint64_t *id_out, CUgraph *graph_out,
                                   const CUgraphNode **dependencies_out,
                                   size_t *numDependencies_out)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (id_out || dependencies_out || numDependencies_out) /* not modelled */
        return fake_misuse(CUDA_ERROR_NOT_SUPPORTED);
    FAKE_TRY(ask(&hStream, captureStatus_out));
    if (graph_out && *captureStatus_out == CU_STREAM_CAPTURE_STATUS_ACTIVE)
        *graph_out = hStream->capture.graph;
    return CUDA_SUCCESS;
}

#endif

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_find_stream(&hStream));
    if (hStream->order == FAKE_LEGACY)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (fake_is_capturing(hStream))
        return CUDA_ERROR_ILLEGAL_STATE;
    hStream->capture = (fake_capture){CU_STREAM_CAPTURE_STATUS_ACTIVE, mode, pthread_self(),
                                      fake_graph_new(), .origin = true};
    return CUDA_SUCCESS;
}

CUresult fake_capture_wait(CUstream stream, CUevent event)
{
    fake_capture *other = &event->captured_in->capture;
    if (stream->order == FAKE_LEGACY ||
        (fake_is_capturing(stream) && stream->capture.graph != other->graph)) {
        other->status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
        return CUDA_ERROR_STREAM_CAPTURE_MERGE;
    }
    if (!fake_is_capturing(stream))
        stream->capture =
            (fake_capture){other->status, other->mode, other->thread, other->graph, .steps = 1};
    if (stream != event->captured_in && event->captured_steps > other->joined)
        other->joined = event->captured_steps;
    return CUDA_SUCCESS;
}

/* Ends the graph's capture on each of its streams, and tells whether it survived. */
static CUresult end_all(CUgraph graph)
{
    CUresult result = CUDA_SUCCESS;
    for (unsigned i = 0; i < FAKE_MAX_CONTEXTS; i++) {
        for (CUstream stream = fake_contexts[i].streams; stream; stream = stream->next) {
            fake_capture *capture = &stream->capture;
            if (!fake_is_capturing(stream) || capture->graph != graph)
                continue;
            if (capture->status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
                result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
            else if (!capture->origin && capture->joined < capture->steps && result == CUDA_SUCCESS)
                result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
            *capture = (fake_capture){0};
        }
    }
    return result;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_find_stream(&hStream));
    if (!fake_is_capturing(hStream) || !hStream->capture.origin)
        return CUDA_ERROR_ILLEGAL_STATE;
    *phGraph = hStream->capture.graph;
    CUresult result = end_all(*phGraph);
    if (result != CUDA_SUCCESS) {
        fake_graph_release(*phGraph);
        *phGraph = NULL;
    }
    return result;
}
