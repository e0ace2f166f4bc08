#include "core/memory/stash.h"

#include "core/memory/reclaim.h"
#include "core/os/lane.h"
#include "core/queue/queue.h"

#include <stdlib.h>

/* A lane has room for DEPTH of its largest block, or LEAST_ROOM, and for MOST_BLOCKS. From half of
 * either limit, it is worth asking the driver about blocks that wait. */
#define DEPTH 32
#define LEAST_ROOM (2 * XF_MIB)
#define MOST_BLOCKS 512

/* Lanes that are short again this soon after giving up their blocks use them side by side. Taking
 * them each time would keep the pool too small for that, and the threads at its lock. */
#define SWEEP_EVERY (10 * XF_MS)

#define SHELVES 61 /* A prime, which spreads the powers of two. */

typedef struct {
    char gap[XF_APART];
    pthread_mutex_t lock;
    size_t blocks, bytes, room;
    size_t credit, frees; /* What the pool has yet to take off `requested` and `buffers`. */
    /* By size and queue: blocks that are out of use, whose `freed` is 0, then the others, oldest
     * first. */
    xf_link shelves[SHELVES];
} stash;

struct xf_stashes {
    _Atomic uint64_t horizon; /* A block is out of use once this has reached its `freed`. */
    uint64_t next_sweep;      /* Under the pool's lock. */
    stash lanes[XF_LANES];
};

static xf_link *shelf_for(stash *own, size_t block_bytes, const xfer_queue *queue)
{
    return &own->shelves[(block_bytes / XF_ALIGNMENT + (queue ? queue->id : 0)) % SHELVES];
}

/* Ordinary memory that piles up has to reach the pool, which gives it back to the system. */
static size_t room_for(const xf_pool *pool, size_t block_bytes)
{
    bool ordinary = pool->device->caps.source[pool->kind] == XF_SOURCE_PAGES;
    return xf_clamp(DEPTH * block_bytes, LEAST_ROOM,
                    ordinary ? XF_POOL_CACHE / XF_LANES : SIZE_MAX);
}

static _Atomic uint64_t *horizon_for(struct xf_stashes *all, xfer_queue *queue)
{
    return queue ? &queue->horizon.passed : &all->horizon;
}

static bool is_in_use(struct xf_stashes *all, const xf_block *block)
{
    return block->freed > atomic_load(horizon_for(all, block->queue));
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

void xf_pool_lock_or_stash(xf_pool *pool)
{
    if (!xf_pool_lock(pool) || pool->needy || atomic_load(&pool->stashing))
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
            xf_pool_accept(pool, block, is_in_use(pool->stashes, block), block->queue);
        }
    }
    own->bytes = own->room = 0;
    settle(pool, own);
}

void xf_stash_settle(xf_pool *pool)
{
    if (!atomic_load(&pool->stashing))
        return;
    stash *own = &pool->stashes->lanes[xf_lane()];
    pthread_mutex_lock(&own->lock);
    settle(pool, own);
    pthread_mutex_unlock(&own->lock);
}

bool xf_stashes_close(xf_pool *pool)
{
    if (!atomic_exchange(&pool->stashing, false))
        return false;
    stash *lanes = pool->stashes->lanes;
    bool any_blocks = false;
    /* With all locks held together, the counts are those of one moment. */
    for (size_t lane = 0; lane < XF_LANES; lane++)
        pthread_mutex_lock(&lanes[lane].lock);
    for (size_t lane = 0; lane < XF_LANES; lane++) {
        any_blocks |= lanes[lane].blocks != 0;
        empty(pool, &lanes[lane]);
        pthread_mutex_unlock(&lanes[lane].lock);
    }
    return any_blocks;
}

/* Under the pool's lock. */
static bool empty_if_over(xf_pool *pool, stash *own, size_t bytes)
{
    pthread_mutex_lock(&own->lock);
    bool over = own->bytes > bytes;
    if (over)
        empty(pool, own);
    pthread_mutex_unlock(&own->lock);
    return over;
}

bool xf_stashes_give_way(xf_pool *pool)
{
    if (!atomic_load(&pool->stashing))
        return false;
    struct xf_stashes *all = pool->stashes;
    uint64_t now = xf_os_now();
    xf_pool_lock(pool);
    bool any = empty_if_over(pool, &all->lanes[xf_lane()], LEAST_ROOM);
    bool due = now >= all->next_sweep;
    for (size_t lane = 0; due && lane < XF_LANES; lane++) {
        if (empty_if_over(pool, &all->lanes[lane], LEAST_ROOM)) {
            all->next_sweep = now + SWEEP_EVERY;
            any = true;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return any;
}

typedef struct {
    size_t bytes, block_bytes;
    xfer_queue *queue;
    xf_stashed got;
    /* A block would fit if the horizon of `awaited` moved, and the lane is running out of room. */
    bool pending, urgent;
    xfer_queue *awaited;
} search;

/* Under the lane's lock. Looks among the blocks that were freed on `queue`. */
static bool take_freed_on(xf_pool *pool, stash *own, search *s, xfer_queue *queue)
{
    xf_block *block = first_on(shelf_for(own, s->block_bytes, queue));
    if (!block || block->bytes != s->block_bytes || block->queue != queue)
        return false;
    bool in_use = is_in_use(pool->stashes, block);
    if (in_use && (!queue || xf_pool_is_host_memory(pool))) {
        s->awaited = s->pending ? s->awaited : queue;
        s->pending = true;
        s->urgent = own->blocks >= MOST_BLOCKS / 2 || own->bytes >= own->room / 2;
        return false;
    }
    xf_list_remove(&block->link);
    own->blocks--;
    own->bytes -= block->bytes;
    bool counted = own->credit >= s->bytes && own->credit - s->bytes <= own->bytes;
    s->got = (xf_stashed){block, in_use, counted};
    if (counted) {
        own->credit -= s->bytes;
        own->frees--;
    }
    return true;
}

static bool take(xf_pool *pool, search *s)
{
    stash *own = &pool->stashes->lanes[xf_lane()];
    s->pending = s->urgent = false;
    pthread_mutex_lock(&own->lock);
    bool found =
        (s->queue && take_freed_on(pool, own, s, s->queue)) || take_freed_on(pool, own, s, NULL);
    pthread_mutex_unlock(&own->lock);
    return found;
}

static bool move_horizon(xf_pool *pool, xfer_queue *queue, uint64_t until)
{
    xfer_status status =
        queue ? xf_horizon_of_queue(queue, &until) : xf_pool_horizon(pool, false, &until);
    xf_raise(horizon_for(pool->stashes, queue), until);
    return status == XFER_OK;
}

xf_stashed xf_stash_take(xf_pool *pool, size_t bytes, size_t block_bytes, xfer_queue *queue,
                         xf_vigil *vigil)
{
    search s = {.bytes = bytes, .block_bytes = block_bytes, .queue = queue};
    if (!atomic_load(&pool->stashing) || take(pool, &s) || !(vigil ? s.pending : s.urgent))
        return s.got;
    uint64_t now = xf_clock_tick();
    for (bool again = true; again && move_horizon(pool, s.awaited, now) && !take(pool, &s);)
        again = vigil && s.pending && xf_vigil_goes_on(vigil);
    return s.got;
}

bool xf_stash_put(xf_pool *pool, xf_block *block, size_t bytes, bool in_use, xfer_queue *queue)
{
    if (!atomic_load(&pool->stashing))
        return false;
    stash *own = &pool->stashes->lanes[xf_lane()];
    pthread_mutex_lock(&own->lock);
    own->room = xf_max(own->room, room_for(pool, block->bytes));
    bool fits = own->blocks < MOST_BLOCKS && own->bytes + block->bytes <= own->room;
    bool full = !fits && own->blocks;
    bool kept = fits && atomic_load(&pool->stashing);
    if (kept) {
        block->queue = in_use ? queue : NULL;
        block->freed = in_use ? xf_clock_read() + 1 : 0;
        xf_link *shelf = shelf_for(own, block->bytes, block->queue);
        xf_list_append(in_use ? shelf : shelf->next, &block->link);
        own->blocks++;
        own->bytes += block->bytes;
        own->credit += bytes;
        own->frees++;
    }
    pthread_mutex_unlock(&own->lock);

    /* They may be of sizes that the lane no longer wants. */
    if (full) {
        xf_pool_lock(pool);
        (void)empty_if_over(pool, own, 0);
        pthread_mutex_unlock(&pool->lock);
    }
    return kept;
}
