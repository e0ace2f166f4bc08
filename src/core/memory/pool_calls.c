/* The application's calls on pools: their counters, limits and trimming. */
#include "core/device/device.h"
#include "core/memory/returns.h"
#include "core/memory/stash.h"
#include "core/queue/graphs.h"

#include <xfer/pool.h>

/* Takes a reference on the pool's device. */
static xfer_status use_pool(xfer_device *device, xfer_kind kind, xf_pool **out)
{
    if (kind < XFER_PAGEABLE || kind >= XF_KINDS)
        return XF_FAIL(XFER_ERROR_INVALID, "kind %d (%s) has no pool", (int)kind,
                       xfer_kind_name(kind));
    XF_TRY(xf_device_use(device, &device));
    *out = &device->pools[kind];
    return XFER_OK;
}

static xfer_status get_stats(xfer_device *device, xfer_kind kind, xfer_pool_stats *out)
{
    if (!out)
        return XF_NULL(out);
    xf_pool *pool = NULL;
    XF_TRY(use_pool(device, kind, &pool));
    xf_graphs_collect();
    xf_pool_lock(pool);
    (void)xf_stashes_close(pool);
    *out = (xfer_pool_stats){.requested_bytes = pool->requested,
                             .reserved_bytes = pool->reserved,
                             .waiting_bytes = pool->waiting_bytes,
                             .peak_requested_bytes = pool->peak_requested,
                             .peak_reserved_bytes = xf_max(pool->peak_reserved, pool->reserved),
                             .limit_bytes = pool->limit,
                             .buffers = pool->buffers};
    pthread_mutex_unlock(&pool->lock);
    xf_device_unref(pool->device);
    return XFER_OK;
}

xfer_status xfer_pool_get_stats(xfer_device *device, xfer_kind kind, xfer_pool_stats *out)
{
    return XF_PUBLIC(get_stats(device, kind, out));
}

static xfer_status set_limit(xfer_device *device, xfer_kind kind, size_t bytes)
{
    xf_pool *pool = NULL;
    XF_TRY(use_pool(device, kind, &pool));
    xf_pool_lock(pool);
    pool->limit = bytes ? bytes : xf_pool_default_limit(pool);
    bool over = pool->reserved > pool->limit;
    pthread_mutex_unlock(&pool->lock);
    xfer_status status = over ? xf_device_trim(pool->device) : XFER_OK;
    xf_device_unref(pool->device);
    return status;
}

xfer_status xfer_pool_set_limit(xfer_device *device, xfer_kind kind, size_t bytes)
{
    return XF_PUBLIC(set_limit(device, kind, bytes));
}

static xfer_status trim(xfer_device *device)
{
    XF_TRY(xf_device_use(device, &device));
    xf_graphs_collect();
    xf_returns_collect(device, true);
    xfer_status status = xf_device_trim(device);
    xf_device_unref(device);
    return status;
}

xfer_status xfer_trim(xfer_device *device)
{
    return XF_PUBLIC(trim(device));
}
