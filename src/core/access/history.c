/* Work is remembered by its queue's submission number, which costs no driver call. Waiting for it
 * then means waiting for all that the queue has been given since, so a buffer that finds later work
 * in its way, or is too large to notice the cost, marks its next uses with fences. */
#include "core/access/history.h"

#include <stdlib.h>
#include <string.h>
#include <xfer/queue.h>

#define ALWAYS_MARK_BYTES (16 * XF_MIB)
#define FIRST_CREDIT 2
#define FULL_CREDIT 16

/* Of one sort on one queue; beyond this the oldest two become one. */
#define MAX_ALIKE 16
#define MAX_LOST 64

typedef struct xf_mark {
    atomic_size_t refs;
    xfer_fence *fence;
} xf_mark;

typedef struct xf_use {
    xf_stamp stamp; /* With a reference on the queue. */
    xf_box box;
    unsigned touches, writes;
    bool accounted; /* It is known to have ended well, or its bytes have been counted as lost. */
} xf_use;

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

static xf_mark *share(xf_mark *mark)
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

static void keep(const xf_stamp *stamp)
{
    atomic_fetch_add(&stamp->queue->refs, 1);
    share(stamp->mark); /* NOLINT(clang-analyzer-unix.Malloc): the stamp holds a reference. */
}

static void let_go(xf_stamp *stamp)
{
    xf_stamp_finish(stamp);
    xf_queue_unref(stamp->queue);
}

static bool is_reached(const xf_stamp *stamp)
{
    return atomic_load(&stamp->queue->completed) >= stamp->number &&
           !atomic_load(&stamp->queue->left_busy);
}

/* Only its own thread can put anything on a per-thread stream. */
static bool is_here(const xfer_queue *queue)
{
    return xf_queue_stream_here(queue) == queue->stream;
}

static bool has_failed(const xfer_queue *queue)
{
    return atomic_load(&queue->failed) != 0;
}

/* A release is counted as a submission, but it is the acquire that tells of more work to come: the
 * releases after one kernel all have the same progress. */
static uint64_t progress_of(const xfer_queue *queue)
{
    return atomic_load(&queue->submitted) - atomic_load(&queue->lease_balance);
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

void xf_history_init(xf_history *history, size_t bytes, bool once)
{
    history->large = bytes >= ALWAYS_MARK_BYTES;
    atomic_init(&history->credit, once && !history->large ? 0 : FIRST_CREDIT);
}

void xf_history_finish(xf_history *history)
{
    for (size_t i = 0; i < history->count; i++)
        let_go(&history->uses[i].stamp);
    free(history->uses);
    for (size_t side = 0; side < XF_COUNT(history->lost); side++)
        xf_set_finish(&history->lost[side]);
    if (history->failed)
        xf_queue_unref(history->failed);
}

bool xf_history_wants_mark(xf_history *history)
{
    return atomic_load(&history->credit) > 0 && atomic_fetch_sub(&history->credit, 1) > 0;
}

xf_stamp xf_stamp_of(xfer_queue *queue, bool marked)
{
    xf_stamp stamp = {queue, atomic_load(&queue->submitted), progress_of(queue), NULL};
    if ((marked || queue->thread) && !is_reached(&stamp) && xf_queue_borrow(queue)) {
        xfer_status unheeded = XFER_OK; /* Whoever needs a mark will ask again, and report it. */
        stamp.mark = mark_of(queue, &unheeded);
        xf_queue_give_back(queue);
    }
    return stamp;
}

/* A queue's own failure is left to write_off(). */
static xfer_status wait_for(const xf_stamp *stamp)
{
    xfer_queue *queue = stamp->queue;
    xfer_status status = XFER_OK;
    if (stamp->mark) {
        status = xfer_fence_wait(stamp->mark->fence);
    } else if (xf_queue_borrow(queue)) {
        status = xf_queue_check(queue);
        if (status == XFER_OK)
            status = xf_queue_drain(queue, NULL);
        xf_queue_give_back(queue);
    } else if (atomic_load(&queue->left_busy)) {
        status = xf_device_order(queue->device);
    }
    return has_failed(queue) ? XFER_OK : status;
}

static xfer_status queue_behind(xfer_queue *follower, xf_stamp *stamp)
{
    xfer_status status = XFER_OK;
    if (!stamp->mark && is_here(stamp->queue) && xf_queue_borrow(stamp->queue)) {
        stamp->mark = mark_of(stamp->queue, &status);
        xf_queue_give_back(stamp->queue);
    }
    if (has_failed(stamp->queue) || (!stamp->mark && status == XFER_OK))
        return wait_for(stamp);
    XF_TRY(status);
    XF_TRY(xf_queue_check(follower));
    return xfer_queue_after(follower, stamp->mark->fence);
}

static bool always(const xf_box *hull, const void *context)
{
    (void)hull, (void)context;
    return true;
}

static bool is_settled(const xf_use *use)
{
    /* Its queue records a failure before it counts the work as done. */
    return is_reached(&use->stamp) &&
           (!use->writes || use->accounted || !has_failed(use->stamp.queue));
}

/* A failed queue does not tell how far it got, so all that it was to write counts as lost. */
static xfer_status write_off(xf_history *history)
{
    for (xf_use *use = history->uses; use < history->uses + history->count; use++) {
        use->accounted |= is_settled(use);
        if (!use->writes || use->accounted || !has_failed(use->stamp.queue))
            continue;
        for (size_t side = 0; side < XF_COUNT(history->lost); side++)
            if ((use->writes & xf_bit(side)) && !xf_set_add(&history->lost[side], &use->box))
                return XF_NO_MEMORY();
        if (!history->failed) {
            history->failed = use->stamp.queue;
            atomic_fetch_add(&history->failed->refs, 1);
        }
        use->accounted = true;
    }
    return XFER_OK;
}

static xfer_status check_not_lost(xf_history *history, const xf_touch *touch)
{
    if (history->count)
        XF_TRY(write_off(history));
    for (size_t side = 0; history->failed && side < XF_COUNT(history->lost); side++)
        for (size_t i = 0; (touch->reads & xf_bit(side)) && i < touch->count; i++)
            if (xf_set_meets(&history->lost[side], &touch->boxes[i]))
                return xf_within("the contents were lost with a queue that was to write them",
                                 xf_queue_status(history->failed));
    return XFER_OK;
}

void xf_history_overwrite(xf_history *history, const xf_touch *touch)
{
    for (size_t side = 0; history->failed && side < XF_COUNT(history->lost); side++) {
        xf_box_set *lost = &history->lost[side];
        for (size_t i = 0; (touch->writes & xf_bit(side)) && i < touch->count; i++)
            (void)xf_set_remove(lost, &touch->boxes[i]); /* Without memory, they stay lost. */
        if (lost->count > MAX_LOST)
            xf_set_merge(lost, MAX_LOST / 2, always, NULL);
    }
}

static bool conflicts(const xf_use *use, const xf_touch *touch)
{
    if (!(use->writes & touch->reads) && !(use->touches & touch->writes))
        return false;
    for (size_t i = 0; i < touch->count; i++)
        if (xf_boxes_meet(&use->box, &touch->boxes[i]))
            return true;
    return touch->everywhere;
}

static bool is_behind(const xf_history *history, const xfer_queue *queue, const xf_stamp *stamp)
{
    if (queue == stamp->queue || is_reached(stamp))
        return true;
    for (size_t i = 0; queue && i < XF_COUNT(history->followed); i++)
        if (history->followed[i].follower == queue->id &&
            history->followed[i].leader == stamp->queue->id &&
            history->followed[i].number >= stamp->number)
            return true;
    return false;
}

/* Takes unfinished work that something else has to wait for. */
static void learn_from(xf_history *history, const xf_stamp *stamp)
{
    if (history->large || stamp->progress != progress_of(stamp->queue))
        atomic_store(&history->credit, FULL_CREDIT);
}

/* The latest conflicting work on each queue. Gives the number of queues, which may be more than
 * there is room for; only if it is not are the stamps kept. */
static size_t find_blockers(xf_history *history, const xfer_queue *queue, const xf_touch *touch,
                            xf_stamp *out, size_t room)
{
    size_t count = 0;
    for (size_t i = 0; i < history->count; i++) {
        const xf_use *use = &history->uses[i];
        if (is_behind(history, queue, &use->stamp) || !conflicts(use, touch))
            continue;
        size_t at = 0;
        while (at < count && out[at].queue != use->stamp.queue)
            at++;
        if (at == room)
            return history->count;
        if (at == count || use->stamp.number >= out[at].number)
            out[at] = use->stamp;
        count += at == count;
    }
    for (size_t at = 0; at < count; at++) {
        keep(&out[at]);
        learn_from(history, &out[at]);
    }
    return count;
}

static void note_followed(xf_history *history, const xfer_queue *follower, const xf_stamp *stamp)
{
    size_t at = history->next_followed++ % XF_COUNT(history->followed);
    history->followed[at].follower = follower->id;
    history->followed[at].leader = stamp->queue->id;
    history->followed[at].number = stamp->number;
    for (size_t i = 0; i < history->count; i++) {
        xf_stamp *earlier = &history->uses[i].stamp;
        if (earlier->queue == stamp->queue && earlier->number <= stamp->number && !earlier->mark)
            earlier->mark = share(stamp->mark);
    }
}

xfer_status xf_history_follow(xf_history *history, pthread_mutex_t *lock, xfer_queue *queue,
                              const xf_touch *touch)
{
    xf_stamp few[4];
    xf_stamp *blockers = few;
    size_t count = find_blockers(history, queue, touch, few, XF_COUNT(few));
    if (count > XF_COUNT(few)) {
        blockers = malloc(count * sizeof *blockers);
        if (!blockers)
            return XF_NO_MEMORY();
        count = find_blockers(history, queue, touch, blockers, count);
    }
    xfer_status status = XFER_OK;
    for (xf_stamp *stamp = blockers; stamp < blockers + count; stamp++) {
        if (status == XFER_OK) {
            pthread_mutex_unlock(lock);
            status = queue ? queue_behind(queue, stamp) : wait_for(stamp);
            pthread_mutex_lock(lock);
        }
        if (status == XFER_OK && queue)
            note_followed(history, queue, stamp);
        let_go(stamp);
    }
    if (blockers != few)
        free(blockers);
    return status == XFER_OK ? check_not_lost(history, touch) : status;
}

static bool are_alike(const xf_use *a, const xf_use *b)
{
    return a->stamp.queue == b->stamp.queue && a->touches == b->touches && a->writes == b->writes &&
           !a->accounted;
}

/* Drops the uses that are over, or that `fresh` stands for. */
static void prune(xf_history *history, const xf_use *fresh)
{
    size_t kept = 0;
    size_t alike = 0;
    for (size_t i = 0; i < history->count; i++) {
        xf_use *use = &history->uses[i];
        bool same = are_alike(use, fresh);
        if (is_settled(use) || (same && use->stamp.number <= fresh->stamp.number &&
                                xf_box_holds(&fresh->box, &use->box))) {
            let_go(&use->stamp);
        } else {
            alike += same;
            if (kept++ != i)
                history->uses[kept - 1] = *use;
        }
    }
    history->count = kept;
    if (alike < MAX_ALIKE)
        return;

    xf_use *first = history->uses;
    while (!are_alike(first, fresh))
        first++;
    xf_use *second = first + 1;
    while (!are_alike(second, fresh))
        second++;
    xf_use *gone = first->stamp.number <= second->stamp.number ? first : second;
    first->box = second->box = xf_box_hull(&first->box, &second->box);
    let_go(&gone->stamp);
    memmove(gone, gone + 1, (size_t)(history->uses + --history->count - gone) * sizeof *gone);
}

static bool append(xf_history *history, xf_use *fresh)
{
    if (history->count == history->capacity) {
        size_t capacity = 2 * history->capacity + 2;
        xf_use *uses = realloc(history->uses, capacity * sizeof *uses);
        if (!uses)
            return false;
        history->uses = uses;
        history->capacity = capacity;
    }
    keep(&fresh->stamp);
    history->uses[history->count++] = *fresh;
    return true;
}

void xf_history_add(xf_history *history, pthread_mutex_t *lock, const xf_stamp *stamp,
                    const xf_touch *touch)
{
    for (size_t i = 0; i < touch->count; i++) {
        xf_use fresh = {*stamp, touch->boxes[i], touch->reads | touch->writes, touch->writes,
                        false};
        prune(history, &fresh);
        if (!append(history, &fresh)) {
            /* Work that cannot be remembered has to be over. */
            pthread_mutex_unlock(lock);
            (void)wait_for(stamp);
            pthread_mutex_lock(lock);
            return;
        }
    }
}

xfer_queue *xf_history_borrow(xf_history *history, const xf_touch *touch, bool idle_too)
{
    for (size_t i = history->count; i--;) {
        const xf_use *use = &history->uses[i];
        xfer_queue *queue = use->stamp.queue;
        bool suits = is_reached(&use->stamp) ? idle_too && atomic_load(&queue->completed) ==
                                                               atomic_load(&queue->submitted)
                                             : !use->stamp.mark;
        if (suits && conflicts(use, touch) && !has_failed(queue) && is_here(queue) &&
            xf_queue_borrow(queue)) {
            if (!is_reached(&use->stamp))
                learn_from(history, &use->stamp);
            atomic_fetch_add(&queue->refs, 1);
            return queue;
        }
    }
    return NULL;
}

bool xf_history_regrid(xf_history *history, const xf_grid *from, const xf_grid *to)
{
    if (history->lost[0].count || history->lost[1].count)
        return false;
    for (size_t i = 0; i < history->count; i++) {
        xf_footprint footprint;
        xf_box_regrid(from, &history->uses[i].box, to, &footprint);
        history->uses[i].box = footprint.hull;
    }
    return true;
}
