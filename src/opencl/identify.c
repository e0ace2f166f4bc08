/* What the application's own contexts, queues and events are, and keeping them alive. */
#include "opencl/internal.h"

#include <stdlib.h>

xfer_status xf_opencl_check_handle(cl_int result, const char *call)
{
    xfer_status status = xf_opencl_check(result, call);
    /* The specification numbers its CL_INVALID_* errors from this one down. */
    return result <= CL_INVALID_VALUE ? XFER_ERROR_INVALID : status;
}

static xfer_status choose_device(const cl_device_id *ids, size_t count, cl_device_id *device)
{
    if (!*device && count != 1)
        return XF_FAIL(XFER_ERROR_INVALID, "the context has %zu devices: name one", count);
    for (size_t i = 0; i < count; i++) {
        if (!*device || ids[i] == *device) {
            *device = ids[i];
            return XFER_OK;
        }
    }
    return XF_FAIL(XFER_ERROR_INVALID, "the device is not one of the context's");
}

xfer_status xf_opencl_context_identify(void *context, void *device, xf_origin *out)
{
    cl_uint count = 0;
    cl_device_id id = device;
    XF_TRY(XF_CL_ASK(clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES, &count));
    cl_device_id *ids = calloc(count, sizeof(cl_device_id));
    xfer_status status = ids ? XF_CL(clGetContextInfo, context, CL_CONTEXT_DEVICES,
                                     count * sizeof(cl_device_id), ids, NULL)
                             : XF_NO_MEMORY();
    if (status == XFER_OK)
        status = choose_device(ids, count, &id);
    free(ids);
    XF_TRY(status);
    *out = (xf_origin){xf_opencl_ordinal_of(id), context};
    if (out->ordinal < 0)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "the device is a sub-device, or one that libxfer does not list");
    return XFER_OK;
}

xfer_status xf_opencl_stream_identify(void *stream, xf_stream_facts *out)
{
    if (!stream)
        return XF_NULL(queue);
    *out = (xf_stream_facts){.stream = stream};
    XF_TRY(XF_CL_ASK(clGetCommandQueueInfo, stream, CL_QUEUE_CONTEXT, &out->context));
    return XF_CL_ASK(clGetCommandQueueInfo, stream, CL_QUEUE_DEVICE, &out->device);
}

xfer_status xf_opencl_is_unordered(xf_stream *stream, bool *out)
{
    cl_command_queue_properties properties = 0;
    XF_TRY(XF_CL_ASK(clGetCommandQueueInfo, (cl_command_queue)stream, CL_QUEUE_PROPERTIES,
                     &properties));
    *out = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    return XFER_OK;
}

xfer_status xf_opencl_stream_retain(xf_context *context, xf_stream *stream)
{
    bool unordered = false;
    XF_TRY(xf_opencl_is_unordered(stream, &unordered));
    if (unordered)
        atomic_store(&context->met_unordered, true);
    return XF_CL(clRetainCommandQueue, (cl_command_queue)stream);
}

xfer_status xf_opencl_event_retain(xf_context *context, xf_event *event)
{
    cl_event handle = (cl_event)event;
    cl_context owner = NULL;
    cl_command_queue queue = NULL; /* A user event has none. */
    cl_int state = CL_QUEUED;
    XF_TRY(XF_CL_ASK(clGetEventInfo, handle, CL_EVENT_CONTEXT, &owner));
    if (owner != context->handle)
        return XF_FAIL(XFER_ERROR_INVALID, "the event is of another context than the device's");
    /* Polls and other queues' waits would not start its command. */
    XF_TRY(XF_CL_ASK(clGetEventInfo, handle, CL_EVENT_COMMAND_EXECUTION_STATUS, &state));
    if (state == CL_QUEUED)
        XF_TRY(XF_CL_ASK(clGetEventInfo, handle, CL_EVENT_COMMAND_QUEUE, &queue));
    if (queue)
        XF_TRY(XF_CL(clFlush, queue));
    return XF_CL(clRetainEvent, handle);
}
