/* Taking blocks, and growing to have them. reclaim.c has the way back. */
#include "core/memory/reclaim.h"

#include "core/memory/poison.h"
#include "core/memory/stash.h"
#include "core/queue/graphs.h"
#include "core/queue/queue.h"
#include "core/trace/call.h"

#include <stdlib.h>

/* With this many blocks waiting, collect even though there is room, to bound their bookkeeping. */
#define COLLECT_EVERY 1024

/* One small, long-lived block would keep a huge idle slab from ever being released. */
#define SMALL_BLOCK XF_MIB
#define HUGE_SLAB (64 * XF_MIB)

/* How far back to look among the blocks that were freed on a queue. */
#define RECENT_BLOCKS 16

#define BLOCKS_TO_A_WAIT 64

#define FIRST_BACKOFF (XF_US / 4)
#define LAST_BACKOFF (32 * XF_US)

/* The lock is held for far less time than it takes to sleep and be woken. A thread that finds it
 * taken stays away for longer each time, so the holder keeps the pool in its cache meanwhile. */
bool xf_pool_lock(xf_pool *pool)
{
    if (pthread_mutex_trylock(&pool->lock) == 0)
        return false;
    for (uint64_t backoff = FIRST_BACKOFF, since = 0; backoff <= LAST_BACKOFF; backoff *= 2) {
        for (uint64_t end = xf_os_now() + backoff; xf_os_now() < end;)
            xf_os_spin_keenly(&since);
        if (pthread_mutex_trylock(&pool->lock) == 0)
            return true;
    }
    pthread_mutex_lock(&pool->lock);
    return true;
}

size_t xf_pool_default_limit(const xf_pool *pool)
{
    size_t host = pool->device->config.host_bytes;
    switch (pool->kind) {
    case XFER_DEVICE:
        return xf_round_up(pool->device->caps.info.memory_bytes, XF_HUGE_PAGE);
    case XFER_PINNED: /* Together these two leave the system some memory that it can page. */
        return host / 2;
    case XFER_ZERO_COPY:
        return host / 4;
    default:
        return host;
    }
}

void xf_pool_init(xf_pool *pool, xfer_device *device, xfer_kind kind)
{
    const xf_caps *caps = &device->caps;
    *pool = (xf_pool){.device = device, .kind = kind, .grain = XF_ALIGNMENT};
    pool->max_bytes = kind == XFER_DEVICE ? caps->info.max_buffer_bytes : device->config.host_bytes;
    if (kind != XFER_DEVICE && caps->source[kind] != XF_SOURCE_PAGES && caps->max_pinned_bytes)
        pool->max_bytes = xf_min(pool->max_bytes, caps->max_pinned_bytes);
    if (caps->source[kind] != XF_SOURCE_PAGES)
        pool->grain = xf_max(pool->grain, caps->alignment);
    pool->exact = caps->windows_race && (kind == XFER_DEVICE || kind == XFER_ZERO_COPY);
    pool->whole_slabs = pool->exact || (kind == XFER_ZERO_COPY &&
                                        !(caps->info.features & XFER_FEATURE_ZERO_COPY_POINTER));
    if (pool->whole_slabs)
        pool->grain = pool->exact ? 1 : xf_max(pool->grain, XF_PAGE);
    pool->poisons = device->config.debug || xf_poison_sanitized();
    pool->limit = xf_pool_default_limit(pool);
    pthread_mutex_init(&pool->lock, NULL);
    xf_heap_init(&pool->heap);
    xf_list_init(&pool->slabs);
    xf_list_init(&pool->waiting);
}

typedef struct {
    size_t bytes, block_bytes, slab_bytes;
    xfer_queue *queue;
    xf_taking how;
    xf_block *block;
    bool in_use;
    bool needy; /* It is counted in the pool's `needy`. */
} request;

/* The next three run under the lock. */

static void count_taken(xf_pool *pool, const request *r)
{
    pool->buffers++;
    pool->requested += r->bytes;
    xf_stash_settle(pool);
    pool->peak_requested = xf_max(pool->peak_requested, pool->requested);
}

static xf_block *take_from_queue(xf_pool *pool, request *r)
{
    xf_link *list = &r->queue->freed[pool->kind];
    xf_link *link = list->prev;
    size_t slack = pool->exact ? 0 : xf_min(r->block_bytes / 8, XF_MIB);
    for (size_t i = 0; i < RECENT_BLOCKS && link != list; i++, link = link->prev) {
        xf_block *block = XF_CONTAINER(link, xf_block, link);
        if (block->bytes >= r->block_bytes &&
            (r->how == XF_TAKE_SCRATCH || block->bytes - r->block_bytes <= slack)) {
            xf_list_remove(link);
            pool->ordered_blocks--;
            pool->waiting_bytes -= block->bytes;
            pool->frees -= pool->frees > 0;
            r->in_use = true;
            return block;
        }
    }
    return NULL;
}

static xf_block *take_from_heap(xf_pool *pool, const request *r)
{
    xf_block *block = pool->whole_slabs ? xf_heap_find_exact(&pool->heap, r->block_bytes)
                                        : xf_heap_find(&pool->heap, r->block_bytes);
    if (!block)
        return NULL;
    if (r->bytes < SMALL_BLOCK && block->bytes > HUGE_SLAB && xf_block_is_idle_slab(block) &&
        !block->slab->kept)
        return NULL;
    xf_heap_take(&pool->heap, block, r->block_bytes);
    return block;
}

static bool take_stashed(xf_pool *pool, request *r, xf_vigil *vigil)
{
    xf_stashed got = xf_stash_take(pool, r->bytes, r->block_bytes, r->queue, vigil);
    r->block = got.block;
    r->in_use = got.in_use;
    if (got.block && !got.counted) {
        xf_pool_lock(pool);
        count_taken(pool, r);
        pthread_mutex_unlock(&pool->lock);
    }
    return got.block != NULL;
}

/* The pool as a failed attempt left it. */
typedef struct {
    size_t waiting, reserved, limit;
    bool changing, overdue;
} outlook;

static bool take_cached(xf_pool *pool, request *r, outlook *seen)
{
    xf_pool_lock_or_stash(pool);
    /* Only device memory is touched in queue order alone; the host writes the rest at once. */
    if (r->queue && !xf_pool_is_host_memory(pool))
        r->block = take_from_queue(pool, r);
    if (!r->block)
        r->block = take_from_heap(pool, r);
    if (r->block)
        count_taken(pool, r);
    *seen = (outlook){pool->waiting_bytes, pool->reserved, pool->limit, pool->changing != 0,
                      pool->frees >= COLLECT_EVERY};
    pthread_mutex_unlock(&pool->lock);
    return r->block != NULL;
}

/* Where waiting blocks cannot be asked about, only the pool's own limit holds. */
static bool has_room(const xf_pool *pool, const request *r, bool can_wait)
{
    size_t waiting_limit = xf_max(XF_POOL_CACHE, pool->limit / 8);
    return pool->reserved + r->slab_bytes <= pool->limit &&
           (!can_wait || pool->waiting_bytes <= waiting_limit);
}

static xfer_status make_slab(xf_pool *pool, size_t bytes, xf_slab **out)
{
    xf_block *block = malloc(sizeof *block);
    if (!block)
        return XF_NO_MEMORY();
    xfer_status status = xf_slab_create(pool->device, pool->kind, bytes, out);
    if (status == XFER_OK && (status = xf_registry_add_slab(*out)) != XFER_OK)
        xf_slab_destroy(*out);
    if (status != XFER_OK) {
        free(block);
        return status;
    }
    *block = (xf_block){.slab = *out, .bytes = bytes};
    (*out)->first = block;
    return XFER_OK;
}

/* Succeeds with no block when a limit is in the way. */
static xfer_status grow(xf_pool *pool, request *r, bool can_wait)
{
    xf_pool_shed(pool, r->how == XF_TAKE_OR_WAIT);
    xf_pool_lock(pool);
    bool room = has_room(pool, r, can_wait);
    pool->reserved += room ? r->slab_bytes : 0;
    pool->changing += room;
    pthread_mutex_unlock(&pool->lock);
    if (!room)
        return XFER_OK;

    xf_slab *slab = NULL;
    xf_call growth;
    xf_setup_begin(&growth, XFER_SETUP_POOL, pool->device);
    growth.event.kind = pool->kind;
    uint64_t start = xf_patience_begin_growth(&pool->patience);
    xfer_status status = make_slab(pool, r->slab_bytes, &slab);
    xf_patience_end_growth(&pool->patience, start, status == XFER_OK ? r->slab_bytes : 0);
    status = xf_setup_end(&growth, r->slab_bytes, status);
    if (status == XFER_OK && pool->poisons)
        xf_poison_slab(slab, true);
    xf_pool_lock(pool);
    pool->changing--;
    if (status == XFER_OK) {
        pool->peak_reserved = xf_max(pool->peak_reserved, pool->reserved);
        xf_list_append(&pool->slabs, &slab->link);
        r->block = xf_heap_put(&pool->heap, slab->first);
        xf_heap_take(&pool->heap, r->block, r->block_bytes);
        count_taken(pool, r);
    } else {
        pool->reserved -= r->slab_bytes;
    }
    pthread_mutex_unlock(&pool->lock);
    return status;
}

static xfer_status at_limit(const xf_pool *pool, const request *r, const outlook *seen)
{
    return XF_FAIL(XFER_ERROR_OUT_OF_MEMORY,
                   "out of memory: %zu more bytes would take the %s pool of %s past its limit of "
                   "%zu (it holds %zu, of which %zu await reuse)",
                   r->bytes, xfer_kind_name(pool->kind), pool->device->caps.info.name, seen->limit,
                   seen->reserved, seen->waiting);
}

/* Keeps the stashes closed for the rest of the request. Tells whether they held anything. */
static bool become_needy(xf_pool *pool, request *r)
{
    xf_pool_lock(pool);
    pool->needy += !r->needy;
    r->needy = true;
    bool any = xf_stashes_close(pool);
    pthread_mutex_unlock(&pool->lock);
    return any;
}

/* The bytes that have to be waiting. A divided slab spreads each wait over many small blocks, and
 * whole ones should too. */
static size_t worth_a_wait(const xf_pool *pool, const request *r)
{
    size_t several = xf_min(xf_min(r->block_bytes, XF_HUGE_PAGE) * BLOCKS_TO_A_WAIT, XF_HUGE_PAGE);
    return xf_max(r->block_bytes, pool->exact ? several : 0);
}

/* Tries freed blocks, then a new slab, then making room under the limit, until nothing is left to
 * wait for. *refused tells that the driver or the system, not the limit, had no memory. */
static xfer_status take_slowly(xf_pool *pool, request *r, outlook seen, xf_vigil *vigil,
                               bool *refused)
{
    if (take_stashed(pool, r, vigil))
        return XFER_OK;
    if (r->queue && xf_pool_collect_queue(pool, r->queue) == XFER_OK && take_cached(pool, r, &seen))
        return XFER_OK;
    uint64_t start = xf_os_now();
    for (bool stuck = false, swept = false;;) {
        xfer_status collected = seen.waiting ? xf_pool_collect(pool, stuck) : XFER_OK;
        if (take_cached(pool, r, &seen))
            return XFER_OK;

        if (r->slab_bytes > seen.limit)
            return at_limit(pool, r, &seen);
        if (!stuck && collected == XFER_OK && seen.waiting >= worth_a_wait(pool, r) &&
            xf_vigil_goes_on(vigil))
            continue;
        xf_vigil_end(vigil, false);
        if (!swept && xf_stashes_give_way(pool)) {
            swept = true;
            continue;
        }

        xf_error unasked;
        xf_error_save(&unasked, collected);
        xfer_status status = grow(pool, r, collected == XFER_OK);
        *refused = status == XFER_ERROR_OUT_OF_MEMORY;
        if (!r->block && become_needy(pool, r) && status == XFER_OK)
            continue;
        if (status != XFER_OK || r->block)
            return status;
        if (r->how != XF_TAKE_OR_WAIT)
            return at_limit(pool, r, &seen);
        if (collected == XFER_ERROR_BUSY)
            return xf_within("during a graph capture", at_limit(pool, r, &seen));
        if (collected != XFER_OK)
            return xf_error_restore(&unasked);
        if (seen.reserved + r->slab_bytes > seen.limit && xf_pool_release_idle(pool, true))
            continue;
        if (stuck && !seen.waiting && !seen.changing && seen.reserved + r->slab_bytes > seen.limit)
            return at_limit(pool, r, &seen);
        if (stuck)
            xf_pool_pause(start);
        stuck = true;
    }
}

static xfer_status check_size(const xf_pool *pool, size_t bytes)
{
    const char *kind = xfer_kind_name(pool->kind);
    const char *device = pool->device->caps.info.name;
    if (bytes > pool->max_bytes)
        return XF_FAIL(XFER_ERROR_TOO_LARGE,
                       "%zu bytes is too large: the largest %s buffer on %s is %zu", bytes, kind,
                       device, pool->max_bytes);
    return XFER_OK;
}

static xfer_status take_uncached(xf_pool *pool, request *r, outlook seen)
{
    /* Only a caller that may wait is sure to hold no lock. */
    if (r->how == XF_TAKE_OR_WAIT)
        xf_graphs_collect();
    xf_vigil vigil = {.patience = &pool->patience, .slab_bytes = r->slab_bytes};
    bool refused = false;
    xfer_status status = take_slowly(pool, r, seen, &vigil, &refused);
    if (refused && r->how == XF_TAKE_OR_WAIT) {
        /* Host memory is one supply for all devices, and some devices have no other. */
        XF_EACH_DEVICE (device) {
            if (device == pool->device || pool->kind != XFER_DEVICE)
                (void)xf_device_trim(device);
        }
        status = take_slowly(pool, r, seen, &vigil, &refused);
    }
    xf_vigil_end(&vigil, status == XFER_OK);
    if (r->needy) {
        xf_pool_lock(pool);
        pool->needy--;
        pthread_mutex_unlock(&pool->lock);
    }
    if (refused)
        xf_error_set("out of memory for a %s buffer of %zu bytes on %s: %s",
                     xfer_kind_name(pool->kind), r->bytes, pool->device->caps.info.name,
                     xfer_last_error());
    return status;
}

/* A byte that is left over lets the sanitizer see an overrun into a live neighbour. */
static bool wants_gap(const xf_pool *pool, size_t bytes)
{
    return pool->poisons && bytes < SMALL_BLOCK && xf_pool_is_host_memory(pool) &&
           !pool->whole_slabs && xf_poison_sanitized();
}

xfer_status xf_pool_take(xf_pool *pool, size_t bytes, xfer_queue *queue, xf_taking how,
                         xf_block **out, bool *in_use)
{
    XF_TRY(check_size(pool, bytes));
    request r = {.bytes = bytes, .queue = queue, .how = how};
    /* Sizes that keep growing on a busy queue would each need a new block. */
    size_t wanted = how == XF_TAKE_SCRATCH ? xf_round_up_to_power(bytes) : bytes;
    r.block_bytes =
        xf_min(xf_round_up(wanted + wants_gap(pool, wanted), pool->grain), pool->max_bytes);
    r.slab_bytes =
        xf_min(xf_round_up(r.block_bytes, pool->whole_slabs ? 1 : XF_HUGE_PAGE), pool->max_bytes);

    outlook seen = {0};
    if (!take_stashed(pool, &r, NULL) && !take_cached(pool, &r, &seen))
        XF_TRY(take_uncached(pool, &r, seen));
    else if (seen.overdue)
        (void)xf_pool_collect(pool, false);
    if (pool->poisons)
        xf_poison_lend(r.block, bytes);
    *out = r.block;
    *in_use = r.in_use;
    return XFER_OK;
}

xfer_status xf_pool_reserve(xf_pool *pool, size_t bytes)
{
    if (!bytes)
        return XFER_OK;
    xf_block *block = NULL;
    bool in_use = false;
    XF_TRY(xf_pool_take(pool, bytes, NULL, XF_TAKE_OR_WAIT, &block, &in_use));
    xf_pool_lock(pool);
    block->slab->kept = true;
    pthread_mutex_unlock(&pool->lock);
    xf_pool_put(pool, block, bytes, in_use, NULL);
    xf_pool_lock(pool);
    (void)xf_stashes_close(pool); /* The block is for any thread. */
    pthread_mutex_unlock(&pool->lock);
    return XFER_OK;
}

uintptr_t xf_pools_address_of(xfer_device *device, const void *handle)
{
    uintptr_t start = 0;
    for (xf_pool *pool = &device->pools[XFER_PAGEABLE]; pool < device->pools + XF_KINDS; pool++) {
        xf_pool_lock(pool);
        for (xf_link *link = pool->slabs.next; link != &pool->slabs; link = link->next) {
            const xf_slab *slab = XF_CONTAINER(link, xf_slab, link);
            start = slab->memory.handle == handle ? slab->range.start : start;
        }
        pthread_mutex_unlock(&pool->lock);
    }
    return start;
}
