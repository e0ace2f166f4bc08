#include "core/queue/queue.h"

#include "core/device/reset.h"
#include "core/memory/returns.h"
#include "core/queue/graphs.h"
#include "core/staging/staged.h"
#include "core/trace/call.h"

#include <xfer/queue.h>

/* About 20 us on the link. */
#define LONG_SUBMISSION XF_MIB

/* For an event on an idle stream, which may take a trip to the device. */
#define EVENT_PATIENCE (8 * XF_US)

uint64_t xf_thread_id(void)
{
    static _Thread_local uint64_t id;
    if (!id)
        id = xf_clock_tick();
    return id;
}

bool xf_queue_capturing(const xfer_queue *queue)
{
    const xfer_device *device = queue->device;
    return device->ops->stream_capturing && atomic_load(&queue->exposed) &&
           device->ops->stream_capturing(device->context, xf_queue_stream_here(queue));
}

xfer_status xf_queue_fail(xfer_queue *queue, xfer_status status)
{
    int healthy = 0;
    if (status != XFER_OK && atomic_compare_exchange_strong(&queue->failed, &healthy, 1)) {
        xf_error_save(&queue->failure, status);
        atomic_store(&queue->failed, 2);
    }
    if (status != XFER_OK)
        xf_staged_abandon(queue);
    return status;
}

void xf_queue_notice_fault(xfer_queue *queue)
{
    const xfer_device *device = queue->device;
    bool idle = false;
    if (xf_staged_help(queue) != XF_HELP_NOT_NEEDED && !xf_queue_capturing(queue))
        (void)xf_queue_fail(
            queue, device->ops->stream_poll(device->context, xf_queue_stream_here(queue), &idle));
}

xfer_status xf_queue_status(xfer_queue *queue)
{
    if (!xf_queue_has_failed(queue))
        return XFER_OK;
    for (unsigned turns = 0; atomic_load(&queue->failed) != 2;)
        xf_os_spin(&turns);
    return xf_within("the queue has failed", xf_error_restore(&queue->failure));
}

xfer_status xf_queue_check(const xfer_queue *queue)
{
    if (!queue)
        return XF_NULL(queue);
    XF_TRY(xf_check_process());
    XF_TRY(xf_device_check(queue->device));
    if (xf_queue_capturing(queue))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "the queue's stream is in a graph capture");
    return XFER_OK;
}

static xfer_status confirm_guess(xfer_queue *queue)
{
    xf_stream_facts facts;
    XF_TRY(queue->device->ops->stream_identify(queue->stream, &facts));
    if (facts.guessed || facts.independent != queue->independent)
        return XF_FAIL(XFER_ERROR_INVALID, "the stream was wrapped during a graph capture, which "
                                           "hid its flags: wrap it again");
    atomic_store(&queue->guessed, false);
    return XFER_OK;
}

xfer_status xf_queue_begin(xfer_queue *queue)
{
    XF_TRY(xf_queue_check(queue));
    if (atomic_load_explicit(&queue->guessed, memory_order_relaxed))
        XF_TRY(confirm_guess(queue));
    return xf_queue_begin_recordable(queue);
}

xfer_status xf_queue_begin_recordable(xfer_queue *queue)
{
    if (queue->thread && queue->thread != xf_thread_id())
        return XF_FAIL(XFER_ERROR_INVALID, "the queue is the per-thread stream of another thread");
    XF_TRY(xf_queue_status(queue));
    pthread_mutex_lock(&queue->lock);
    if (atomic_load(&queue->completed) == atomic_load(&queue->submitted))
        queue->hazards.count = 0;
    return XFER_OK;
}

/* Reports a failure of the work before the tail, once; with `renew`, moves the tail up. */
static xfer_status check_tail(xfer_queue *queue, bool renew)
{
    const xfer_device *device = queue->device;
    if (!device->caps.waits_hide_failures)
        return XFER_OK;
    bool done = false;
    pthread_mutex_lock(&queue->tail_lock);
    xfer_status status =
        queue->tail ? device->ops->event_poll(device->context, queue->tail, &done) : XFER_OK;
    if (queue->tail && (done || status != XFER_OK)) {
        device->ops->event_destroy(device->context, queue->tail);
        queue->tail = NULL;
    }
    if (renew && status == XFER_OK)
        status = device->ops->event_record(device->context, queue->stream, &queue->tail);
    (void)xf_queue_fail(queue, status);
    pthread_mutex_unlock(&queue->tail_lock);
    return status;
}

xfer_status xf_queue_end(xfer_queue *queue, xfer_status status)
{
    /* Only the application can make a command fail and leave the device well. */
    if (status == XFER_OK && xf_queue_behind_foreign(queue))
        status = check_tail(queue, true);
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

/* Asks about `event`, or with NULL about the stream. */
static xfer_status poll_for(xfer_queue *queue, xf_event *event, uint64_t patience, bool *done)
{
    const xf_backend *ops = queue->device->ops;
    xf_context *context = queue->device->context;
    for (uint64_t since = 0;; xf_os_spin_keenly(&since)) {
        XF_TRY(event ? ops->event_poll(context, event, done)
                     : ops->stream_poll(context, queue->stream, done));
        if (*done || !patience || (since && xf_os_now() - since > patience))
            return XFER_OK;
    }
}

static xfer_status probe_by_event(xfer_queue *queue, uint64_t patience, bool *idle)
{
    const xfer_device *device = queue->device;
    XF_TRY(device->ops->event_record(device->context, queue->stream, &queue->probe));
    return poll_for(queue, queue->probe, patience, idle);
}

/* The default stream is the quickest to ask, but counts as busy while any other queue is. An event
 * takes on only its own work. */
static xfer_status probe_with_default(xfer_queue *queue, uint64_t patience, bool *idle)
{
    const xfer_device *device = queue->device;
    XF_TRY(device->ops->stream_poll(device->context, device->default_stream, idle));
    if (*idle)
        return XFER_OK;
    XF_TRY(poll_for(queue, NULL, patience, idle));
    return *idle ? probe_by_event(queue, EVENT_PATIENCE, idle) : XFER_OK;
}

xfer_status xf_queue_probe(xfer_queue *queue, bool with_default, uint64_t patience, bool *idle)
{
    if (!queue->device->ops->stream_poll)
        XF_TRY(probe_by_event(queue, patience, idle));
    else if (with_default && xf_queue_joins_default(queue))
        XF_TRY(probe_with_default(queue, patience, idle));
    else
        XF_TRY(poll_for(queue, NULL, patience, idle));
    if (!*idle)
        return XFER_OK;
    xf_raise(&queue->completed, atomic_load(&queue->submitted));
    return check_tail(queue, false);
}

static xfer_status wait_helping(xfer_queue *queue, xf_event *event)
{
    const xf_backend *ops = queue->device->ops;
    xf_context *context = queue->device->context;
    bool done = false;
    for (uint64_t since = 0; !done;) {
        xf_help help = xf_staged_help(queue);
        if (help == XF_HELP_NOT_NEEDED)
            return ops->event_wait(context, event);
        XF_TRY(ops->event_poll(context, event, &done));
        if (help == XF_HELP_NOT_YET)
            xf_os_spin_keenly(&since);
        else
            since = 0;
    }
    (void)xf_staged_help(queue); /* Retires the last job, so the next copy finds its ring idle. */
    return XFER_OK;
}

static xfer_status wait_for_stream(xfer_queue *queue)
{
    const xf_backend *ops = queue->device->ops;
    xf_context *context = queue->device->context;
    if (xf_staged_help(queue) == XF_HELP_NOT_NEEDED)
        return ops->stream_wait(context, xf_queue_stream_here(queue));
    /* Polling the stream itself would also wait for what other threads add meanwhile. */
    xf_event *end = NULL;
    XF_TRY(ops->event_record(context, xf_queue_stream_here(queue), &end));
    xfer_status status = wait_helping(queue, end);
    ops->event_destroy(context, end);
    return status;
}

xfer_status xf_queue_drain(xfer_queue *queue, xf_event *event)
{
    if (event ? xf_queue_events_known_reached(queue) : xf_queue_known_idle(queue))
        return XFER_OK;
    uint64_t submitted = atomic_load(&queue->submitted);
    uint64_t now = xf_queue_joins_default(queue) ? 0 : xf_clock_tick();
    xfer_status status = event ? wait_helping(queue, event) : wait_for_stream(queue);
    XF_TRY(xf_queue_fail(queue, status));
    if (!event) {
        xf_raise(&queue->completed, submitted);
        xf_raise(&queue->horizon.passed, now);
    }
    return check_tail(queue, false);
}

xfer_status xf_queue_await(xfer_queue *queue, xf_event *event)
{
    xf_call call;
    (void)xf_call_begin(&call, XFER_EVENT_WAIT, queue->device, queue);
    return xf_call_end(&call, xf_queue_drain(queue, event));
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
    if (next)
        next->walks++;
    if (previous)
        previous->walks--;
    bool last = previous && !xf_unref_unless_last(&previous->refs);
    pthread_mutex_unlock(&device->lock);
    if (last)
        xf_queue_unref(previous);
    return next;
}

xfer_status xf_queues_wait(xfer_device *device, bool independent_too)
{
    xfer_status status = XFER_OK;
    XF_EACH_QUEUE (queue, device) {
        if ((independent_too || !queue->independent) && !xf_queue_capturing(queue))
            status = xf_first_failure(status, xf_queue_drain(queue, NULL));
    }
    return status;
}

xfer_status xf_device_run_ordered(xfer_device *device, xf_stream_work *run, const void *work)
{
    if (device->caps.default_stream_orders)
        return run(work, device->default_stream);
    /* Joining one of the queues saves waiting for it, which costs a microsecond even when idle. */
    xfer_status status = XFER_OK;
    xfer_queue *joined = NULL;
    XF_EACH_QUEUE (queue, device) {
        if (queue->independent || xf_queue_known_idle(queue))
            continue;
        /* An earlier failure would cancel the work, and such a wait would not tell. */
        if (joined || device->caps.waits_hide_failures || xf_queue_has_failed(queue)) {
            status = xf_first_failure(status, xf_queue_drain(queue, NULL));
        } else {
            joined = queue;
            xf_queue_ref(queue);
        }
    }
    /* NOLINTBEGIN(clang-analyzer-unix.Malloc): it does not count the reference just taken. */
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
    /* NOLINTEND(clang-analyzer-unix.Malloc) */
    return status;
}

static xfer_status wait_for_all(xfer_queue *queue)
{
    XF_TRY(xf_queue_check(queue));
    XF_TRY(xf_queue_await(queue, NULL));
    XF_TRY(xf_queue_outcome(queue));
    xf_graphs_collect();
    if (xf_scope_is_outermost())
        xf_returns_collect(queue->device, false);
    xf_tuning_after_wait(queue->device);
    return XFER_OK;
}

xfer_status xfer_queue_wait(xfer_queue *queue)
{
    return XF_PUBLIC(wait_for_all(queue));
}
