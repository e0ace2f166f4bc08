#include "core/queue/fence.h"

#include "core/device/reset.h"

#include <stdlib.h>
#include <xfer/queue.h>

static xfer_status begin(xfer_queue *queue)
{
    if (!queue)
        return XF_NULL(queue);
    XF_TRY(xf_check_process());
    /* It only orders with a stream that is being captured, and work on it would spoil that. */
    if (queue->stream == queue->device->default_stream)
        return xf_queue_begin(queue);
    return xf_queue_begin_recordable(queue);
}

static xfer_status create(xfer_queue *queue, xfer_fence **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    XF_TRY(begin(queue));
    xfer_device *device = queue->device;
    xfer_fence *fence = calloc(1, sizeof *fence);
    xfer_status status =
        fence ? device->ops->event_record(device->context, queue->stream, &fence->event)
              : XF_NO_MEMORY();
    if (status == XFER_OK)
        *fence = (xfer_fence){device,
                              fence->event,
                              queue,
                              xf_queue_capturing(queue),
                              atomic_load(&queue->submitted),
                              queue->hazards};
    (void)xf_queue_end(queue, XFER_OK); /* The queue's work is unharmed either way. */
    if (status != XFER_OK) {
        free(fence);
        return status;
    }
    xf_queue_ref(queue);
    *out = fence;
    return XFER_OK;
}

xfer_status xfer_fence_create(xfer_queue *queue, xfer_fence **out)
{
    return XF_PUBLIC(create(queue, out));
}

xfer_status xf_fence_wrap(xfer_device *device, xf_event *event, xfer_fence **out)
{
    xfer_fence *fence = calloc(1, sizeof *fence);
    if (!fence)
        return XF_NO_MEMORY();
    xfer_status status =
        device->ops->event_retain ? device->ops->event_retain(device->context, event) : XFER_OK;
    if (status != XFER_OK) {
        free(fence);
        return status;
    }
    xf_device_ref(device);
    *fence = (xfer_fence){.device = device, .event = event};
    *out = fence;
    return XFER_OK;
}

static xfer_status check_fence(const xfer_fence *fence)
{
    if (!fence)
        return XF_NULL(fence);
    XF_TRY(xf_check_process());
    return xf_device_check(fence->device);
}

static xfer_status check_for_host(const xfer_fence *fence)
{
    XF_TRY(check_fence(fence));
    if (fence->captured)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "the fence was made in a graph capture, so only queues can wait for it");
    return XFER_OK;
}

static xfer_status status_of(const xfer_fence *fence)
{
    return fence->queue ? xf_queue_status(fence->queue) : XFER_OK;
}

static bool known_reached(const xfer_fence *fence)
{
    return fence->queue && xf_queue_events_known_reached(fence->queue);
}

static xfer_status note_reached(xfer_fence *fence)
{
    if (!fence->queue)
        return XFER_OK;
    xf_raise(&fence->queue->completed, fence->submitted);
    return xf_queue_outcome(fence->queue);
}

static xfer_status wait_for(xfer_fence *fence)
{
    XF_TRY(check_for_host(fence));
    XF_TRY(fence->queue ? xf_queue_await(fence->queue, fence->event)
                        : fence->device->ops->event_wait(fence->device->context, fence->event));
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
    XF_TRY(check_for_host(fence));
    xfer_device *device = fence->device;
    bool done = known_reached(fence);
    xfer_status status =
        done ? XFER_OK : device->ops->event_poll(device->context, fence->event, &done);
    XF_TRY(fence->queue ? xf_queue_fail(fence->queue, status) : status);
    XF_TRY(done ? note_reached(fence) : status_of(fence));
    *out = done;
    return XFER_OK;
}

xfer_status xfer_fence_poll(xfer_fence *fence, bool *reached)
{
    return XF_PUBLIC(poll_once(fence, reached));
}

/* A reference would keep a device open past its close. The contexts that are wrapped on one GPU
 * share a bit. */
static uint64_t bit_of(const xfer_device *device)
{
    return xf_bit(2 * (size_t)device->caps.info.ordinal + (device->wrapped != NULL));
}

xfer_status xf_queue_follow(xfer_queue *queue, const xfer_device *device, xf_event *event)
{
    if (device != queue->device)
        atomic_fetch_or(&queue->followed, bit_of(device));
    XF_TRY(queue->device->ops->stream_after(queue->device->context, queue->stream, event));
    xf_queue_count(queue, 0);
    queue->last_foreign = atomic_load(&queue->submitted);
    return XFER_OK;
}

static void check_followed(xfer_queue *queue)
{
    uint64_t completed = atomic_load(&queue->completed);
    uint64_t followed = atomic_load(&queue->followed);
    XF_EACH_DEVICE (device) {
        bool idle = false;
        if (device->ops == queue->device->ops && (followed & bit_of(device)))
            (void)xf_queue_fail(queue,
                                xf_within(device->caps.info.name,
                                          device->ops->stream_poll(device->context,
                                                                   device->default_stream, &idle)));
    }
    /* Their later faults are none of this queue's. */
    if (pthread_mutex_trylock(&queue->lock) == 0) {
        if (completed == atomic_load(&queue->submitted))
            atomic_store(&queue->followed, 0);
        pthread_mutex_unlock(&queue->lock);
    }
}

xfer_status xf_queue_outcome(xfer_queue *queue)
{
    if (atomic_load(&queue->followed))
        check_followed(queue);
    return xf_queue_status(queue);
}

static xfer_status hold_until(xfer_queue *queue, xfer_fence *fence)
{
    if (!xf_devices_share_events(queue->device, fence->device))
        return wait_for(fence);
    XF_TRY(status_of(fence));
    if (fence->queue == queue || (!fence->captured && known_reached(fence)))
        return XFER_OK;
    XF_TRY(xf_queue_follow(queue, fence->device, fence->event));
    if (fence->captured) /* The stream is in the capture now, and has to be watched for its end. */
        atomic_store(&queue->exposed, true);
    xf_hazards_add_all(&queue->hazards, &fence->hazards);
    return XFER_OK;
}

/* Nothing can be asked about a queue that has been destroyed. */
static bool capture_is_over(xfer_queue *queue)
{
    if (!xf_queue_borrow(queue))
        return false;
    bool over = !xf_queue_capturing(queue);
    xf_queue_give_back(queue);
    return over;
}

/* A graph can depend only on what is in it. The driver judges the application's events. */
static xfer_status check_capture(const xfer_queue *queue, const xfer_fence *fence)
{
    bool shared = xf_devices_share_events(queue->device, fence->device);
    if (fence->captured && (!shared || queue->stream == queue->device->default_stream))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "the queue cannot join the fence's graph capture");
    if (fence->captured && capture_is_over(fence->queue))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "the fence's graph capture is over");
    if (!fence->captured && (fence->queue || !shared) && xf_queue_capturing(queue))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "the queue is in a graph capture, and the fence is from outside it");
    return XFER_OK;
}

static xfer_status follow(xfer_queue *queue, xfer_fence *fence)
{
    XF_TRY(check_fence(fence));
    XF_TRY(queue ? check_capture(queue, fence) : XF_NULL(queue));
    XF_TRY(begin(queue));
    return xf_queue_end(queue, hold_until(queue, fence));
}

xfer_status xfer_queue_after(xfer_queue *queue, xfer_fence *fence)
{
    return XF_PUBLIC(follow(queue, fence));
}

void xfer_fence_destroy(xfer_fence *fence)
{
    if (!fence || xf_os_forked())
        return;
    xfer_device *device = fence->device;
    if (fence->queue || device->ops->event_retain)
        device->ops->event_destroy(device->context, fence->event);
    if (fence->queue)
        xf_queue_unref(fence->queue);
    else
        xf_device_unref(device);
    free(fence);
}
