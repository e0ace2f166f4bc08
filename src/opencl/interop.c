/* xfer/opencl.h. Built even without the backend, so that the library's exports never vary. */
#include "core/device/native.h"

#include <xfer/opencl.h>

xfer_status xfer_opencl_context(xfer_device *device, struct _cl_context **out)
{
    return XF_PUBLIC(xf_native_of_device(XFER_BACKEND_OPENCL, device, XF_NATIVE_CONTEXT, out));
}

xfer_status xfer_opencl_device(xfer_device *device, struct _cl_device_id **out)
{
    return XF_PUBLIC(xf_native_of_device(XFER_BACKEND_OPENCL, device, XF_NATIVE_DEVICE, out));
}

xfer_status xfer_opencl_queue(xfer_queue *queue, struct _cl_command_queue **out)
{
    return XF_PUBLIC(xf_native_of_queue(XFER_BACKEND_OPENCL, queue, out));
}

xfer_status xfer_opencl_mem(xfer_buffer *buffer, struct _cl_mem **out)
{
    return XF_PUBLIC(xf_native_of_buffer(XFER_BACKEND_OPENCL, buffer, out));
}

xfer_status xfer_opencl_event(xfer_fence *fence, struct _cl_event **out)
{
    return XF_PUBLIC(xf_native_of_fence(XFER_BACKEND_OPENCL, fence, out));
}

xfer_status xfer_opencl_wrap_context(struct _cl_context *context, struct _cl_device_id *id,
                                     xfer_device **out)
{
    return XF_PUBLIC(xf_wrap_context(XFER_BACKEND_OPENCL, context, id, out));
}

xfer_status xfer_opencl_wrap_queue(struct _cl_command_queue *queue, xfer_queue **out)
{
    return XF_PUBLIC(xf_wrap_stream(XFER_BACKEND_OPENCL, queue, out));
}

xfer_status xfer_opencl_wrap_event(xfer_device *device, struct _cl_event *event, xfer_fence **out)
{
    return XF_PUBLIC(xf_wrap_event(XFER_BACKEND_OPENCL, device, event, out));
}
