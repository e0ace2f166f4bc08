/* A buffer marks its next uses with fences once it finds later work in its way, or if it is too
 * large to notice the cost. */
#include "core/access/history.h"

#include <stdlib.h>
#include <string.h>

#define ALWAYS_MARK_BYTES (16 * XF_MIB)
#define FIRST_CREDIT 2
#define FULL_CREDIT 16

/* Of one sort on one queue; beyond this the oldest two become one. */
#define MAX_ALIKE 16
#define MAX_LOST 64

typedef struct xf_use {
    xf_stamp stamp; /* With a reference on the queue. */
    xf_box box;
    unsigned touches, writes;
    bool accounted; /* It is known to have ended well, or its bytes have been counted as lost. */
} xf_use;

void xf_history_init(xf_history *history, size_t bytes, bool once)
{
    history->large = bytes >= ALWAYS_MARK_BYTES;
    atomic_init(&history->credit, once && !history->large ? 0 : FIRST_CREDIT);
}

void xf_history_finish(xf_history *history)
{
    for (size_t i = 0; i < history->count; i++)
        xf_stamp_let_go(&history->uses[i].stamp);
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

static bool always(const xf_box *hull, const void *context)
{
    (void)hull, (void)context;
    return true;
}

static bool is_settled(const xf_use *use)
{
    /* Its queue records a failure before it counts the work as done. */
    return xf_stamp_is_reached(&use->stamp) &&
           (!use->writes || use->accounted || !xf_queue_has_failed(use->stamp.queue));
}

/* A failed queue does not tell how far it got, so all that it was to write counts as lost. */
static xfer_status write_off(xf_history *history)
{
    for (xf_use *use = history->uses; use < history->uses + history->count; use++) {
        use->accounted |= is_settled(use);
        if (!use->writes || use->accounted || !xf_queue_has_failed(use->stamp.queue))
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

bool xf_history_has_lost(const xf_history *history, unsigned sides, const xf_box *box)
{
    for (size_t side = 0; history->failed && side < XF_COUNT(history->lost); side++)
        if ((sides & xf_bit(side)) && xf_set_meets(&history->lost[side], box))
            return true;
    return false;
}

static xfer_status check_not_lost(xf_history *history, const xf_touch *touch)
{
    if (history->count)
        XF_TRY(write_off(history));
    for (size_t i = 0; history->failed && i < touch->count; i++)
        if (xf_history_has_lost(history, touch->reads, &touch->boxes[i]))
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
    if (queue == stamp->queue || xf_stamp_is_reached(stamp))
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
    if (history->large || stamp->progress != xf_queue_progress(stamp->queue))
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
        xf_stamp_keep(&out[at]);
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
            earlier->mark = xf_mark_share(stamp->mark);
    }
}

/* A queue that was left busy counts nothing as done. */
static void note_awaited(xf_history *history, const xf_stamp *stamp)
{
    for (size_t i = 0; atomic_load(&stamp->queue->left_busy) && i < history->count; i++) {
        xf_stamp *earlier = &history->uses[i].stamp;
        if (earlier->queue == stamp->queue && earlier->number <= stamp->number)
            earlier->number = 0;
    }
}

xfer_status xf_history_follow(xf_history *history, pthread_mutex_t *lock, xfer_queue *queue,
                              const xf_touch *touch)
{
    if (!history->count)
        return check_not_lost(history, touch);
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
            status = queue ? xf_stamp_follow(queue, stamp) : xf_stamp_wait(stamp);
            pthread_mutex_lock(lock);
        }
        if (status == XFER_OK && queue)
            note_followed(history, queue, stamp);
        if (status == XFER_OK && (!queue || !stamp->mark))
            note_awaited(history, stamp);
        xf_stamp_let_go(stamp);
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
            xf_stamp_let_go(&use->stamp);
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
    xf_stamp_let_go(&gone->stamp);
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
    xf_stamp_keep(&fresh->stamp);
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
            (void)xf_stamp_wait(stamp);
            pthread_mutex_lock(lock);
            return;
        }
    }
}

static bool is_idle_to_borrow(xfer_queue *queue)
{
    return atomic_load(&queue->completed) == atomic_load(&queue->submitted) &&
           !xf_queue_needs_marks(queue);
}

xfer_queue *xf_history_borrow(xf_history *history, const xf_touch *touch, bool idle_too)
{
    for (size_t i = history->count; i--;) {
        const xf_use *use = &history->uses[i];
        xfer_queue *queue = use->stamp.queue;
        bool over = xf_stamp_is_reached(&use->stamp);
        if (!conflicts(use, touch) ||
            (over ? !idle_too || !is_idle_to_borrow(queue) : use->stamp.mark != NULL) ||
            xf_queue_has_failed(queue) || !xf_queue_is_here(queue) || !xf_queue_borrow(queue))
            continue;
        if (xf_queue_capturing(queue)) {
            xf_queue_give_back(queue);
            continue;
        }
        if (!over)
            learn_from(history, &use->stamp);
        xf_queue_ref(queue);
        return queue;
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
