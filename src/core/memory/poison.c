#include "core/memory/poison.h"

#include "core/device/reset.h"
#include "core/memory/reclaim.h"

#include <string.h>

#define FREED_BYTE 0xdd

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's interface. */
#define FROM_SANITIZER __attribute__((weak, visibility("default")))
FROM_SANITIZER void __asan_poison_memory_region(const volatile void *start, size_t bytes);
FROM_SANITIZER void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
/* NOLINTEND(bugprone-reserved-identifier) */

bool xf_poison_sanitized(void)
{
    return __asan_poison_memory_region && __asan_unpoison_memory_region;
}

static void mark(const xf_slab *slab, size_t offset, size_t bytes, bool poisoned)
{
    if (slab->memory.host && xf_poison_sanitized())
        (poisoned ? __asan_poison_memory_region
                  : __asan_unpoison_memory_region)((char *)slab->memory.host + offset, bytes);
}

void xf_poison_slab(const xf_slab *slab, bool pooled)
{
    mark(slab, 0, slab->memory.bytes, pooled);
}

void xf_poison_lend(const xf_block *block, size_t bytes)
{
    mark(block->slab, block->offset, bytes, false);
    mark(block->slab, block->offset + bytes, block->bytes - bytes, true);
}

void xf_poison_retire(const xf_pool *pool, const xf_block *block)
{
    char *host = block->slab->memory.host;
    /* A reset unmaps the host memory that the driver allocated. */
    if (host && pool->device->config.debug && !xf_device_was_reset(pool->device)) {
        mark(block->slab, block->offset, block->bytes, false);
        memset(host + block->offset, FREED_BYTE, block->bytes);
    }
    mark(block->slab, block->offset, block->bytes, true);
}

/* Work that has outlasted one free's patience costs later frees a single question each. */
static bool falls_idle(xf_pool *pool, xfer_queue *queue)
{
    uint64_t now = xf_clock_tick();
    uint64_t deadline = xf_os_now() + XF_IDLE_PATIENCE;
    for (unsigned turns = 0;; xf_os_spin(&turns)) {
        uint64_t until = now;
        xfer_status status =
            queue ? xf_horizon_of_queue(queue, &until) : xf_pool_horizon(pool, false, &until);
        if (status != XFER_OK || until == now)
            return status == XFER_OK;
        if (until < atomic_load(&pool->busy_since))
            return false;
        if (xf_os_now() > deadline) {
            xf_raise(&pool->busy_since, until + 1);
            return false;
        }
    }
}

void xf_poison_retire_if_idle(xf_pool *pool, const xf_block *block, xfer_queue *queue)
{
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    if (block->slab->memory.host && falls_idle(pool, queue))
        xf_poison_retire(pool, block);
    xf_error_restore(&pending);
}
