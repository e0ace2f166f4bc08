/* Once threads meet at a pool's lock, each lane keeps the blocks that it frees and takes them
 * again under a lock of its own. A pool with one user never has stashes.
 *
 * The pool's counts hear of this late. What a lane frees becomes its credit, and it takes only what
 * that covers, so the pool's count of requested bytes is never too low and no peak is missed. */
#ifndef XF_STASH_H
#define XF_STASH_H

#include "core/memory/pool.h"

typedef struct {
    xf_block *block; /* NULL for none. */
    bool in_use;     /* By earlier work on the queue that it was taken for. */
    bool counted;    /* If not, the taker has to add it to the pool's counts. */
} xf_stashed;

/* These two take no lock of the pool's unless a stash overflows, and do nothing while the stashes
 * are closed. With `patience`, a block that is still in use gets that many nanoseconds. */
xf_stashed xf_stash_take(xf_pool *pool, size_t bytes, size_t block_bytes, xfer_queue *queue,
                         uint64_t patience);
bool xf_stash_put(xf_pool *pool, xf_block *block, size_t bytes, bool in_use, xfer_queue *queue);

/* Takes the pool's lock, and opens the stashes if it had to wait. */
void xf_pool_lock_or_stash(xf_pool *pool);

/* Whether they hold so much that the pool should have it back before it grows. */
bool xf_stashes_hoard(xf_pool *pool);

/* The rest run under the pool's lock. */

/* Brings `requested` down to its peak if credit accounts for the excess, else makes it exact. */
void xf_stashes_settle(xf_pool *pool);

/* Gives the pool all blocks and exact counts. Tells whether there were any blocks. */
bool xf_stashes_close(xf_pool *pool);

#endif
