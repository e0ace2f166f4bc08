#include "core/device/native.h"

#include "core/device/discovery.h"
#include "core/device/reset.h"
#include "core/device/wrapped.h"
#include "core/memory/buffer.h"
#include "core/queue/fence.h"

#include <string.h>

static void put(void *out, void *value)
{
    memcpy(out, &value, sizeof value);
}

static xfer_status begin(void *out)
{
    if (!out)
        return XF_NULL(out);
    put(out, NULL);
    return xf_check_process();
}

static xfer_status check_backend(xfer_backend backend, const xfer_device *device)
{
    if (device->caps.info.backend != backend)
        return XF_FAIL(XFER_ERROR_INVALID, "the handle belongs to %s, which is no %s device",
                       device->caps.info.name, xf_backends[backend].name);
    return xf_device_check(device);
}

xfer_status xf_native_of_device(xfer_backend backend, xfer_device *device, xf_native which,
                                void *out)
{
    XF_TRY(begin(out));
    XF_TRY(xf_device_use(device, &device));
    xfer_status status = check_backend(backend, device);
    if (status == XFER_OK)
        put(out, device->ops->native(device->context, which));
    xf_device_unref(device);
    return status;
}

xfer_status xf_native_of_queue(xfer_backend backend, xfer_queue *queue, void *out)
{
    XF_TRY(begin(out));
    if (!queue)
        return XF_NULL(queue);
    XF_TRY(check_backend(backend, queue->device));
    atomic_store(&queue->exposed, true);
    put(out, queue->stream);
    return XFER_OK;
}

xfer_status xf_native_of_buffer(xfer_backend backend, xfer_buffer *buffer, void *out)
{
    XF_TRY(begin(out));
    if (!buffer)
        return XF_NULL(buffer);
    XF_TRY(check_backend(backend, buffer->device));
    if (buffer->kind == XFER_AUTO)
        return XF_FAIL(XFER_ERROR_INVALID, XF_NO_LASTING_POINTER);
    if (!buffer->bytes)
        return XFER_OK;
    if (!xf_buffer_serves_kernels(buffer))
        return XF_FAIL(
            XFER_ERROR_INVALID,
            "kernels on %s cannot address a %s buffer: use XFER_DEVICE or XFER_ZERO_COPY",
            buffer->device->caps.info.name, xfer_kind_name(buffer->kind));
    xf_address address;
    XF_TRY(xf_buffer_device_address(buffer, &address));
    XF_TRY(xf_buffer_expose(buffer));
    put(out, address.window ? address.window : (void *)address.offset);
    return XFER_OK;
}

xfer_status xf_native_of_fence(xfer_backend backend, xfer_fence *fence, void *out)
{
    XF_TRY(begin(out));
    if (!fence)
        return XF_NULL(fence);
    XF_TRY(check_backend(backend, fence->device));
    put(out, fence->event);
    return XFER_OK;
}

/* Loads the driver, or tells why there is none. */
static xfer_status begin_wrapping(xfer_backend backend, void *out)
{
    xfer_device *first = NULL;
    XF_TRY(begin(out));
    return xf_discover((xf_choice){(int)backend, 0}, &first);
}

xfer_status xf_wrap_context(xfer_backend backend, void *context, void *native_device,
                            xfer_device **out)
{
    XF_TRY(begin_wrapping(backend, out));
    return context ? xf_device_wrap(backend, context, native_device, true, out) : XF_NULL(context);
}

xfer_status xf_wrap_stream(xfer_backend backend, void *stream, xfer_queue **out)
{
    xf_stream_facts facts;
    xfer_device *device = NULL;
    XF_TRY(begin_wrapping(backend, out));
    XF_TRY(xf_backends[backend].ops->stream_identify(stream, &facts));
    XF_TRY(facts.context ? xf_device_wrap(backend, facts.context, facts.device, false, &device)
                         : xf_device_use_default(backend, &device));
    xfer_status status = xf_queue_wrap(device, &facts, out);
    xf_device_unref(device);
    return status;
}

xfer_status xf_wrap_event(xfer_backend backend, xfer_device *device, void *event, xfer_fence **out)
{
    XF_TRY(begin(out));
    if (!event)
        return XF_NULL(event);
    XF_TRY(device ? xf_device_use(device, &device) : xf_device_use_default(backend, &device));
    xfer_status status = check_backend(backend, device);
    if (status == XFER_OK)
        status = xf_fence_wrap(device, event, out);
    xf_device_unref(device);
    return status;
}
