/* The queued work on an XFER_AUTO buffer, and ordering later accesses after it. */
#ifndef XF_HISTORY_H
#define XF_HISTORY_H

#include "core/access/footprint.h"
#include "core/access/stamp.h"

/* An access. `reads` and `writes` have a bit for each side; what is only written is overwritten. */
typedef struct {
    const xf_box *boxes;
    size_t count;
    unsigned reads, writes;
    bool everywhere; /* It has to follow work on other bytes too. */
} xf_touch;

/* Zeroed, it is empty. All but `credit` is under the buffer's lock. */
typedef struct {
    struct xf_use *uses; /* Oldest first. */
    size_t count, capacity;
    struct {
        uint64_t follower, leader, number; /* One queue's id, and how far it is behind another's. */
    } followed[8];
    size_t next_followed;
    xf_box_set lost[2]; /* On each side, what failed work was to write. */
    xfer_queue *failed;
    bool large;
    atomic_int credit; /* How many more stamps are worth a mark. */
} xf_history;

void xf_history_init(xf_history *history, size_t bytes, bool once);
void xf_history_finish(xf_history *history);

/* Whether the next stamp for this buffer should have a mark. */
bool xf_history_wants_mark(xf_history *history);

/* The rest is called with `lock` held. Those that are given it may let go of it meanwhile. */

/* Notes work that ends at `stamp`. */
void xf_history_add(xf_history *history, pthread_mutex_t *lock, const xf_stamp *stamp,
                    const xf_touch *touch);

/* Puts `queue`, or with NULL the caller, behind the work that conflicts with an access. Refuses to
 * read what failed work was to write. */
xfer_status xf_history_follow(xf_history *history, pthread_mutex_t *lock, xfer_queue *queue,
                              const xf_touch *touch);

/* Whether failed work is known to have spoiled any of the box, on one of these sides. */
bool xf_history_has_lost(const xf_history *history, unsigned sides, const xf_box *box);

/* Forgets that the bytes which an access overwrites were lost. */
void xf_history_overwrite(xf_history *history, const xf_touch *touch);

/* A queue that the host has to wait for in any case before this access, or with `idle_too` one that
 * wrote the bytes and has nothing left to do. It is borrowed and has a reference. May be NULL. */
xfer_queue *xf_history_borrow(xf_history *history, const xf_touch *touch, bool idle_too);

/* False, with nothing changed, if it cannot. */
bool xf_history_regrid(xf_history *history, const xf_grid *from, const xf_grid *to);

#endif
