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
