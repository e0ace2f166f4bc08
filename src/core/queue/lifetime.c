/* Making, wrapping and destroying queues. */
#include "core/memory/returns.h"
#include "core/queue/graphs.h"
#include "core/queue/queue.h"
#include "core/staging/staged.h"

#include <stdlib.h>
#include <xfer/buffer.h>
#include <xfer/queue.h>

static atomic_size_t independent_queues;

bool xf_any_independent_queue(void)
{
    return atomic_load(&independent_queues) != 0;
}

/* Finishes a zeroed queue that has its stream, or frees it if getting that failed. */
static xfer_status enlist(xfer_queue *queue, xfer_device *device, xfer_status status,
                          xfer_queue **out)
{
    if (status != XFER_OK) {
        free(queue);
        return status;
    }
    xf_device_ref(device);
    queue->device = device;
    queue->id = xf_clock_tick();
    atomic_init(&queue->refs, 1);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_mutex_init(&queue->tail_lock, NULL);
    xf_horizon_init(&queue->horizon);
    for (size_t kind = 0; kind < XF_KINDS; kind++)
        xf_list_init(&queue->freed[kind]);

    atomic_fetch_add(&independent_queues, queue->independent);
    pthread_mutex_lock(&device->lock);
    xf_list_append(&device->queues, &queue->link);
    pthread_mutex_unlock(&device->lock);
    *out = queue;
    return XFER_OK;
}

static xfer_status make(xfer_device *device, bool independent, bool timed, xfer_queue **out)
{
    xfer_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return XF_NO_MEMORY();
    queue->independent = independent;
    return enlist(queue, device, xf_timeline_stream(device, independent, timed, &queue->stream),
                  out);
}

xfer_status xf_queue_create(xfer_device *device, bool independent, xfer_queue **out)
{
    return make(device, independent, false, out);
}

xfer_status xf_queue_wrap(xfer_device *device, const xf_stream_facts *facts, xfer_queue **out)
{
    xfer_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return XF_NO_MEMORY();
    queue->stream = facts->stream;
    /* The default stream counts as captured along with any stream that orders with it. */
    queue->independent =
        facts->guessed ? !device->ops->stream_capturing(device->context, device->default_stream)
                       : facts->independent;
    atomic_init(&queue->guessed, facts->guessed);
    queue->unowned = !device->ops->stream_retain;
    queue->thread = facts->per_thread ? xf_thread_id() : 0;
    atomic_init(&queue->exposed, true);
    xfer_status status = device->ops->stream_retain
                             ? device->ops->stream_retain(device->context, facts->stream)
                             : XFER_OK;
    return enlist(queue, device, status, out);
}

void xf_queue_unref(xfer_queue *queue)
{
    if (atomic_fetch_sub(&queue->refs, 1) != 1)
        return;
    xfer_device *device = queue->device;
    pthread_mutex_lock(&device->lock);
    xf_list_remove(&queue->link);
    pthread_mutex_unlock(&device->lock);
    atomic_fetch_sub(&independent_queues, queue->independent);

    if (queue->probe)
        device->ops->event_destroy(device->context, queue->probe);
    if (queue->tail)
        device->ops->event_destroy(device->context, queue->tail);
    xf_horizon_finish(&queue->horizon, device);
    if (!queue->unowned)
        device->ops->stream_destroy(device->context, queue->stream);
    pthread_mutex_destroy(&queue->tail_lock);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
    xf_device_unref(device);
}

/* A walk may ask the driver about the stream, and be left with the last reference to its context.
 * The application may be about to destroy both. */
static bool hide_from_walks(xfer_queue *queue)
{
    pthread_mutex_lock(&queue->device->lock);
    bool alone = !queue->walks;
    if (alone) {
        xf_list_remove(&queue->link);
        xf_list_init(&queue->link);
    }
    pthread_mutex_unlock(&queue->device->lock);
    return alone;
}

xfer_status xf_queue_close(xfer_queue *queue, bool wait)
{
    bool drained = wait && xf_queue_await(queue, NULL) == XFER_OK;
    atomic_store(&queue->closing, true);
    while (atomic_load(&queue->borrowers))
        xf_os_sleep(10 * XF_US);
    xfer_free(atomic_load(&queue->bounce));
    xf_staged_forget(queue, drained);
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        xf_pool_forget_queue(&queue->device->pools[kind], queue,
                             drained && !xf_queue_joins_default(queue));
    /* Fences may keep it on the device's list, where it must now count as idle. */
    queue->left_busy = !wait;
    xf_raise(&queue->completed, atomic_load(&queue->submitted));
    atomic_store(&queue->exposed, false);
    for (unsigned turns = 0; queue->unowned && !hide_from_walks(queue);)
        xf_os_spin(&turns);
    xfer_status status = xf_queue_status(queue);
    xf_queue_unref(queue);
    return status;
}

static xfer_status create(const xfer_queue_desc *desc, xfer_queue **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    if (!desc)
        return XF_NULL(desc);
    XF_TRY(xf_check_reserved(desc->reserved, XF_COUNT(desc->reserved)));
    xfer_device *device = NULL;
    XF_TRY(xf_device_use(desc->device, &device));
    xfer_status status = make(device, desc->independent, desc->timed, out);
    xf_device_unref(device);
    return status;
}

xfer_status xfer_queue_create_with(const xfer_queue_desc *desc, xfer_queue **out)
{
    return XF_PUBLIC(create(desc, out));
}

xfer_status xfer_queue_create(xfer_device *device, xfer_queue **out)
{
    return XF_PUBLIC(create(&(xfer_queue_desc){.device = device}, out));
}

xfer_device *xfer_queue_device(xfer_queue *queue)
{
    return queue ? queue->device : NULL;
}

void xfer_queue_destroy(xfer_queue *queue)
{
    if (!queue || xf_os_forked())
        return;
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    xf_scope_enter();
    bool capturing = xf_queue_capturing(queue);
    if (!capturing)
        xf_graphs_collect();
    else if (atomic_load(&queue->completed) != atomic_load(&queue->submitted))
        xf_returns_lose_queue();
    xfer_device *device = queue->device;
    xf_device_ref(device);
    (void)xf_queue_close(queue, !capturing);
    if (!capturing && xf_scope_is_outermost())
        xf_returns_collect(device, false);
    xf_device_unref(device);
    xf_error_restore(&pending);
    xf_scope_leave(false);
}
