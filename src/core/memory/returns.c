#include "core/memory/returns.h"

#include "core/memory/buffer.h"
#include "core/memory/reclaim.h"
#include "core/queue/queue.h"

#include <stdlib.h>

/* Each new return looks at older ones until this many are still in use. That retires them faster
 * than they come, without a walk over all that a busy queue holds. */
#define PATIENCE 2

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static xf_link pending = {&pending, &pending};
static atomic_size_t pending_count;
static _Thread_local unsigned deferrals;
static _Atomic uint64_t queue_lost; /* When; 0 once its work is known to be done. */

static bool queue_is_past(xfer_queue *queue, uint64_t time, bool wait)
{
    if (atomic_load(&queue->completed) >= atomic_load(&queue->submitted))
        return true;
    uint64_t until = time;
    xfer_status status = xf_horizon_of_queue(queue, &until);
    if (until == time)
        return true;
    if (status == XFER_ERROR_BUSY || (status == XFER_OK && !wait))
        return false;
    /* On a queue that has failed, this only stops the workers. */
    (void)xf_queue_drain(queue, NULL);
    return true;
}

static bool queues_are_past(const xf_last_use *use, bool wait)
{
    bool past = true;
    XF_EACH_DEVICE (device) {
        XF_EACH_QUEUE (queue, device) {
            if (use->queue == XF_MANY_QUEUES || use->queue == queue->id)
                past &= queue_is_past(queue, use->before, wait);
        }
    }
    return past;
}

/* A device that has failed runs nothing any more. */
static bool process_is_past(xfer_device *device, uint64_t time, bool wait)
{
    for (uint64_t start = xf_os_now();; xf_pool_pause(start)) {
        uint64_t until = time;
        xfer_status status = xf_horizon_of_process(device, wait, &until);
        if (until == time)
            return true;
        if (status == XFER_OK && wait)
            continue;
        if (status == XFER_OK || status == XFER_ERROR_BUSY || !wait)
            return false;
        XF_EACH_DEVICE (open)
            (void)xf_queues_wait(open, true);
        return true;
    }
}

void xf_returns_lose_queue(void)
{
    xf_raise(&queue_lost, xf_clock_tick());
}

static bool lost_queues_are_past(xfer_device *device, bool wait)
{
    uint64_t time = atomic_load(&queue_lost);
    if (time && !process_is_past(device, time, wait))
        return false;
    (void)atomic_compare_exchange_strong(&queue_lost, &time, 0);
    return true;
}

bool xf_use_is_over(xfer_device *device, const xf_last_use *use, bool wait)
{
    return (!use->queue || (queues_are_past(use, wait) && lost_queues_are_past(device, wait))) &&
           (!use->exposed || process_is_past(device, use->before, wait));
}

xfer_status xf_wait_for_all_work(xfer_device *device)
{
    if (!process_is_past(device, xf_clock_tick(), true))
        return XF_FAIL(XFER_ERROR_BUSY,
                       "it has to wait for the device, which would spoil a graph capture");
    return XFER_OK;
}

static void keep(xf_return *due)
{
    pthread_mutex_lock(&lock);
    xf_list_append(&pending, &due->link);
    atomic_fetch_add(&pending_count, 1);
    pthread_mutex_unlock(&lock);
}

static bool make_or_keep(xfer_device *device, xf_return *due, bool wait)
{
    if (xf_use_is_over(device, &due->use, wait)) {
        due->release(due->object);
        free(due);
        return true;
    }
    keep(due);
    return false;
}

static xf_return *take_oldest(void)
{
    xf_return *oldest = NULL;
    pthread_mutex_lock(&lock);
    if (!xf_list_empty(&pending)) {
        oldest = XF_CONTAINER(pending.next, xf_return, link);
        xf_list_remove(&oldest->link);
        atomic_fetch_sub(&pending_count, 1);
    }
    pthread_mutex_unlock(&lock);
    return oldest;
}

static void collect(xfer_device *device, bool wait, size_t patience)
{
    size_t count = atomic_load(&pending_count);
    if (!count)
        return;
    xf_error message;
    xf_error_save(&message, XFER_OK);
    for (xf_return *due; patience && count-- && (due = take_oldest());)
        patience -= !make_or_keep(device, due, wait);
    xf_error_restore(&message);
}

void xf_returns_collect(xfer_device *device, bool wait)
{
    collect(device, wait, SIZE_MAX);
}

void xf_returns_defer(bool defer)
{
    deferrals = defer ? deferrals + 1 : deferrals - 1;
}

void xf_return_when_unused(xfer_device *device, xf_return *due)
{
    if (deferrals) {
        keep(due);
        return;
    }
    collect(device, false, PATIENCE);
    (void)make_or_keep(device, due, false);
}
