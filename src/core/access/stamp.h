/* Points in a queue's work, and getting behind them.
 *
 * A point is known by its submission number, which costs no driver call. Waiting for it then means
 * waiting for all that the queue has been given since, unless it is marked with a fence. */
#ifndef XF_STAMP_H
#define XF_STAMP_H

#include "core/queue/queue.h"

/* It holds a reference on `mark`, but none on the queue. */
typedef struct {
    xfer_queue *queue;
    uint64_t number;      /* Of the last submission before it; 0 is always reached. */
    uint64_t progress;    /* Changes when the queue is known to have been given more work. */
    struct xf_mark *mark; /* A fence at this point or later, or NULL. */
} xf_stamp;

static inline bool xf_stamp_is_reached(const xf_stamp *stamp)
{
    return atomic_load(&stamp->queue->completed) >= stamp->number &&
           (!stamp->number || !atomic_load(&stamp->queue->left_busy));
}

/* Only its own thread can put anything on a per-thread stream. */
static inline bool xf_queue_is_here(const xfer_queue *queue)
{
    return xf_queue_stream_here(queue) == queue->stream;
}

/* A release is counted as a submission, but it is the acquire that tells of more work to come: the
 * releases after one kernel all have the same progress. */
static inline uint64_t xf_queue_progress(const xfer_queue *queue)
{
    return atomic_load(&queue->submitted) - atomic_load(&queue->lease_balance);
}

/* Whether the application's later kernels on this queue must hold up nobody. A blocking copy would
 * make the host wait for them too, but nothing else makes another queue's kernels do so. */
bool xf_queue_needs_marks(xfer_queue *queue);

/* Tell the queue of the application's kernels, which lie between these two. */
void xf_kernels_may_follow(xfer_queue *queue);
void xf_kernels_were_queued(xfer_queue *queue);

/* The present end of the queue. Hold no lock. */
xf_stamp xf_stamp_of(xfer_queue *queue, bool marked);
void xf_stamp_finish(xf_stamp *stamp);

/* Takes a reference on the mark, which may be NULL. */
struct xf_mark *xf_mark_share(struct xf_mark *mark);

/* Take and drop references on both the mark and the queue. */
void xf_stamp_keep(const xf_stamp *stamp);
void xf_stamp_let_go(xf_stamp *stamp);

/* These put the caller, or another queue, behind the stamp; the second may give it a mark. They do
 * not report the failure of the stamp's own queue. Hold no lock. */
xfer_status xf_stamp_wait(const xf_stamp *stamp);
xfer_status xf_stamp_follow(xfer_queue *follower, xf_stamp *stamp);

/* Refuses an independent queue that is being captured. Only a mark can lead to its work for
 * certain, and none can be made there. */
xfer_status xf_stamp_check(xfer_queue *queue);

#endif
