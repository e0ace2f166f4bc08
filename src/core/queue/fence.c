#include "core/queue/queue.h"

#include <stdlib.h>
#include <xfer/queue.h>

struct xfer_fence {
    xfer_queue *queue;
    xf_event *event;
    uint64_t submitted; /* The queue's count, and its hazards, when the fence was made. */
    xf_hazards hazards;
};

static xfer_status create(xfer_queue *queue, xfer_fence **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    XF_TRY(xf_queue_begin(queue));
    xfer_device *device = queue->device;
    xfer_fence *fence = calloc(1, sizeof *fence);
    xfer_status status =
        fence ? device->ops->event_record(device->context, queue->stream, &fence->event)
              : XF_NO_MEMORY();
    if (status == XFER_OK)
        *fence = (xfer_fence){queue, fence->event, atomic_load(&queue->submitted), queue->hazards};
    (void)xf_queue_end(queue, XFER_OK); /* The queue's work is unharmed either way. */
    if (status != XFER_OK) {
        free(fence);
        return status;
    }
    atomic_fetch_add(&queue->refs, 1);
    *out = fence;
    return XFER_OK;
}

xfer_status xfer_fence_create(xfer_queue *queue, xfer_fence **out)
{
    return XF_PUBLIC(create(queue, out));
}

static xfer_status check_fence(const xfer_fence *fence)
{
    return fence ? xf_check_process() : XF_NULL(fence);
}

static xfer_status note_reached(xfer_fence *fence)
{
    xf_raise(&fence->queue->completed, fence->submitted);
    return xf_queue_status(fence->queue);
}

static xfer_status wait_for(xfer_fence *fence)
{
    XF_TRY(check_fence(fence));
    XF_TRY(xf_queue_drain(fence->queue, fence->event));
    return note_reached(fence);
}

xfer_status xfer_fence_wait(xfer_fence *fence)
{
    return XF_PUBLIC(wait_for(fence));
}

static xfer_status poll_once(xfer_fence *fence, bool *out)
{
    if (!out)
        return XF_FAIL(XFER_ERROR_INVALID, "reached is NULL");
    *out = false;
    XF_TRY(check_fence(fence));
    xfer_device *device = fence->queue->device;
    bool done = xf_queue_events_known_reached(fence->queue);
    if (!done)
        XF_TRY(xf_queue_fail(fence->queue,
                             device->ops->event_poll(device->context, fence->event, &done)));
    XF_TRY(done ? note_reached(fence) : xf_queue_status(fence->queue));
    *out = done;
    return XFER_OK;
}

xfer_status xfer_fence_poll(xfer_fence *fence, bool *reached)
{
    return XF_PUBLIC(poll_once(fence, reached));
}

static xfer_status hold_until(xfer_queue *queue, xfer_fence *fence)
{
    xfer_device *device = queue->device;
    if (fence->queue->device != device)
        return wait_for(fence);
    XF_TRY(xf_queue_status(fence->queue));
    if (fence->queue == queue || xf_queue_events_known_reached(fence->queue))
        return XFER_OK;
    XF_TRY(device->ops->stream_after(device->context, queue->stream, fence->event));
    xf_queue_count(queue, 0);
    queue->last_foreign = atomic_load(&queue->submitted);
    for (size_t i = 0; i < fence->hazards.count; i++)
        xf_hazards_add(&queue->hazards, fence->hazards.ranges[i]);
    return XFER_OK;
}

xfer_status xfer_queue_after(xfer_queue *queue, xfer_fence *fence)
{
    XF_TRY(XF_PUBLIC(check_fence(fence)));
    XF_TRY(XF_PUBLIC(xf_queue_begin(queue)));
    return XF_PUBLIC(xf_queue_end(queue, hold_until(queue, fence)));
}

void xfer_fence_destroy(xfer_fence *fence)
{
    if (!fence || xf_os_forked())
        return;
    xfer_device *device = fence->queue->device;
    device->ops->event_destroy(device->context, fence->event);
    xf_queue_unref(fence->queue);
    free(fence);
}
