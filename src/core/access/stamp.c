#include "core/access/stamp.h"

#include <stdlib.h>
#include <xfer/queue.h>

typedef struct xf_mark {
    atomic_size_t refs;
    xfer_fence *fence;
} xf_mark;

static xf_mark *mark_of(xfer_queue *queue, xfer_status *status)
{
    *status = xf_queue_check(queue);
    if (*status != XFER_OK)
        return NULL;
    xf_mark *mark = malloc(sizeof *mark);
    *status = mark ? xfer_fence_create(queue, &mark->fence) : XF_NO_MEMORY();
    if (*status != XFER_OK) {
        free(mark);
        return NULL;
    }
    atomic_init(&mark->refs, 1);
    return mark;
}

xf_mark *xf_mark_share(xf_mark *mark)
{
    if (mark)
        atomic_fetch_add(&mark->refs, 1);
    return mark;
}

void xf_stamp_finish(xf_stamp *stamp)
{
    if (stamp->mark && atomic_fetch_sub(&stamp->mark->refs, 1) == 1) {
        xfer_fence_destroy(stamp->mark->fence);
        free(stamp->mark);
    }
}

void xf_stamp_keep(const xf_stamp *stamp)
{
    xf_queue_ref(stamp->queue);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the stamp holds a reference. */
    xf_mark_share(stamp->mark);
}

void xf_stamp_let_go(xf_stamp *stamp)
{
    xf_stamp_finish(stamp);
    xf_queue_unref(stamp->queue);
}

bool xf_queue_needs_marks(xfer_queue *queue)
{
    if (!atomic_load(&queue->exposed))
        return false;
    xfer_device *device = queue->device;
    bool needs = queue->independent || queue->thread;
    pthread_mutex_lock(&device->lock);
    for (xf_link *link = device->queues.next; link != &device->queues && !needs; link = link->next)
        needs = link != &queue->link && atomic_load(&XF_CONTAINER(link, xfer_queue, link)->exposed);
    pthread_mutex_unlock(&device->lock);
    return needs;
}

void xf_kernels_may_follow(xfer_queue *queue)
{
    atomic_fetch_sub(&queue->lease_balance, 1);
}

void xf_kernels_were_queued(xfer_queue *queue)
{
    if (!queue->device->ops->event_wait || !xf_queue_borrow(queue))
        return;
    pthread_mutex_lock(&queue->lock);
    xf_queue_count(queue, 0);
    atomic_fetch_add(&queue->lease_balance, 1);
    pthread_mutex_unlock(&queue->lock);
    xf_queue_give_back(queue);
}

xfer_status xf_stamp_check(xfer_queue *queue)
{
    if (!queue->independent || !xf_queue_borrow(queue))
        return XFER_OK;
    xfer_status status = xf_queue_check(queue);
    xf_queue_give_back(queue);
    return status;
}

xf_stamp xf_stamp_of(xfer_queue *queue, bool marked)
{
    xf_stamp stamp = {queue, atomic_load(&queue->submitted), xf_queue_progress(queue), NULL};
    stamp.number += atomic_load(&queue->left_busy); /* Its last kernels were not counted. */
    if (!xf_stamp_is_reached(&stamp) && (marked || xf_queue_needs_marks(queue)) &&
        xf_queue_borrow(queue)) {
        xfer_status unheeded = XFER_OK; /* Whoever needs a mark will ask again, and report it. */
        stamp.mark = mark_of(queue, &unheeded);
        xf_queue_give_back(queue);
    }
    return stamp;
}

xfer_status xf_stamp_wait(const xf_stamp *stamp)
{
    xfer_queue *queue = stamp->queue;
    xfer_status status = XFER_OK;
    if (stamp->mark) {
        status = xfer_fence_wait(stamp->mark->fence);
    } else if (xf_queue_borrow(queue)) {
        status = xf_queue_check(queue);
        if (status == XFER_OK)
            status = xf_queue_await(queue, NULL);
        xf_queue_give_back(queue);
    } else if (atomic_load(&queue->left_busy)) {
        status = xf_device_order(queue->device);
    }
    return xf_queue_has_failed(queue) ? XFER_OK : status;
}

xfer_status xf_stamp_follow(xfer_queue *follower, xf_stamp *stamp)
{
    xfer_status status = XFER_OK;
    if (!stamp->mark && xf_queue_is_here(stamp->queue) && xf_queue_borrow(stamp->queue)) {
        stamp->mark = mark_of(stamp->queue, &status);
        xf_queue_give_back(stamp->queue);
    }
    if (xf_queue_has_failed(stamp->queue) || (!stamp->mark && status == XFER_OK))
        return xf_stamp_wait(stamp);
    XF_TRY(status);
    XF_TRY(xf_queue_check(follower));
    return xfer_queue_after(follower, stamp->mark->fence);
}
