/* Once threads meet at a pool's lock, each lane keeps the blocks that it frees and takes them
 * again under a lock of its own. A pool with one user never has stashes.
 *
 * The pool's counts hear of this late. What a lane frees becomes its credit, and it takes only what
 * that covers, so the pool's count of requested bytes is never too low and no peak is missed. It is
 * too high by the other lanes' credit, which is no more than their stashes hold, and so a peak can
 * be. For an exact peak, threads that each rise and fall would have to agree at every rise. */
#ifndef XF_STASH_H
#define XF_STASH_H

#include "core/memory/pool.h"

typedef struct {
    xf_block *block; /* NULL for none. */
    bool in_use;     /* By earlier work on the queue that it was taken for. */
    bool counted;    /* If not, the taker has to add it to the pool's counts. */
} xf_stashed;

/* These two take no lock of the pool's unless a stash overflows, and do nothing while the stashes
 * are closed. With a `vigil`, it waits for a block that is still in use. */
xf_stashed xf_stash_take(xf_pool *pool, size_t bytes, size_t block_bytes, xfer_queue *queue,
                         xf_vigil *vigil);
bool xf_stash_put(xf_pool *pool, xf_block *block, size_t bytes, bool in_use, xfer_queue *queue);

/* Takes the pool's lock, and opens the stashes if it had to wait. */
void xf_pool_lock_or_stash(xf_pool *pool);

/* Before the pool grows: gives it what large stashes can spare, and tells whether there was any. */
bool xf_stashes_give_way(xf_pool *pool);

/* The rest run under the pool's lock. */

/* Takes the credit of the caller's lane off the pool's counts. */
void xf_stash_settle(xf_pool *pool);

/* Gives the pool all blocks and exact counts. Tells whether there were any blocks. */
bool xf_stashes_close(xf_pool *pool);

#endif
