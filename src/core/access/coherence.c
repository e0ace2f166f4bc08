/* Keeping the two sides of an XFER_AUTO buffer in step.
 *
 * Bytes count as current on a side once their copy is queued; the history orders whoever uses them.
 * While a copy is being submitted it is listed as a move, and only those who need its bytes wait.
 * The functions that take a mirror run under its lock, and may let go of it meanwhile. */
#include "core/access/mirror.h"

#include <stdlib.h>
#include <xfer/xfer.h>

/* A side with more stale boxes than the first is brought down to the second. */
#define MAX_BOXES 128
#define TIDY_BOXES 64

/* Fewer boxes are quicker as a copy each. */
#define FEWEST_IN_BATCH 6

typedef struct {
    xf_link link;
    xf_where to;
    xf_box_set boxes;
    xf_box hull;
} move;

static unsigned bit_of(xf_where where)
{
    return 1U << where;
}

static bool is_moving(const xf_mirror *mirror, const xf_box *box, unsigned to)
{
    for (const xf_link *link = mirror->moves.next; link != &mirror->moves; link = link->next) {
        const move *m = XF_CONTAINER(link, move, link);
        if ((bit_of(m->to) & to) && xf_set_meets(&m->boxes, box))
            return true;
    }
    return false;
}

#define EITHER_SIDE 3U

static bool is_held_up(const xf_mirror *mirror, const xf_lease *lease)
{
    unsigned to = lease->access == XFER_READ ? bit_of(lease->where) : EITHER_SIDE;
    for (size_t i = 0; i < lease->footprint.count; i++)
        if (is_moving(mirror, &lease->footprint.boxes[i], to))
            return true;
    return false;
}

static void wait_for_moves(xf_mirror *mirror, const xf_lease *lease)
{
    while (!xf_list_empty(&mirror->moves) && is_held_up(mirror, lease))
        pthread_cond_wait(&mirror->moved, &mirror->lock);
}

/* Housekeeping leaves such a box alone. */
static bool is_spoken_for(const xf_mirror *mirror, const xf_box *box)
{
    for (const xf_lease *held = atomic_load(&mirror->buffer->leases); held; held = held->next)
        if (xf_footprint_meets(&held->footprint, box))
            return true;
    return is_moving(mirror, box, EITHER_SIDE) ||
           xf_history_has_lost(&mirror->history, EITHER_SIDE, box);
}

size_t xf_mirror_stale_bytes(const xf_mirror *mirror, const xf_lease *lease, xf_where where)
{
    size_t bytes = 0;
    for (size_t i = 0; mirror->stale[where].count && i < lease->footprint.count; i++)
        bytes += xf_set_bytes_in(&mirror->stale[where], &lease->footprint.boxes[i]);
    return bytes;
}

static xf_touch copy_to(xf_where to, const xf_box *boxes, size_t count)
{
    return (xf_touch){boxes, count, bit_of(xf_elsewhere(to)), bit_of(to), false};
}

static bool include(move *m, const xf_box *box)
{
    m->hull = m->boxes.count ? xf_box_hull(&m->hull, box) : *box;
    return xf_set_append(&m->boxes, box);
}

/* The stale bytes under the lease, or with NULL all that are not spoken for. */
static xfer_status choose_boxes(const xf_mirror *mirror, const xf_lease *lease, move *m)
{
    const xf_box_set *stale = &mirror->stale[m->to];
    for (const xf_box *box = xf_set_boxes(stale), *end = box + stale->count; box < end; box++) {
        if (!lease && !is_spoken_for(mirror, box) && !include(m, box))
            return XF_NO_MEMORY();
        for (size_t i = 0; lease && i < lease->footprint.count; i++) {
            xf_box common = xf_box_common(box, &lease->footprint.boxes[i]);
            if (xf_boxes_meet(box, &lease->footprint.boxes[i]) && !include(m, &common))
                return XF_NO_MEMORY();
        }
    }
    return XFER_OK;
}

/* Needs no lock: the grid stays while there is a move. */
static xfer_status submit(xf_mirror *mirror, const move *m, xfer_queue *queue)
{
    xfer_buffer *dst = atomic_load(&mirror->memory[m->to]);
    xfer_buffer *src = atomic_load(&mirror->memory[xf_elsewhere(m->to)]);
    const xf_box *boxes = xf_set_boxes(&m->boxes);
    size_t count = m->boxes.count;
    if (count < FEWEST_IN_BATCH) {
        for (size_t i = 0; i < count; i++)
            XF_TRY(xfer_copy_async(queue, xf_view_of_box(&mirror->grid, &boxes[i], dst),
                                   xf_view_of_box(&mirror->grid, &boxes[i], src)));
        return XFER_OK;
    }
    xfer_view *views = malloc(2 * count * sizeof *views);
    if (!views)
        return XF_NO_MEMORY();
    for (size_t i = 0; i < count; i++) {
        views[i] = xf_view_of_box(&mirror->grid, &boxes[i], dst);
        views[count + i] = xf_view_of_box(&mirror->grid, &boxes[i], src);
    }
    xfer_status status = xfer_copy_batch(queue, views, views + count, count);
    free(views);
    return status;
}

static xfer_status run_move(xf_mirror *mirror, const move *m, xfer_queue *queue, bool awaited)
{
    xf_history *history = &mirror->history;
    xf_touch touch = copy_to(m->to, xf_set_boxes(&m->boxes), m->boxes.count);
    XF_TRY(xf_history_follow(history, &mirror->lock, queue, &touch));
    pthread_mutex_unlock(&mirror->lock);
    xfer_status status = submit(mirror, m, queue);
    xf_stamp stamp =
        xf_stamp_of(queue, status == XFER_OK && !awaited && xf_history_wants_mark(history));
    pthread_mutex_lock(&mirror->lock);

    /* A part of a copy that failed may still be under way, but its bytes stay stale. */
    xf_touch done = status == XFER_OK ? copy_to(m->to, &m->hull, 1)
                                      : (xf_touch){&m->hull, 1, EITHER_SIDE, 0, false};
    xf_history_add(history, &mirror->lock, &stamp, &done);
    xf_stamp_finish(&stamp);
    XF_TRY(status);
    xf_history_overwrite(history, &touch);
    for (size_t i = 0; i < touch.count; i++)
        if (!xf_set_remove(&mirror->stale[m->to], &touch.boxes[i]))
            return XF_NO_MEMORY();
    return XFER_OK;
}

/* Queues the copies for choose_boxes(). */
static xfer_status move_on(xf_mirror *mirror, const xf_lease *lease, xf_where to, xfer_queue *queue,
                           bool awaited)
{
    move m = {.to = to};
    if (lease)
        wait_for_moves(mirror, lease);
    xfer_status status = choose_boxes(mirror, lease, &m);
    if (status == XFER_OK && m.boxes.count) {
        xf_list_append(&mirror->moves, &m.link);
        status = run_move(mirror, &m, queue, awaited);
        xf_list_remove(&m.link);
        pthread_cond_broadcast(&mirror->moved);
    }
    xf_set_finish(&m.boxes);
    return status;
}

/* The same for a caller with no queue; they are done on return. They follow the kernel on its own
 * queue where that has to be waited for anyway. */
static xfer_status move_now(xf_mirror *mirror, const xf_lease *lease, xf_where to)
{
    xfer_queue *borrowed = NULL;
    if (lease) {
        xf_touch touch = copy_to(to, lease->footprint.boxes, lease->footprint.count);
        /* Staging is quickest with nothing ahead. */
        if (mirror->placement.host == XFER_PAGEABLE)
            XF_TRY(xf_history_follow(&mirror->history, &mirror->lock, NULL, &touch));
        borrowed = xf_history_borrow(&mirror->history, &touch, mirror->use.once);
    }
    xfer_queue *queue = borrowed;
    if (!borrowed) {
        pthread_mutex_unlock(&mirror->lock);
        xfer_status taken = xf_errands_take(&mirror->errands, mirror->buffer->device, &queue);
        pthread_mutex_lock(&mirror->lock);
        XF_TRY(taken);
    }
    xfer_status status = move_on(mirror, lease, to, queue, true);
    pthread_mutex_unlock(&mirror->lock);
    status = xf_first_failure(status, xf_queue_await(queue, NULL));
    if (borrowed) {
        xf_queue_give_back(queue);
        xf_queue_unref(queue);
    } else {
        xf_errands_put(&mirror->errands, queue);
    }
    pthread_mutex_lock(&mirror->lock);
    return status;
}

static xfer_status bring(xf_mirror *mirror, const xf_lease *lease, xf_where to, xfer_queue *queue)
{
    return queue ? move_on(mirror, lease, to, queue, false) : move_now(mirror, lease, to);
}

typedef struct {
    const xf_mirror *mirror;
    xf_where where;
} merging;

/* All of a hull will be copied from the other side, so all of it has to be current there. */
static bool may_merge(const xf_box *hull, const void *context)
{
    const merging *m = context;
    const xf_grid *grid = &m->mirror->grid;
    return xf_grid_offset(grid, hull->high[0], hull->high[1] - 1, hull->high[2] - 1) <=
               grid->bytes &&
           !xf_set_meets(&m->mirror->stale[xf_elsewhere(m->where)], hull) &&
           !is_spoken_for(m->mirror, hull);
}

/* The caller needs none of these bytes, so a failure to move them is not its concern. */
static void tidy(xf_mirror *mirror, xfer_queue *queue)
{
    xf_box_set *stale = mirror->stale;
    for (xf_where where = XF_AT_DEVICE; where <= XF_AT_HOST; where++) {
        if (stale[where].count <= xf_max(MAX_BOXES, mirror->tidy_from))
            continue;
        xf_set_merge(&stale[where], TIDY_BOXES, may_merge, &(merging){mirror, where});
        if (stale[where].count > TIDY_BOXES && atomic_load(&mirror->memory[XF_AT_HOST]))
            (void)bring(mirror, NULL, where, queue);
        /* What is left is spoken for, and trying again at once would not help. */
        mirror->tidy_from = 2 * stale[where].count;
    }
}

static bool keeps_contents(const xf_lease *lease)
{
    return lease->access != XFER_DISCARD || !lease->footprint.exact;
}

static xf_touch touch_of(const xf_lease *lease)
{
    unsigned side = bit_of(lease->where);
    return (xf_touch){lease->footprint.boxes, lease->footprint.count,
                      keeps_contents(lease) ? side : 0, lease->exclusive ? side : 0, lease->maps};
}

static xfer_status count_as_written(xf_mirror *mirror, const xf_lease *lease)
{
    for (size_t i = 0; mirror->paired && i < lease->footprint.count; i++) {
        const xf_box *box = &lease->footprint.boxes[i];
        if (!xf_set_remove(&mirror->stale[lease->where], box) ||
            !xf_set_add(&mirror->stale[xf_elsewhere(lease->where)], box))
            return XF_NO_MEMORY();
    }
    if (!keeps_contents(lease)) {
        xf_touch touch = touch_of(lease);
        xf_history_overwrite(&mirror->history, &touch);
    }
    return XFER_OK;
}

static xfer_status make_ready(xf_mirror *mirror, const xf_lease *lease)
{
    tidy(mirror, lease->queue);
    for (;;) {
        wait_for_moves(mirror, lease);
        size_t stale = xf_mirror_stale_bytes(mirror, lease, lease->where);
        if (stale && keeps_contents(lease)) {
            XF_TRY(bring(mirror, lease, lease->where, lease->queue));
            continue;
        }
        xf_touch touch = touch_of(lease);
        XF_TRY(xf_history_follow(&mirror->history, &mirror->lock, lease->queue, &touch));
        /* Meanwhile the holder of an interleaved view may have fetched what is to be discarded. */
        if (!stale || (!is_held_up(mirror, lease) &&
                       stale == xf_mirror_stale_bytes(mirror, lease, lease->where)))
            return lease->access == XFER_READ ? XFER_OK : count_as_written(mirror, lease);
    }
}

xfer_status xf_mirror_make_ready(xf_lease *lease)
{
    xf_mirror *mirror = lease->view.buffer->mirror;
    pthread_mutex_lock(&mirror->lock);
    xfer_status status = make_ready(mirror, lease);
    pthread_mutex_unlock(&mirror->lock);
    return status;
}

xfer_status xf_mirror_fetch(xf_lease *lease)
{
    xf_mirror *mirror = lease->view.buffer->mirror;
    pthread_mutex_lock(&mirror->lock);
    tidy(mirror, lease->queue);
    xfer_status status = bring(mirror, lease, lease->where, lease->queue);
    pthread_mutex_unlock(&mirror->lock);
    return status;
}

void xf_mirror_end(xf_lease *lease, const xf_stamp *stamp)
{
    xf_mirror *mirror = lease->view.buffer->mirror;
    pthread_mutex_lock(&mirror->lock);
    if (stamp) {
        xf_touch touch = touch_of(lease);
        xf_history_add(&mirror->history, &mirror->lock, stamp, &touch);
    }
    xf_lease_end(lease);
    pthread_mutex_unlock(&mirror->lock);
}
