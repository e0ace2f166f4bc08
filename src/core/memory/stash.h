/* Once threads meet at a pool's lock, each lane keeps the small blocks that it frees and takes them
 * again under a lock of its own. A pool with one user never has stashes.
 *
 * The pool's counts hear of this late. What a lane frees becomes its credit, and it takes only what
 * that covers, so the pool's count of requested bytes is never too low and no peak is missed. */
#ifndef XF_STASH_H
#define XF_STASH_H

#include "core/memory/pool.h"

#define XF_STASHED_BLOCK (256 * XF_KIB) /* The largest. */

/* These two take no lock of the pool's unless a stash overflows. The pool has stashes. */
xf_block *xf_stash_take(xf_pool *pool, size_t bytes, size_t block_bytes);
bool xf_stash_put(xf_pool *pool, xf_block *block, size_t bytes, bool in_use);

static inline bool xf_stashes_serve(xf_pool *pool, size_t block_bytes)
{
    return block_bytes <= XF_STASHED_BLOCK && atomic_load(&pool->stashing);
}

/* Takes the pool's lock for a block of that size, and opens the stashes if it had to wait. */
void xf_pool_lock_for(xf_pool *pool, size_t block_bytes);

/* The rest run under the pool's lock. */

/* Brings `requested` down to its peak if credit accounts for the excess, else makes it exact. */
void xf_stashes_settle(xf_pool *pool);

/* Gives the pool all blocks and exact counts. Tells whether there were any blocks. */
bool xf_stashes_close(xf_pool *pool);

#endif
