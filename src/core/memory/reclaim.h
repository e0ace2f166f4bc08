/* The pool's way back: from freed blocks to free ones, and from idle slabs to the driver. */
#ifndef XF_RECLAIM_H
#define XF_RECLAIM_H

#include "core/device/device.h"

/* Idle memory up to this much is never worth releasing unasked. */
#define XF_POOL_CACHE (256 * XF_MIB)

/* The CPU and any device can reach such memory. */
static inline bool xf_pool_is_host_memory(const xf_pool *pool)
{
    return pool->kind != XFER_DEVICE || !xf_has_driver(&pool->device->caps);
}

/* The horizon that the pool's unordered blocks wait for. */
xfer_status xf_pool_horizon(const xf_pool *pool, bool may_block, uint64_t *until);

/* Under the lock: xf_pool_put() for a block that is no longer counted as a buffer. */
void xf_pool_accept(xf_pool *pool, xf_block *block, bool in_use, xfer_queue *queue);

/* Frees those of the blocks that were freed on `queue` that are out of use. */
xfer_status xf_pool_collect_queue(xf_pool *pool, xfer_queue *queue);

/* The same for all waiting blocks. `may_block` is as for horizons. */
xfer_status xf_pool_collect(xf_pool *pool, bool may_block);

/* One pause of a loop that has been waiting for the device since `start`. */
void xf_pool_pause(uint64_t start);

/* Releases idle slabs and tells whether there were any. May wait for running kernels. */
bool xf_pool_release_idle(xf_pool *pool, bool kept_too);

/* Releases idle slabs if they have piled up and that would not wait. Whole slabs of sizes that do
 * not come again could fill a device that is never idle, so for those it waits if it may. */
void xf_pool_shed(xf_pool *pool, bool may_wait);

#endif
