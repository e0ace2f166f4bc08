/* backend.h on OpenCL 1.2: contexts, queues, events and copies. The other files have the rest. */
#include "opencl/internal.h"

#include <stdlib.h>

xfer_status xf_opencl_queue_create(xf_context *context, cl_command_queue_properties properties,
                                   cl_command_queue *out)
{
    cl_int result = CL_SUCCESS;
    *out = xf_cl.clCreateCommandQueue(context->handle, context->device.id, properties, &result);
    return xf_opencl_check(result, "clCreateCommandQueue");
}

static void close_device(xf_context *context)
{
    xf_opencl_kernels_unload(context);
    if (context->memory_queue)
        xf_cl.clReleaseCommandQueue(context->memory_queue);
    if (context->queue)
        xf_cl.clReleaseCommandQueue(context->queue);
    if (context->handle)
        xf_cl.clReleaseContext(context->handle);
    free(context);
}

static xfer_status take_context(xf_context *context, cl_context wrapped)
{
    if (wrapped) {
        XF_TRY(XF_CL(clRetainContext, wrapped));
        context->handle = wrapped;
        return XFER_OK;
    }
    cl_int result = CL_SUCCESS;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)context->device.platform, 0};
    context->handle =
        xf_cl.clCreateContext(properties, 1, &context->device.id, NULL, NULL, &result);
    return xf_opencl_check(result, "clCreateContext");
}

static xfer_status start(xf_context *context, cl_context wrapped)
{
    XF_TRY(take_context(context, wrapped));
    XF_TRY(xf_opencl_queue_create(context, 0, &context->queue));
    return xf_opencl_queue_create(context, 0, &context->memory_queue);
}

static xfer_status open_device(xf_origin origin, xf_context **out, xf_stream **default_stream)
{
    xf_context *context = calloc(1, sizeof *context);
    if (!context)
        return XF_NO_MEMORY();
    context->device = xf_opencl_target_at(origin.ordinal);
    xfer_status status = start(context, origin.context);
    if (status != XFER_OK) {
        close_device(context);
        return status;
    }
    *out = context;
    *default_stream = (xf_stream *)context->queue;
    return XFER_OK;
}

static void *native(xf_context *context, xf_native which)
{
    return which == XF_NATIVE_CONTEXT ? (void *)context->handle : (void *)context->device.id;
}

static xfer_status stream_create(xf_context *context, bool independent, xf_stream **out)
{
    (void)independent; /* OpenCL queues never order with each other. */
    cl_command_queue queue = NULL;
    XF_TRY(xf_opencl_queue_create(context, 0, &queue));
    *out = (xf_stream *)queue;
    return XFER_OK;
}

static void stream_destroy(xf_context *context, xf_stream *stream)
{
    (void)context;
    xf_cl.clReleaseCommandQueue((cl_command_queue)stream);
}

static xfer_status stream_wait(xf_context *context, xf_stream *stream)
{
    (void)context;
    return XF_CL(clFinish, (cl_command_queue)stream);
}

static xfer_status stream_after(xf_context *context, xf_stream *stream, xf_event *event)
{
    (void)context;
    cl_event handle = (cl_event)event;
    XF_TRY(XF_CL(clEnqueueBarrierWithWaitList, (cl_command_queue)stream, 1, &handle, NULL));
    return XF_CL(clFlush, (cl_command_queue)stream);
}

static void event_destroy(xf_context *context, xf_event *event)
{
    (void)context;
    xf_cl.clReleaseEvent((cl_event)event);
}

/* Flushes, then swaps the command's event for the caller's old one. */
static xfer_status hand_over(cl_command_queue queue, cl_event made, xf_event **event)
{
    xfer_status status = XF_CL(clFlush, queue);
    cl_event unused = made;
    if (status == XFER_OK) {
        unused = (cl_event)*event;
        *event = (xf_event *)made;
    }
    if (unused)
        xf_cl.clReleaseEvent(unused);
    return status;
}

static xfer_status event_record(xf_context *context, xf_stream *stream, xf_event **event)
{
    (void)context;
    cl_event made = NULL;
    XF_TRY(XF_CL(clEnqueueMarkerWithWaitList, (cl_command_queue)stream, 0, NULL, &made));
    return hand_over((cl_command_queue)stream, made, event);
}

static xfer_status event_wait(xf_context *context, xf_event *event)
{
    (void)context;
    cl_event handle = (cl_event)event;
    return XF_CL(clWaitForEvents, 1, &handle);
}

static xfer_status event_poll(xf_context *context, xf_event *event, bool *done)
{
    cl_int state = CL_QUEUED;
    *done = false;
    XF_TRY(XF_CL(clGetEventInfo, (cl_event)event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                 &state, NULL));
    if (state > CL_COMPLETE)
        return XFER_OK;
    XF_TRY(xf_opencl_check(state, "a queued command"));
    XF_TRY(event_wait(context, event)); /* Seeing the status does not make the data visible. */
    *done = true;
    return XFER_OK;
}

xfer_status xf_opencl_submit(cl_command_queue queue, const xf_transfer *t, bool blocked,
                             xf_urgency urgency)
{
    if (urgency == XF_LAZY || (blocked && t->direction == XF_DOWNLOAD))
        return XFER_OK;
    return urgency == XF_WAIT ? XF_CL(clFinish, queue) : XF_CL(clFlush, queue);
}

static xfer_status enqueue_copy(cl_command_queue queue, const xf_transfer *t, xf_urgency urgency,
                                xf_event **done)
{
    cl_event made = NULL;
    cl_event *event = done ? &made : NULL;
    bool blocks = xf_opencl_blocks(t, t->bytes, urgency);
    if (t->direction == XF_DOWNLOAD)
        XF_TRY(XF_CL(clEnqueueReadBuffer, queue, t->src.window, blocks, t->src.offset, t->bytes,
                     t->host, 0, NULL, event));
    else if (t->direction == XF_UPLOAD)
        XF_TRY(XF_CL(clEnqueueWriteBuffer, queue, t->dst.window, blocks, t->dst.offset, t->bytes,
                     t->host, 0, NULL, event));
    else
        XF_TRY(XF_CL(clEnqueueCopyBuffer, queue, t->src.window, t->dst.window, t->src.offset,
                     t->dst.offset, t->bytes, 0, NULL, event));
    return done ? hand_over(queue, made, done) : xf_opencl_submit(queue, t, blocks, urgency);
}

static xfer_status barrier_if(bool wanted, xf_stream *stream)
{
    return wanted ? XF_CL(clEnqueueBarrierWithWaitList, (cl_command_queue)stream, 0, NULL, NULL)
                  : XFER_OK;
}

static xfer_status open_order(xf_context *context, xf_stream *stream, bool *unordered)
{
    if (atomic_load_explicit(&context->met_unordered, memory_order_relaxed))
        XF_TRY(xf_opencl_is_unordered(stream, unordered));
    return barrier_if(*unordered, stream);
}

/* The body of a function that enqueues `commands`. On an out-of-order queue, they go between two
 * barriers. Markers need none: they wait for everything before them. */
#define RETURN_IN_ORDER(commands)                                                                  \
    bool unordered = false;                                                                        \
    XF_TRY(open_order(context, stream, &unordered));                                               \
    XF_TRY(commands);                                                                              \
    return barrier_if(unordered, stream)

static xfer_status copy(xf_context *context, xf_stream *stream, const xf_transfer *t,
                        xf_urgency urgency, xf_event **done)
{
    RETURN_IN_ORDER(enqueue_copy((cl_command_queue)stream, t, urgency, done));
}

static xfer_status copy_rect(xf_context *context, xf_stream *stream, const xf_transfer *t,
                             const xf_rect *rect, xf_urgency urgency)
{
    RETURN_IN_ORDER(xf_opencl_copy_rect(context, stream, t, rect, urgency));
}

static xfer_status launch(xf_context *context, xf_stream *stream, const xf_kernel_call *call)
{
    RETURN_IN_ORDER(xf_opencl_launch(context, stream, call));
}

static xfer_status fill(xf_context *context, xf_stream *stream, xf_address dst, size_t bytes,
                        const void *pattern, size_t pattern_bytes)
{
    RETURN_IN_ORDER(xf_opencl_fill(context, stream, dst, bytes, pattern, pattern_bytes));
}

const xf_backend xf_opencl_backend = {
    .probe = xf_opencl_probe,
    .context_identify = xf_opencl_context_identify,
    .stream_identify = xf_opencl_stream_identify,
    .stream_retain = xf_opencl_stream_retain,
    .event_retain = xf_opencl_event_retain,
    .open = open_device,
    .close = close_device,
    .native = native,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_wait = stream_wait,
    .stream_after = stream_after,
    .event_record = event_record,
    .event_poll = event_poll,
    .event_wait = event_wait,
    .event_destroy = event_destroy,
    .memory_create = xf_opencl_memory_create,
    .memory_destroy = xf_opencl_memory_destroy,
    .window_create = xf_opencl_window_create,
    .window_destroy = xf_opencl_window_destroy,
    .map = xf_opencl_map,
    .unmap = xf_opencl_unmap,
    .copy = copy,
    .copy_rect = copy_rect,
    .kernels_load = xf_opencl_kernels_load,
    .launch = launch,
    .fill = fill,
    .foreign = &xf_opencl_foreign,
    .timing = &xf_opencl_timing,
};
