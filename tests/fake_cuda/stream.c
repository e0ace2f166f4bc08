/* Streams, events, host functions and stream memory operations. */
#include "internal.h"

static CUevent all_events;

static CUstream stream_of_thread(void)
{
    static _Thread_local CUstream mine[FAKE_MAX_CONTEXTS];
    CUstream *stream = &mine[fake_current() - fake_contexts];
    if (!*stream || (*stream)->destroyed)
        *stream = fake_stream_start(fake_current(), FAKE_BLOCKING);
    return *stream;
}

CUresult fake_find_stream(CUstream *stream)
{
    if (*stream == CU_STREAM_PER_THREAD)
        *stream = stream_of_thread();
    if (!*stream || *stream == CU_STREAM_LEGACY)
        *stream = fake_current()->legacy;
    if ((*stream)->destroyed || (*stream)->context != fake_current())
        return fake_misuse(CUDA_ERROR_INVALID_HANDLE);
    return CUDA_SUCCESS;
}

CUresult fake_find_any_stream(CUstream *stream)
{
    if ((uintptr_t)*stream > (uintptr_t)CU_STREAM_PER_THREAD)
        return (*stream)->destroyed ? fake_misuse(CUDA_ERROR_INVALID_HANDLE) : CUDA_SUCCESS;
    if (!fake_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    return fake_current()->active ? fake_find_stream(stream)
                                  : fake_misuse(CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

CUresult fake_use_stream(CUstream *stream)
{
    FAKE_TRY(fake_find_stream(stream));
    return fake_check_stream_work(*stream);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    if (Flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    *phStream = fake_stream_start(fake_current(), Flags ? FAKE_NON_BLOCKING : FAKE_BLOCKING);
    fake_current()->usage.streams++;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(fake_find_any_stream(&hStream));
    *pctx = hStream->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned int *flags)
{
    FAKE_CALL(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(fake_find_stream(&hStream));
    if (fake_is_capturing(hStream)) /* Even this question spoils a capture. */
        return fake_check_stream_wait(hStream);
    *flags = hStream->order == FAKE_NON_BLOCKING ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(fake_find_stream(&hStream));
    if (hStream->order == FAKE_LEGACY)
        return fake_misuse(CUDA_ERROR_INVALID_HANDLE);
    fake_stream_stop(hStream);
    hStream->context->usage.streams--;
    return fake_health(hStream->context);
}

/* The legacy stream is idle only when the blocking streams are too. */
CUresult cuStreamQuery(CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    FAKE_TRY(fake_check_stream_wait(hStream));
    bool legacy = hStream->order == FAKE_LEGACY;
    for (CUstream stream = hStream->context->streams; stream; stream = stream->next) {
        bool counts = stream == hStream || (legacy && stream->order == FAKE_BLOCKING);
        if (counts && !fake_reached(fake_end_of(stream)))
            return CUDA_ERROR_NOT_READY;
    }
    if (legacy)
        fake_observe(&hStream->context->retired_edge);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    FAKE_TRY(fake_check_stream_wait(hStream));
    if (hStream->order == FAKE_LEGACY)
        fake_mark(hStream);
    return fake_wait(fake_end_of(hStream));
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    fake_submit(hStream, (fake_op){.type = FAKE_OP_HOST_FUNCTION, .function = fn, .dst = userData});
    return CUDA_SUCCESS;
}

static CUresult check_event(CUevent event)
{
    if (!event || event->destroyed || event->resets != event->context->resets)
        return fake_misuse(CUDA_ERROR_INVALID_HANDLE);
    return CUDA_SUCCESS;
}

static CUstream capture_of(CUevent event)
{
    CUstream stream = event->captured_in;
    return stream && fake_is_capturing(stream) ? stream : NULL;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    if (Flags & ~(unsigned)(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
        return CUDA_ERROR_INVALID_VALUE;
    CUevent event = fake_new(sizeof *event);
    event->context = fake_current();
    event->timing = !(Flags & CU_EVENT_DISABLE_TIMING);
    event->resets = event->context->resets;
    event->context->usage.events++;
    event->next = all_events;
    *phEvent = all_events = event;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_event(hEvent));
    hEvent->destroyed = true;
    hEvent->context->usage.events--;
    return fake_health(hEvent->context);
}

static CUresult record(CUevent event, CUstream stream)
{
    FAKE_TRY(check_event(event));
    if (event->context != stream->context)
        return fake_misuse(CUDA_ERROR_INVALID_HANDLE);
    CUstream legacy = stream->context->legacy;
    bool hidden = stream->order == FAKE_BLOCKING && legacy->finished < legacy->submitted;
    uint64_t unseen = hidden ? stream->unseen + 1 : 0;
    bool timed = event->timing && !fake_is_capturing(stream);
    event->point = fake_submit(stream, (fake_op){FAKE_OP_MARK, .timed = timed ? event : NULL});
    if (event->point.stream)
        stream->unseen = unseen;
    event->captured_in = event->point.stream ? NULL : stream;
    event->captured_steps = stream->capture.steps;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    return record(hEvent, hStream);
}

static CUresult check_event_wait(CUevent event)
{
    FAKE_TRY(check_event(event));
    FAKE_TRY(fake_health(event->context));
    if (capture_of(event)) {
        fake_check_stream_wait(event->captured_in);
        return CUDA_ERROR_CAPTURED_EVENT;
    }
    if (event->captured_in)
        return CUDA_ERROR_INVALID_VALUE;
    return fake_check_unsafe_call();
}

CUresult cuEventQuery(CUevent hEvent)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_event_wait(hEvent));
    return fake_reached(hEvent->point) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_event_wait(hEvent));
    return fake_wait(hEvent->point);
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    FAKE_TRY(check_event_wait(hStart));
    FAKE_TRY(check_event_wait(hEnd));
    if (!hStart->timing || !hEnd->timing || !hStart->point.stream || !hEnd->point.stream ||
        hStart->context != hEnd->context)
        return fake_misuse(CUDA_ERROR_INVALID_HANDLE);
    if (!fake_reached(hStart->point) || !fake_reached(hEnd->point))
        return CUDA_ERROR_NOT_READY;
    *pMilliseconds = (float)((double)(int64_t)(hEnd->ns - hStart->ns) / 1e6);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    FAKE_TRY(check_event(hEvent));
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (capture_of(hEvent))
        return fake_capture_wait(hStream, hEvent);
    if (hEvent->captured_in)
        return CUDA_ERROR_INVALID_VALUE;
    if (fake_is_capturing(hStream) && hEvent->point.stream) {
        hStream->capture.status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
        return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
    }
    fake_submit(hStream, (fake_op){.type = FAKE_OP_MARK, .after = hEvent->point});
    return CUDA_SUCCESS;
}

#if !FAKE_CUDA_OLD

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (!hCtx || !hCtx->active)
        return fake_misuse(CUDA_ERROR_INVALID_CONTEXT);
    FAKE_TRY(fake_health(hCtx));
    FAKE_TRY(fake_check_context_wait(hCtx));
    return record(hEvent, hCtx->whole);
}

static CUresult submit_value_op(CUstream stream, CUdeviceptr address, fake_op op)
{
    if (fake_config.no_memops)
        return CUDA_ERROR_NOT_SUPPORTED;
    FAKE_TRY(fake_use_stream(&stream));
    op.dst = fake_device_range(address, sizeof op.value);
    if (!op.dst || address % sizeof op.value || fake_is_managed(address))
        return CUDA_ERROR_INVALID_VALUE;
    fake_submit(stream, op);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value,
                             unsigned int flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    if (flags > CU_STREAM_WAIT_VALUE_NOR) /* The devices cannot flush remote writes. */
        return CUDA_ERROR_NOT_SUPPORTED;
    return submit_value_op(stream, addr,
                           (fake_op){.type = FAKE_OP_WAIT_VALUE, .value = value, .flags = flags});
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value,
                              unsigned int flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    if (flags > CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER)
        return CUDA_ERROR_INVALID_VALUE;
    return submit_value_op(stream, addr, (fake_op){.type = FAKE_OP_WRITE_VALUE, .value = value});
}

#endif
