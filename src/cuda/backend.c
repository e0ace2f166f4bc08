/* backend.h on the CUDA driver API, in cudart's primary context or a wrapped one. */
#include "cuda/internal.h"

#include <stdlib.h>
#include <string.h>

xfer_status xf_cuda_retain(xf_context *context)
{
    XF_TRY(xf_cuda_check(xf_cu.cuDevicePrimaryCtxRetain(&context->handle, context->device),
                         "cuDevicePrimaryCtxRetain"));
    context->primary = true;
    context->has_id =
        xf_cu.cuCtxGetId && xf_cu.cuCtxGetId(context->handle, &context->id) == CUDA_SUCCESS;
    return XFER_OK;
}

/* A reset leaves the handle of a primary context, and destroys everything that was made in it. It
 * is then inactive and has no id, until a retain gives it a new one. */
static bool was_reset(const xf_context *context)
{
    unsigned long long id = 0;
    unsigned flags = 0;
    int active = 1;
    if (!context->has_id)
        return false;
    if (xf_cu.cuCtxGetId(context->handle, &id) == CUDA_SUCCESS)
        return id != context->id;
    return xf_cu.cuDevicePrimaryCtxGetState(context->device, &flags, &active) == CUDA_SUCCESS &&
           !active;
}

CUresult xf_cuda_enter(const xf_context *context, xf_cuda_scope *scope)
{
    CUcontext current = NULL;
    *scope = (xf_cuda_scope){.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    xf_cu.cuThreadExchangeStreamCaptureMode(&scope->mode);
    CUresult result =
        was_reset(context) ? CUDA_ERROR_CONTEXT_IS_DESTROYED : xf_cu.cuCtxGetCurrent(&current);
    if (result == CUDA_SUCCESS && current != context->handle) {
        result = xf_cu.cuCtxPushCurrent(context->handle);
        scope->pushed = result == CUDA_SUCCESS;
    }
    return result;
}

void xf_cuda_leave(xf_cuda_scope *scope)
{
    CUcontext popped = NULL;
    if (scope->pushed)
        xf_cu.cuCtxPopCurrent(&popped);
    xf_cu.cuThreadExchangeStreamCaptureMode(&scope->mode);
}

xfer_status xf_cuda_answer(CUresult result, const char *call, bool *done)
{
    *done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? XFER_OK : xf_cuda_check(result, call);
}

static xfer_status open_device(xf_origin origin, xf_context **out, xf_stream **default_stream)
{
    xf_context *context = calloc(1, sizeof *context);
    if (!context)
        return XF_NO_MEMORY();
    *context = (xf_context){.handle = origin.context};
    xfer_status status =
        xf_cuda_check(xf_cu.cuDeviceGet(&context->device, origin.ordinal), "cuDeviceGet");
    if (status == XFER_OK && !origin.context)
        status = xf_cuda_retain(context);
    if (status != XFER_OK) {
        free(context);
        return status;
    }
    *out = context;
    *default_stream = (xf_stream *)CU_STREAM_LEGACY;
    return XFER_OK;
}

static void close_device(xf_context *context)
{
    xf_cuda_kernels_unload(context);
    if (context->primary)
        xf_cu.cuDevicePrimaryCtxRelease(context->device);
    free(context);
}

static void *native(xf_context *context, xf_native which)
{
    return which == XF_NATIVE_CONTEXT ? context->handle : NULL;
}

static xfer_status stream_create(xf_context *context, bool independent, xf_stream **out)
{
    CUstream stream = NULL;
    XF_TRY(XF_CU(context, cuStreamCreate, &stream,
                 independent ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT));
    *out = (xf_stream *)stream;
    return XFER_OK;
}

static void stream_destroy(xf_context *context, xf_stream *stream)
{
    (void)XF_CU_RESULT(context, cuStreamDestroy, (CUstream)stream);
}

static xfer_status stream_wait(xf_context *context, xf_stream *stream)
{
    return XF_CU(context, cuStreamSynchronize, (CUstream)stream);
}

bool xf_cuda_capturing(xf_context *context, xf_stream *stream)
{
    return !was_reset(context) &&
           xf_cuda_raw_capturing(xf_cuda_is_default((CUstream)stream) ? context->handle : NULL,
                                 stream);
}

static xfer_status stream_poll(xf_context *context, xf_stream *stream, bool *idle)
{
    /* Asking the default stream would spoil a capture on any stream that orders with it. */
    *idle = false;
    if ((CUstream)stream == CU_STREAM_LEGACY && xf_cuda_capturing(context, stream))
        return XFER_OK;
    return xf_cuda_answer(XF_CU_RESULT(context, cuStreamQuery, (CUstream)stream), "cuStreamQuery",
                          idle);
}

static xfer_status stream_after(xf_context *context, xf_stream *stream, xf_event *event)
{
    return XF_CU(context, cuStreamWaitEvent, (CUstream)stream, (CUevent)event, 0);
}

static void event_destroy(xf_context *context, xf_event *event)
{
    (void)XF_CU_RESULT(context, cuEventDestroy, (CUevent)event);
}

static xfer_status event_record(xf_context *context, xf_stream *stream, xf_event **event)
{
    CUevent handle = (CUevent)*event;
    if (!handle)
        XF_TRY(XF_CU(context, cuEventCreate, &handle, CU_EVENT_DISABLE_TIMING));
    xfer_status status = XF_CU(context, cuEventRecord, handle, (CUstream)stream);
    if (status == XFER_OK)
        *event = (xf_event *)handle;
    else if (!*event)
        event_destroy(context, (xf_event *)handle);
    return status;
}

static xfer_status event_poll(xf_context *context, xf_event *event, bool *done)
{
    return xf_cuda_answer(XF_CU_RESULT(context, cuEventQuery, (CUevent)event), "cuEventQuery",
                          done);
}

static xfer_status event_wait(xf_context *context, xf_event *event)
{
    return XF_CU(context, cuEventSynchronize, (CUevent)event);
}

static xfer_status pin(xf_context *context, xf_memory *memory)
{
    if (memory->adopted) {
        /* However registration fails, the driver's own pinned memory may still be had. */
        xfer_status status = XF_CU(context, cuMemHostRegister, memory->host, memory->bytes,
                                   CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
        return status == XFER_OK ? XFER_OK : XFER_ERROR_UNSUPPORTED;
    }
    void *host = NULL;
    XF_TRY(XF_CU(context, cuMemHostAlloc, &host, memory->bytes,
                 CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    memory->host = host;
    return XFER_OK;
}

static void memory_destroy(xf_context *context, xf_memory *memory)
{
    if (memory->kind == XFER_DEVICE)
        (void)XF_CU_RESULT(context, cuMemFree, memory->device_address);
    else if (memory->adopted)
        (void)XF_CU_RESULT(context, cuMemHostUnregister, memory->host);
    else
        (void)XF_CU_RESULT(context, cuMemFreeHost, memory->host);
}

static xfer_status memory_create(xf_context *context, xf_memory *memory)
{
    CUdeviceptr address = 0;
    int maps = 0;
    xfer_status status = XFER_OK;
    if (memory->kind == XFER_DEVICE) {
        status = XF_CU(context, cuMemAlloc, &address, memory->bytes);
    } else {
        XF_TRY(pin(context, memory));
        status = XF_CU(context, cuDeviceGetAttribute, &maps,
                       CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, context->device);
        if (status == XFER_OK && maps)
            status = XF_CU(context, cuMemHostGetDevicePointer, &address, memory->host, 0);
        if (status != XFER_OK)
            memory_destroy(context, memory);
    }
    memory->device_address = address;
    return status;
}

xfer_status xf_cuda_copy_status(CUresult result, const char *call)
{
    xfer_status status = xf_cuda_check(result, call);
    return result == CUDA_ERROR_INVALID_VALUE ? XFER_ERROR_INVALID : status;
}

static xfer_status submit_copy(xf_context *context, CUstream stream, const xf_transfer *t)
{
    if (t->direction == XF_ON_DEVICE)
        return XF_CU(context, cuMemcpyDtoDAsync, t->dst.offset, t->src.offset, t->bytes, stream);
    bool up = t->direction == XF_UPLOAD;
    CUresult result =
        up ? XF_CU_RESULT(context, cuMemcpyHtoDAsync, t->dst.offset, t->host, t->bytes, stream)
           : XF_CU_RESULT(context, cuMemcpyDtoHAsync, t->host, t->src.offset, t->bytes, stream);
    return xf_cuda_copy_status(result, up ? "cuMemcpyHtoDAsync" : "cuMemcpyDtoHAsync");
}

static xfer_status copy(xf_context *context, xf_stream *stream, const xf_transfer *transfer,
                        xf_urgency urgency, xf_event **done)
{
    XF_TRY(submit_copy(context, (CUstream)stream, transfer));
    if (urgency == XF_WAIT)
        return stream_wait(context, stream);
    return done ? event_record(context, stream, done) : XFER_OK;
}

#if CUDA_VERSION >= 13000
static xfer_status copy_list(xf_context *context, xf_stream *stream, const xf_transfer *list,
                             size_t count)
{
    if (xf_cuda_is_default((CUstream)stream))
        return XF_FAIL(XFER_ERROR_INVALID, "cuMemcpyBatchAsync takes no default stream");
    CUdeviceptr dst[XF_MAX_LIST];
    CUdeviceptr src[XF_MAX_LIST];
    size_t bytes[XF_MAX_LIST];
    for (size_t i = 0; i < count; i++) {
        bool up = list[i].direction == XF_UPLOAD;
        dst[i] = up ? list[i].dst.offset : (uintptr_t)list[i].host;
        src[i] = up ? (uintptr_t)list[i].host : list[i].src.offset;
        bytes[i] = list[i].bytes;
    }
    CUmemcpyAttributes all = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    size_t first = 0;
    CUresult result = XF_CU_RESULT(context, cuMemcpyBatchAsync, dst, src, bytes, count, &all,
                                   &first, 1, (CUstream)stream);
    return xf_cuda_copy_status(result == CUDA_ERROR_NOT_SUPPORTED ? CUDA_ERROR_INVALID_VALUE
                                                                  : result,
                               "cuMemcpyBatchAsync");
}
#endif

static xfer_status copy_rect(xf_context *context, xf_stream *stream, const xf_transfer *t,
                             const xf_rect *rect, xf_urgency urgency)
{
    CUDA_MEMCPY3D shape = {
        .srcMemoryType = t->direction == XF_UPLOAD ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstMemoryType = t->direction == XF_DOWNLOAD ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = t->host,
        .dstHost = t->host,
        .srcDevice = t->src.offset,
        .dstDevice = t->dst.offset,
        .dstPitch = rect->row_pitch[0],
        .srcPitch = rect->row_pitch[1],
        .dstHeight = rect->slice_pitch[0] / rect->row_pitch[0],
        .srcHeight = rect->slice_pitch[1] / rect->row_pitch[1],
        .WidthInBytes = t->bytes,
        .Height = rect->rows,
        .Depth = rect->slices};
    XF_TRY(xf_cuda_copy_status(XF_CU_RESULT(context, cuMemcpy3DAsync, &shape, (CUstream)stream),
                               "cuMemcpy3DAsync"));
    return urgency == XF_WAIT ? stream_wait(context, stream) : XFER_OK;
}

static xfer_status fill(xf_context *context, xf_stream *stream, xf_address dst, size_t bytes,
                        const void *pattern, size_t pattern_bytes)
{
    union {
        uint8_t byte;
        uint16_t half;
        uint32_t word;
    } value = {0};
    memcpy(&value, pattern, pattern_bytes);
    if (pattern_bytes == sizeof value.word)
        return XF_CU(context, cuMemsetD32Async, dst.offset, value.word, bytes / pattern_bytes,
                     (CUstream)stream);
    if (pattern_bytes == sizeof value.half)
        return XF_CU(context, cuMemsetD16Async, dst.offset, value.half, bytes / pattern_bytes,
                     (CUstream)stream);
    return XF_CU(context, cuMemsetD8Async, dst.offset, value.byte, bytes, (CUstream)stream);
}

static xfer_status flag_wait(xf_context *context, xf_stream *stream, uintptr_t flag, uint32_t value)
{
    return XF_CU(context, cuStreamWaitValue32, (CUstream)stream, flag, value,
                 CU_STREAM_WAIT_VALUE_GEQ);
}

static xfer_status flag_write(xf_context *context, xf_stream *stream, uintptr_t flag,
                              uint32_t value)
{
    return XF_CU(context, cuStreamWriteValue32, (CUstream)stream, flag, value,
                 CU_STREAM_WRITE_VALUE_DEFAULT);
}

const xf_backend xf_cuda_backend = {
    .probe = xf_cuda_probe,
    .current = xf_cuda_current,
    .locate = xf_cuda_locate,
    .context_identify = xf_cuda_context_identify,
    .stream_identify = xf_cuda_stream_identify,
    .open = open_device,
    .close = close_device,
    .native = native,
    .was_reset = was_reset,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_wait = stream_wait,
    .stream_poll = stream_poll,
    .stream_after = stream_after,
    .stream_capturing = xf_cuda_capturing,
    .event_record = event_record,
    .event_poll = event_poll,
    .event_wait = event_wait,
    .event_destroy = event_destroy,
    .memory_create = memory_create,
    .memory_destroy = memory_destroy,
    .copy = copy,
    .copy_rect = copy_rect,
#if CUDA_VERSION >= 13000
    .copy_list = copy_list,
#endif
    .kernels_load = xf_cuda_kernels_load,
    .launch = xf_cuda_launch,
    .fill = fill,
    .flag_wait = flag_wait,
    .flag_write = flag_write,
    .barrier_record = xf_cuda_barrier_record,
    .barrier_poll = xf_cuda_barrier_poll,
    .barrier_destroy = xf_cuda_barrier_destroy,
    .barrier_extend = xf_cuda_barrier_extend,
    .peer_open = xf_cuda_peer_open,
    .peer_copy = xf_cuda_peer_copy,
    .raw_capturing = xf_cuda_raw_capturing,
    .raw_order = xf_cuda_raw_order,
    .raw_copy = xf_cuda_raw_copy,
    .raw_keep = xf_cuda_raw_keep,
    .foreign = &xf_cuda_foreign,
    .timing = &xf_cuda_timing,
};
