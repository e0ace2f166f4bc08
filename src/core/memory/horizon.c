#include "core/memory/horizon.h"

#include "core/device/reset.h"
#include "core/queue/queue.h"
#include "core/staging/workers.h"

#include <xfer/pool.h>

static _Atomic uint64_t ticks;
static atomic_size_t suspensions;
static _Thread_local bool held_off;
static pthread_mutex_t extending = PTHREAD_MUTEX_INITIALIZER;

uint64_t xf_clock_tick(void)
{
    return atomic_fetch_add(&ticks, 1) + 1;
}

uint64_t xf_clock_read(void)
{
    return atomic_load(&ticks);
}

void xfer_reclaim_suspend(void)
{
    atomic_fetch_add(&suspensions, 1);
    /* A barrier that is being recorded must be out of the driver before the capture begins. */
    if (xf_os_forked())
        return;
    pthread_mutex_lock(&extending);
    pthread_mutex_unlock(&extending);
    xf_scope_enter();
    XF_EACH_DEVICE (device) {
        xf_horizon *horizons[] = {&device->own_work, &device->all_work};
        for (size_t i = 0; i < XF_COUNT(horizons); i++) {
            pthread_mutex_lock(&horizons[i]->lock);
            pthread_mutex_unlock(&horizons[i]->lock);
        }
    }
    xf_scope_leave(false);
}

void xfer_reclaim_resume(void)
{
    size_t seen = atomic_load(&suspensions);
    while (seen && !atomic_compare_exchange_weak(&suspensions, &seen, seen - 1)) {
    }
}

void xf_horizon_hold_off(bool hold)
{
    held_off = hold;
}

void xf_horizon_cover_caller(xfer_device *device)
{
    const xf_backend *ops = device->ops;
    void *current = NULL;
    if (!ops->barrier_extend || ops->current(&current) < 0 || current == device->native ||
        xf_device_find((xf_choice){(int)device->caps.info.backend, XF_ANY}, current))
        return;
    xf_origin origin;
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    pthread_mutex_lock(&extending);
    if (!atomic_load(&suspensions) && ops->context_identify(current, NULL, &origin) == XFER_OK &&
        origin.context)
        (void)ops->barrier_extend(device->context, current);
    pthread_mutex_unlock(&extending);
    xf_error_restore(&pending);
}

void xf_horizon_init(xf_horizon *horizon)
{
    *horizon = (xf_horizon){0};
    pthread_mutex_init(&horizon->lock, NULL);
}

void xf_horizon_finish(xf_horizon *horizon, xfer_device *device)
{
    if (horizon->event)
        device->ops->event_destroy(device->context, horizon->event);
    if (horizon->barrier)
        device->ops->barrier_destroy(horizon->barrier);
    pthread_mutex_destroy(&horizon->lock);
}

/* What one horizon watches: a queue, or else a device's barrier. */
typedef struct {
    xf_horizon *horizon;
    xfer_device *device;
    xfer_queue *queue;
    bool may_block;
} watch;

static xfer_status capture_in_progress(void)
{
    return XF_FAIL(XFER_ERROR_BUSY, "freed memory cannot be taken back during a graph capture");
}

/* The backend sees captures on streams that order with the default one; these are the others. */
static bool independent_queue_capturing(void)
{
    bool capturing = false;
    if (xf_any_independent_queue()) {
        XF_EACH_DEVICE (device) {
            XF_EACH_QUEUE (queue, device)
                capturing |= queue->independent && xf_queue_capturing(queue);
        }
    }
    return capturing;
}

static xfer_status record(const watch *w)
{
    xfer_device *device = w->device;
    xf_horizon *horizon = w->horizon;
    uint64_t now = xf_clock_tick();
    if (w->queue)
        XF_TRY(device->ops->event_record(device->context, xf_queue_stream_here(w->queue),
                                         &horizon->event));
    else
        XF_TRY(device->ops->barrier_record(device->context, horizon == &device->all_work,
                                           &horizon->barrier));
    horizon->recorded = now;
    return XFER_OK;
}

static xfer_status poll_recorded(const watch *w)
{
    xfer_device *device = w->device;
    xf_horizon *horizon = w->horizon;
    bool done = false;
    if (w->queue)
        XF_TRY(device->ops->event_poll(device->context, horizon->event, &done));
    else
        XF_TRY(device->ops->barrier_poll(horizon->barrier, w->may_block, &done));
    if (done) {
        xf_raise(&horizon->passed, horizon->recorded);
        horizon->recorded = 0;
    }
    return XFER_OK;
}

static xfer_status ask_driver(const watch *w, uint64_t until)
{
    xf_horizon *horizon = w->horizon;
    if (!w->queue && (held_off || atomic_load(&suspensions)))
        return capture_in_progress();
    if (horizon->recorded)
        XF_TRY(poll_recorded(w));
    if (horizon->recorded || atomic_load(&horizon->passed) >= until)
        return XFER_OK;
    XF_TRY(record(w));
    return poll_recorded(w);
}

static xfer_status advance(const watch *w, uint64_t *until)
{
    xf_horizon *horizon = w->horizon;
    xfer_status status = XFER_OK;
    if (atomic_load(&horizon->passed) >= *until)
        return XFER_OK;
    if (w->queue ? xf_queue_capturing(w->queue) : independent_queue_capturing()) {
        status = capture_in_progress();
    } else if (pthread_mutex_trylock(&horizon->lock) == 0) {
        status = ask_driver(w, *until);
        pthread_mutex_unlock(&horizon->lock);
    }
    *until = xf_min(*until, atomic_load(&horizon->passed));
    return status;
}

xfer_status xf_horizon_of_queue(xfer_queue *queue, uint64_t *until)
{
    if (xf_queue_events_known_reached(queue))
        return XFER_OK;
    return advance(&(watch){&queue->horizon, queue->device, queue, false}, until);
}

static xfer_status of_device(xfer_device *device, xf_horizon *horizon, bool may_block,
                             uint64_t *until)
{
    if (device->ops->barrier_record)
        return advance(&(watch){horizon, device, NULL, may_block}, until);
    /* Each queue is asked for the whole span, so that their events are in flight together. */
    xfer_status status = XFER_OK;
    uint64_t wanted = *until;
    XF_EACH_QUEUE (queue, device) {
        uint64_t reached = wanted;
        status = xf_first_failure(status, xf_horizon_of_queue(queue, &reached));
        *until = xf_min(*until, reached);
    }
    return status;
}

bool xf_device_is_idle(xfer_device *device)
{
    uint64_t now = xf_clock_tick();
    uint64_t deadline = xf_os_now() + XF_IDLE_PATIENCE;
    for (unsigned turns = 0;; xf_os_spin(&turns)) {
        uint64_t until = now;
        if (of_device(device, &device->own_work, false, &until) != XFER_OK)
            return false;
        if (until == now || xf_os_now() > deadline)
            return until == now;
    }
}

/* A fault ends a device's work, but workers may still be copying for its queues. */
static void stop_workers_of_faulted_queues(void)
{
    XF_EACH_DEVICE (device) {
        XF_EACH_QUEUE (queue, device)
            xf_queue_notice_fault(queue);
    }
}

/* For the open devices of one backend, or with NULL of all. */
static xfer_status of_devices(const xf_backend *only, bool may_block, uint64_t *until)
{
    xfer_status status = XFER_OK;
    uint64_t wanted = *until;
    /* Backends whose barrier has spoken for all but their wrapped contexts. That of a device which
     * was reset misses the context that has taken its place. */
    uint64_t covered = 0;
    XF_EACH_DEVICE (device) {
        uint64_t backend = xf_bit(device->caps.info.backend);
        uint64_t reached = wanted;
        xf_horizon *horizon = covered & backend ? &device->own_work : &device->all_work;
        if ((!only || only == device->ops) && (!(covered & backend) || device->wrapped))
            status = xf_first_failure(status, of_device(device, horizon, may_block, &reached));
        if (device->ops->barrier_record && !xf_device_was_reset(device))
            covered |= backend;
        *until = xf_min(*until, reached);
    }
    return status;
}

xfer_status xf_horizon_of_device(xfer_device *device, bool may_block, uint64_t *until)
{
    if (device->ops->barrier_record && xf_any_wrapped_device())
        return of_devices(device->ops, may_block, until);
    return of_device(device, &device->all_work, may_block, until);
}

xfer_status xf_horizon_of_process(xfer_device *owner, bool may_block, uint64_t *until)
{
    xfer_status status = xf_devices_open() == 1
                             ? of_device(owner, &owner->all_work, may_block, until)
                             : of_devices(NULL, may_block, until);
    if (xf_workers_wanted())
        stop_workers_of_faulted_queues();
    return status;
}
