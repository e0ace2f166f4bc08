#include "core/memory/stash.h"

#include "core/memory/reclaim.h"
#include "core/os/lane.h"

#include <stdlib.h>

/* A lane's limits. From half of either, it is worth asking the driver about blocks that wait. */
#define MOST_BYTES (2 * XF_MIB)
#define MOST_BLOCKS 512

#define SHELVES 61 /* A prime, which spreads the powers of two. */

typedef struct {
    char gap[XF_APART];
    pthread_mutex_t lock;
    size_t blocks, bytes;
    size_t credit, frees; /* What the pool has yet to take off `requested` and `buffers`. */
    /* By size: blocks that are out of use, whose `freed` is 0, then the others, oldest first. */
    xf_link shelves[SHELVES];
} stash;

struct xf_stashes {
    _Atomic uint64_t horizon; /* A block is out of use once this has reached its `freed`. */
    atomic_bool any_credit;
    stash lanes[XF_LANES];
};

static xf_link *shelf_for(stash *own, size_t block_bytes)
{
    return &own->shelves[block_bytes / XF_ALIGNMENT % SHELVES];
}

static xf_block *first_on(xf_link *shelf)
{
    return xf_list_empty(shelf) ? NULL : XF_CONTAINER(shelf->next, xf_block, link);
}

static struct xf_stashes *make_stashes(void)
{
    struct xf_stashes *all = calloc(1, sizeof *all);
    for (size_t lane = 0; all && lane < XF_LANES; lane++) {
        pthread_mutex_init(&all->lanes[lane].lock, NULL);
        for (size_t i = 0; i < SHELVES; i++)
            xf_list_init(&all->lanes[lane].shelves[i]);
    }
    return all;
}

void xf_pool_lock_for(xf_pool *pool, size_t block_bytes)
{
    if (pthread_mutex_trylock(&pool->lock) == 0)
        return;
    pthread_mutex_lock(&pool->lock);
    if (block_bytes > XF_STASHED_BLOCK || pool->needy || atomic_load(&pool->stashing))
        return;
    if (!pool->stashes)
        pool->stashes = make_stashes();
    atomic_store(&pool->stashing, pool->stashes != NULL);
}

/* The next two run under both locks. */

static void settle(xf_pool *pool, stash *own)
{
    pool->requested -= own->credit;
    pool->buffers -= own->frees;
    own->credit = own->frees = 0;
}

static void empty(xf_pool *pool, stash *own)
{
    for (xf_link *shelf = own->shelves; own->blocks; shelf++) {
        for (xf_block *block; (block = first_on(shelf)); own->blocks--) {
            xf_list_remove(&block->link);
            xf_pool_accept(pool, block, block->freed > atomic_load(&pool->stashes->horizon), NULL);
        }
    }
    own->bytes = 0;
}

/* With all locks held together, the counts are those of one moment. */
static bool gather(xf_pool *pool, bool blocks_too)
{
    stash *lanes = pool->stashes->lanes;
    bool any_blocks = false;
    for (size_t lane = 0; lane < XF_LANES; lane++)
        pthread_mutex_lock(&lanes[lane].lock);
    atomic_store(&pool->stashes->any_credit, false);
    for (size_t lane = 0; lane < XF_LANES; lane++) {
        any_blocks |= lanes[lane].blocks != 0;
        settle(pool, &lanes[lane]);
        if (blocks_too)
            empty(pool, &lanes[lane]);
        pthread_mutex_unlock(&lanes[lane].lock);
    }
    return any_blocks;
}

void xf_stashes_settle(xf_pool *pool)
{
    if (!atomic_load(&pool->stashing) || !atomic_load(&pool->stashes->any_credit))
        return;
    stash *own = &pool->stashes->lanes[xf_lane()];
    pthread_mutex_lock(&own->lock);
    settle(pool, own);
    pthread_mutex_unlock(&own->lock);
    if (pool->requested > pool->peak_requested)
        (void)gather(pool, false);
}

bool xf_stashes_close(xf_pool *pool)
{
    return atomic_exchange(&pool->stashing, false) && gather(pool, true);
}

/* *worth_asking tells that there would be a block if the horizon moved. */
static xf_block *take(struct xf_stashes *all, size_t bytes, size_t block_bytes, bool *worth_asking)
{
    stash *own = &all->lanes[xf_lane()];
    pthread_mutex_lock(&own->lock);
    xf_block *block = first_on(shelf_for(own, block_bytes));
    bool fits = block && block->bytes == block_bytes && own->credit >= bytes;
    bool ready = fits && block->freed <= atomic_load(&all->horizon);
    if (ready) {
        xf_list_remove(&block->link);
        own->blocks--;
        own->bytes -= block_bytes;
        own->credit -= bytes;
        own->frees--;
    }
    *worth_asking =
        fits && !ready && (own->blocks >= MOST_BLOCKS / 2 || own->bytes >= MOST_BYTES / 2);
    pthread_mutex_unlock(&own->lock);
    return ready ? block : NULL;
}

xf_block *xf_stash_take(xf_pool *pool, size_t bytes, size_t block_bytes)
{
    bool worth_asking = false;
    xf_block *block = take(pool->stashes, bytes, block_bytes, &worth_asking);
    if (!worth_asking)
        return block;
    uint64_t until = xf_clock_tick();
    (void)xf_pool_horizon(pool, false, &until);
    xf_raise(&pool->stashes->horizon, until);
    return take(pool->stashes, bytes, block_bytes, &worth_asking);
}

bool xf_stash_put(xf_pool *pool, xf_block *block, size_t bytes, bool in_use)
{
    struct xf_stashes *all = pool->stashes;
    stash *own = &all->lanes[xf_lane()];
    pthread_mutex_lock(&own->lock);
    bool full = own->blocks == MOST_BLOCKS || own->bytes + block->bytes > MOST_BYTES;
    bool kept = !full && atomic_load(&pool->stashing);
    if (kept) {
        xf_link *shelf = shelf_for(own, block->bytes);
        block->freed = in_use ? xf_clock_read() + 1 : 0;
        xf_list_append(in_use ? shelf : shelf->next, &block->link);
        own->blocks++;
        own->bytes += block->bytes;
        own->credit += bytes;
        own->frees++;
        if (!atomic_load(&all->any_credit))
            atomic_store(&all->any_credit, true);
    }
    pthread_mutex_unlock(&own->lock);

    /* They may be of sizes that the lane no longer wants. */
    if (full) {
        pthread_mutex_lock(&pool->lock);
        pthread_mutex_lock(&own->lock);
        empty(pool, own);
        pthread_mutex_unlock(&own->lock);
        pthread_mutex_unlock(&pool->lock);
    }
    return kept;
}
