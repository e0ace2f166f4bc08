#include "core/queue/queue.h"

#include "core/staging/staged.h"

#include <stdlib.h>
#include <xfer/queue.h>

/* About 20 us on the link. */
#define LONG_SUBMISSION XF_MIB

static atomic_size_t independent_queues;

bool xf_any_independent_queue(void)
{
    return atomic_load(&independent_queues) != 0;
}

bool xf_queue_capturing(const xfer_queue *queue)
{
    const xfer_device *device = queue->device;
    return device->ops->stream_capturing && atomic_load(&queue->exposed) &&
           device->ops->stream_capturing(device->context, queue->stream);
}

xfer_status xf_queue_fail(xfer_queue *queue, xfer_status status)
{
    int healthy = 0;
    if (status != XFER_OK && atomic_compare_exchange_strong(&queue->failed, &healthy, 1)) {
        xf_error_save(&queue->failure, status);
        atomic_store(&queue->failed, 2);
    }
    return status;
}

xfer_status xf_queue_status(xfer_queue *queue)
{
    if (!atomic_load(&queue->failed))
        return XFER_OK;
    for (unsigned turns = 0; atomic_load(&queue->failed) != 2;)
        xf_os_spin(&turns);
    return xf_within("the queue has failed", xf_error_restore(&queue->failure));
}

static xfer_status check_usable(const xfer_queue *queue)
{
    if (!queue)
        return XF_NULL(queue);
    XF_TRY(xf_check_process());
    if (xf_queue_capturing(queue))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "the queue's stream is in a graph capture");
    return XFER_OK;
}

xfer_status xf_queue_begin(xfer_queue *queue)
{
    XF_TRY(check_usable(queue));
    XF_TRY(xf_queue_status(queue));
    pthread_mutex_lock(&queue->lock);
    if (atomic_load(&queue->completed) == atomic_load(&queue->submitted))
        queue->hazards.count = 0;
    return XFER_OK;
}

xfer_status xf_queue_end(xfer_queue *queue, xfer_status status)
{
    if (xf_queue_fail(queue, status) != XFER_OK)
        xf_queue_count(queue, 0);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

void xf_queue_count(xfer_queue *queue, size_t bytes)
{
    uint64_t number = atomic_fetch_add(&queue->submitted, 1) + 1;
    if (bytes >= LONG_SUBMISSION)
        queue->last_long = number;
}

bool xf_queue_behind_foreign(const xfer_queue *queue)
{
    return atomic_load(&queue->exposed) || queue->last_foreign > atomic_load(&queue->completed);
}

bool xf_queue_behind_long(const xfer_queue *queue)
{
    return queue->last_long > atomic_load(&queue->completed);
}

xfer_status xf_queue_probe(xfer_queue *queue, uint64_t patience, bool *idle)
{
    const xf_backend *ops = queue->device->ops;
    xf_context *context = queue->device->context;
    *idle = false;
    if (ops->stream_poll) {
        XF_TRY(ops->stream_poll(context, queue->stream, idle));
    } else {
        XF_TRY(ops->event_record(context, queue->stream, &queue->probe));
        uint64_t deadline = xf_os_now() + patience;
        for (unsigned turns = 0; !*idle && xf_os_now() < deadline; xf_os_spin(&turns))
            XF_TRY(ops->event_poll(context, queue->probe, idle));
    }
    if (*idle)
        xf_raise(&queue->completed, atomic_load(&queue->submitted));
    return XFER_OK;
}

static xfer_status wait_helping(xfer_queue *queue, xf_event *event)
{
    const xf_backend *ops = queue->device->ops;
    xf_context *context = queue->device->context;
    bool done = false;
    for (unsigned turns = 0; !done;) {
        xf_help help = xf_staged_help(queue);
        if (help == XF_HELP_NOT_NEEDED)
            return event ? ops->event_wait(context, event)
                         : ops->stream_wait(context, queue->stream);
        if (help == XF_HELP_GIVEN && !event)
            continue;
        XF_TRY(event ? ops->event_poll(context, event, &done)
                     : ops->stream_poll(context, queue->stream, &done));
        xf_os_spin(&turns);
    }
    (void)xf_staged_help(
        queue); /* Retires the last job, so that the next copy finds its ring idle. */
    return XFER_OK;
}

xfer_status xf_queue_drain(xfer_queue *queue, xf_event *event)
{
    if (xf_queue_known_idle(queue))
        return XFER_OK;
    uint64_t submitted = atomic_load(&queue->submitted);
    uint64_t now = xf_clock_tick();
    xfer_status status = xf_queue_fail(queue, wait_helping(queue, event));
    if (status != XFER_OK) {
        xf_staged_abandon(queue);
    } else if (!event) {
        xf_raise(&queue->completed, submitted);
        xf_raise(&queue->horizon.passed, now);
    }
    return status;
}

xfer_queue *xf_queue_next(xfer_device *device, xfer_queue *previous)
{
    xfer_queue *next = NULL;
    pthread_mutex_lock(&device->lock);
    xf_link *link = previous ? previous->link.next : device->queues.next;
    for (; link != &device->queues && !next; link = link->next) {
        xfer_queue *queue = XF_CONTAINER(link, xfer_queue, link);
        next = xf_try_ref(&queue->refs) ? queue : NULL;
    }
    pthread_mutex_unlock(&device->lock);
    if (previous)
        xf_queue_unref(previous);
    return next;
}

xfer_status xf_queues_wait(xfer_device *device, bool independent_too)
{
    xfer_status status = XFER_OK;
    XF_EACH_QUEUE (queue, device) {
        if (independent_too || !queue->independent)
            status = xf_first_failure(status, xf_queue_drain(queue, NULL));
    }
    return status;
}

xfer_status xf_device_order(xfer_device *device)
{
    if (device->caps.default_stream_orders)
        return device->ops->stream_wait(device->context, device->default_stream);
    return xf_queues_wait(device, false);
}

xfer_status xf_device_run_ordered(xfer_device *device,
                                  xfer_status (*run)(const void *work, xf_stream *stream),
                                  const void *work)
{
    if (device->caps.default_stream_orders)
        return run(work, device->default_stream);
    /* Joining one of the queues saves waiting for it, which costs a microsecond even when idle. */
    xfer_status status = XFER_OK;
    xfer_queue *joined = NULL;
    XF_EACH_QUEUE (queue, device) {
        if (queue->independent || xf_queue_known_idle(queue))
            continue;
        if (joined || atomic_load(&queue->failed)) {
            status = xf_first_failure(status, xf_queue_drain(queue, NULL));
        } else {
            joined = queue;
            atomic_fetch_add(&queue->refs, 1);
        }
    }
    uint64_t submitted = joined ? atomic_load(&joined->submitted) : 0;
    if (status == XFER_OK)
        status = run(work, joined ? joined->stream : device->default_stream);
    if (joined) {
        if (status == XFER_OK)
            xf_raise(&joined->completed, submitted);
        else
            (void)xf_queue_drain(joined, NULL); /* The failure may be the queue's. */
        xf_queue_unref(joined);
    }
    return status;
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
    xf_horizon_finish(&queue->horizon, device);
    device->ops->stream_destroy(device->context, queue->stream);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
    xf_device_unref(device);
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

    xfer_queue *queue = calloc(1, sizeof *queue);
    xfer_status status =
        queue ? device->ops->stream_create(device->context, desc->independent, &queue->stream)
              : XF_NO_MEMORY();
    if (status != XFER_OK) {
        free(queue);
        xf_device_unref(device);
        return status;
    }
    queue->device = device;
    queue->id = xf_clock_tick();
    queue->independent = desc->independent;
    atomic_init(&queue->refs, 1);
    pthread_mutex_init(&queue->lock, NULL);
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

xfer_status xfer_queue_create_with(const xfer_queue_desc *desc, xfer_queue **out)
{
    return XF_PUBLIC(create(desc, out));
}

xfer_status xfer_queue_create(xfer_device *device, xfer_queue **out)
{
    return XF_PUBLIC(create(&(xfer_queue_desc){.device = device}, out));
}

xfer_status xfer_queue_wait(xfer_queue *queue)
{
    XF_TRY(XF_PUBLIC(check_usable(queue)));
    XF_TRY(XF_PUBLIC(xf_queue_drain(queue, NULL)));
    return XF_PUBLIC(xf_queue_status(queue));
}

void xfer_queue_destroy(xfer_queue *queue)
{
    if (!queue || xf_os_forked())
        return;
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    bool drained = xf_queue_drain(queue, NULL) == XFER_OK;
    xf_staged_forget(queue);
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        xf_pool_forget_queue(&queue->device->pools[kind], queue, drained);
    /* Fences may keep it on the device's list, where it must now count as idle. */
    atomic_store(&queue->exposed, false);
    xf_raise(&queue->completed, atomic_load(&queue->submitted));
    xf_queue_unref(queue);
    xf_error_restore(&pending);
}
