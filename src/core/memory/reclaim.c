#include "core/memory/reclaim.h"

#include "core/copy/slots.h"
#include "core/memory/poison.h"
#include "core/memory/stash.h"
#include "core/queue/queue.h"
#include "core/staging/ring.h"
#include "core/trace/call.h"

#include <stdlib.h>

#define HOARD 4 /* Times what a pool keeps when the device is idle. */

static xf_block *block_of(xf_link *link)
{
    return XF_CONTAINER(link, xf_block, link);
}

static void set_free(xf_pool *pool, xf_block *block)
{
    if (pool->poisons)
        xf_poison_retire(pool, block);
    xf_heap_put(&pool->heap, block);
}

void xf_pool_accept(xf_pool *pool, xf_block *block, bool in_use, xfer_queue *queue)
{
    if (in_use) {
        block->freed = xf_clock_tick();
        xf_list_append(queue ? &queue->freed[pool->kind] : &pool->waiting, &block->link);
        pool->ordered_blocks += queue != NULL;
        pool->waiting_bytes += block->bytes;
        pool->frees++;
    } else {
        set_free(pool, block);
    }
}

void xf_pool_put(xf_pool *pool, xf_block *block, size_t bytes, bool in_use, xfer_queue *queue)
{
    if (xf_stash_put(pool, block, bytes, in_use, queue))
        return;
    xf_pool_lock_or_stash(pool);
    pool->requested -= bytes;
    pool->buffers--;
    xf_pool_accept(pool, block, in_use, queue);
    bool piled_up = pool->heap.free_bytes + pool->waiting_bytes > XF_POOL_CACHE;
    pthread_mutex_unlock(&pool->lock);

    /* Ordinary memory should leave the process as after free(), and unmapping never waits. */
    if (piled_up && !queue && bytes >= XF_HUGE_PAGE &&
        pool->device->caps.source[pool->kind] == XF_SOURCE_PAGES) {
        xf_error pending;
        xf_error_save(&pending, XFER_OK);
        (void)xf_pool_collect(pool, false);
        (void)xf_pool_release_idle(pool, false);
        xf_error_restore(&pending);
    }
}

/* The time that a horizon must reach to free the whole list; 0 for an empty one. Under the lock. */
static uint64_t needed_by(xf_link *list)
{
    return xf_list_empty(list) ? 0 : block_of(list->prev)->freed + 1;
}

static void free_before(xf_pool *pool, xf_link *list, uint64_t until)
{
    xf_pool_lock(pool);
    while (!xf_list_empty(list) && block_of(list->next)->freed < until) {
        xf_block *block = block_of(list->next);
        xf_list_remove(&block->link);
        pool->waiting_bytes -= block->bytes;
        pool->ordered_blocks -= list != &pool->waiting;
        set_free(pool, block);
    }
    pthread_mutex_unlock(&pool->lock);
}

xfer_status xf_pool_horizon(const xf_pool *pool, bool may_block, uint64_t *until)
{
    return xf_pool_is_host_memory(pool) ? xf_horizon_of_process(pool->device, may_block, until)
                                        : xf_horizon_of_device(pool->device, may_block, until);
}

xfer_status xf_pool_collect_queue(xf_pool *pool, xfer_queue *queue)
{
    xf_link *list = &queue->freed[pool->kind];
    xf_pool_lock(pool);
    uint64_t until = needed_by(list);
    pthread_mutex_unlock(&pool->lock);
    if (!until)
        return XFER_OK;
    xfer_status status = xf_horizon_of_queue(queue, &until);
    free_before(pool, list, until);
    return status;
}

xfer_status xf_pool_collect(xf_pool *pool, bool may_block)
{
    xfer_status status = XFER_OK;
    xf_pool_lock(pool);
    bool ordered = pool->ordered_blocks;
    uint64_t unordered_until = needed_by(&pool->waiting);
    pool->frees = 0;
    pthread_mutex_unlock(&pool->lock);

    if (ordered) {
        XF_EACH_QUEUE (queue, pool->device)
            status = xf_first_failure(status, xf_pool_collect_queue(pool, queue));
    }
    if (unordered_until) {
        status = xf_first_failure(status, xf_pool_horizon(pool, may_block, &unordered_until));
        free_before(pool, &pool->waiting, unordered_until);
    }
    return status;
}

void xf_pool_forget_queue(xf_pool *pool, xfer_queue *queue, bool drained)
{
    xf_link *list = &queue->freed[pool->kind];
    xf_pool_lock(pool);
    (void)xf_stashes_close(pool);
    pthread_mutex_unlock(&pool->lock);
    free_before(pool, list, drained ? UINT64_MAX : 0);
    /* What is left now waits like any other block. */
    xf_pool_lock(pool);
    while (!xf_list_empty(list)) {
        xf_block *block = block_of(list->next);
        xf_list_remove(&block->link);
        block->freed = xf_clock_tick();
        xf_list_append(&pool->waiting, &block->link);
        pool->ordered_blocks--;
    }
    pthread_mutex_unlock(&pool->lock);
}

void xf_pool_pause(uint64_t start)
{
    xf_os_sleep(xf_clamp((xf_os_now() - start) / 16, XF_US, XF_MS));
}

static bool waits_from_before(xf_pool *pool, xf_link *list, uint64_t time)
{
    xf_pool_lock(pool);
    bool waits = !xf_list_empty(list) && block_of(list->next)->freed < time;
    pthread_mutex_unlock(&pool->lock);
    return waits;
}

static xfer_status drain(xf_pool *pool, uint64_t time)
{
    for (uint64_t start = xf_os_now();; xf_pool_pause(start)) {
        XF_TRY(xf_pool_collect(pool, true));
        bool waits = waits_from_before(pool, &pool->waiting, time);
        XF_EACH_QUEUE (queue, pool->device)
            waits |= waits_from_before(pool, &queue->freed[pool->kind], time);
        if (!waits)
            return XFER_OK;
    }
}

/* Exact, since it empties the stashes. */
bool xf_pools_waiting(xfer_device *device)
{
    bool waiting = false;
    for (xf_pool *pool = &device->pools[XFER_PAGEABLE]; pool < device->pools + XF_KINDS; pool++) {
        xf_pool_lock(pool);
        (void)xf_stashes_close(pool);
        waiting |= pool->waiting_bytes != 0;
        pthread_mutex_unlock(&pool->lock);
    }
    return waiting;
}

xfer_status xf_pools_drain(xfer_device *device)
{
    if (!xf_pools_waiting(device))
        return XFER_OK;
    xfer_status status = XFER_OK;
    uint64_t time = xf_clock_tick();
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        status = xf_first_failure(status, drain(&device->pools[kind], time));
    return status;
}

bool xf_pool_release_idle(xf_pool *pool, bool kept_too)
{
    xf_link idle;
    size_t bytes = 0;
    xf_list_init(&idle);
    xf_pool_lock(pool);
    for (xf_link *link = pool->slabs.next, *next; link != &pool->slabs; link = next) {
        xf_slab *slab = XF_CONTAINER(link, xf_slab, link);
        next = link->next;
        if (xf_block_is_idle_slab(slab->first) && (kept_too || !slab->kept)) {
            xf_heap_take(&pool->heap, slab->first, slab->first->bytes);
            xf_list_remove(link);
            xf_list_append(&idle, link);
            bytes += slab->memory.bytes;
        }
    }
    pool->changing += bytes != 0;
    pthread_mutex_unlock(&pool->lock);
    if (!bytes)
        return false;

    xf_call call;
    if (xf_call_begin(&call, XF_EVENT_SHRINK, pool->device, NULL)) {
        call.event.kind = pool->kind;
        call.event.bytes = bytes;
    }
    for (xf_link *link = idle.next, *next; link != &idle; link = next) {
        xf_slab *slab = XF_CONTAINER(link, xf_slab, link);
        next = link->next;
        xf_registry_remove_slab(slab);
        if (pool->poisons)
            xf_poison_slab(slab, false);
        free(slab->first);
        xf_slab_destroy(slab);
    }
    (void)xf_call_end(&call, XFER_OK);
    xf_pool_lock(pool);
    pool->reserved -= bytes;
    pool->changing--;
    pthread_mutex_unlock(&pool->lock);
    return true;
}

void xf_pool_shed(xf_pool *pool, bool may_wait)
{
    xf_pool_lock(pool);
    size_t spare = pool->heap.free_bytes;
    size_t enough = xf_max(XF_POOL_CACHE, pool->peak_requested);
    pthread_mutex_unlock(&pool->lock);
    bool hoards = pool->whole_slabs && may_wait && spare / HOARD > enough;
    if (hoards || (spare > enough && xf_device_is_idle(pool->device)))
        (void)xf_pool_release_idle(pool, false);
}

void xf_pool_finish(xf_pool *pool)
{
    xf_pool_lock(pool);
    (void)xf_stashes_close(pool);
    pthread_mutex_unlock(&pool->lock);
    free(pool->stashes);
    /* Blocks still wait only if asking about them failed. Another device may be using those in
     * host memory, so their slabs are better leaked. */
    if (!xf_devices_open() || !xf_pool_is_host_memory(pool))
        free_before(pool, &pool->waiting, UINT64_MAX);
    (void)xf_pool_release_idle(pool, true);
    pthread_mutex_destroy(&pool->lock);
}

xfer_status xf_device_trim(xfer_device *device)
{
    xfer_status status = xf_pools_drain(device);
    if (status == XFER_ERROR_BUSY)
        return status;
    xf_rings_trim(device);
    xf_slots_trim(device);
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        (void)xf_pool_release_idle(&device->pools[kind], true);
    return status;
}
