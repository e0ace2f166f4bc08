#include "core/device/device.h"

#include "core/copy/slots.h"
#include "core/device/reset.h"
#include "core/device/roster.h"
#include "core/memory/numa.h"
#include "core/memory/returns.h"
#include "core/os/os.h"
#include "core/queue/graphs.h"
#include "core/queue/queue.h"
#include "core/staging/ring.h"
#include "core/trace/call.h"
#include "core/trace/sink.h"

#include <stdio.h>

xfer_status xf_check_process(void)
{
    if (xf_os_forked())
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "this process was forked from one that had already used libxfer; fork "
                       "before the first call, or exec");
    return XFER_OK;
}

static xfer_status start(xfer_device *device)
{
    XF_TRY(xf_roster_join(&device->config));
    xf_origin origin = {device->caps.info.ordinal, device->wrapped};
    xf_call opening;
    xf_ledger_open(&device->ledger);
    xf_setup_begin(&opening, XFER_SETUP_CONTEXT, device);
    xfer_status status = xf_setup_end(
        &opening, 0, device->ops->open(origin, &device->context, &device->default_stream));
    if (status != XFER_OK) {
        xf_roster_leave();
        return xf_within(device->caps.info.name, status);
    }
    device->native =
        device->ops->native ? device->ops->native(device->context, XF_NATIVE_CONTEXT) : NULL;
    xf_tuning_open(device);
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        xf_pool_init(&device->pools[kind], device, kind);
    xf_horizon_init(&device->own_work);
    xf_horizon_init(&device->all_work);
    xf_list_init(&device->queues);
    xf_timeline_open(device);
    xf_kernels_open(device);
    xf_roster_add(device);
    return XFER_OK;
}

static void stop(xfer_device *device)
{
    xf_roster_remove(device);
    xf_kernels_close(device);
    xf_events_close_device(device);
    xf_slots_trim(device);
    xf_rings_trim(device);
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        xf_pool_finish(&device->pools[kind]);
    xf_horizon_finish(&device->own_work, device);
    xf_horizon_finish(&device->all_work, device);
    xf_tuning_close(device);
    xf_side_streams_close(device);
    device->ops->close(device->context);
    xf_roster_leave();
}

xfer_status xf_device_open(xfer_device *device, bool counted)
{
    xfer_status status = XFER_OK;
    if (!device->wrapped)
        (void)xf_device_let_go_if_reset(device);
    pthread_mutex_lock(&device->lifecycle);
    bool running = xf_try_ref(&device->refs);
    if (running) {
        status = xf_device_check(device);
    } else {
        status = start(device);
        device->lasting = status == XFER_OK && !counted && !device->wrapped;
        if (status == XFER_OK)
            atomic_store(&device->refs, 1 + device->lasting);
    }
    device->opens += counted && status == XFER_OK;
    atomic_store(&device->spare.kept, device->opens || device->lasting);
    pthread_mutex_unlock(&device->lifecycle);
    if (running && status != XFER_OK)
        xf_device_unref(device);
    return status;
}

static void unref_last(xfer_device *device)
{
    /* Freed host memory may be in use on other devices. Waiting for those takes references on
     * them, so it has to come before the lock. */
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    xf_scope_enter(); /* So that no call within it passes events on under the lock. */
    xf_returns_collect(device, true);
    for (bool again = true; again;) {
        bool drained = xf_pools_drain(device) == XFER_OK;
        pthread_mutex_lock(&device->lifecycle);
        /* Another thread may have come, freed more and gone during the wait. */
        again = drained && atomic_load(&device->refs) == 1 && xf_pools_waiting(device);
        if (!again && atomic_fetch_sub(&device->refs, 1) == 1)
            stop(device);
        pthread_mutex_unlock(&device->lifecycle);
    }
    xf_error_restore(&pending);
    xf_scope_leave(false);
}

void xf_device_unref(xfer_device *device)
{
    if (xf_spare_keep(&device->spare))
        return;
    bool wrapped = device->wrapped;
    if (!xf_unref_unless_last(&device->refs))
        unref_last(device);
    /* The application may destroy its context next, so a visitor must not be left to stop it. */
    if (wrapped)
        xf_roster_outlast_visits(device);
}

void xfer_device_close(xfer_device *device)
{
    if (!device || xf_os_forked())
        return;
    pthread_mutex_lock(&device->lifecycle);
    size_t opens = device->opens;
    device->opens -= opens > 0;
    if (opens == 1 && !device->lasting)
        xf_spare_end(&device->spare, &device->refs);
    pthread_mutex_unlock(&device->lifecycle);
    xf_scope_enter();
    if (opens == 1) {
        (void)xf_queues_wait(device, true);
        xf_graphs_settle(device);
        xf_returns_collect(device, true);
        (void)xf_device_trim(device);
    }
    if (opens)
        xf_device_unref(device);
    xf_scope_leave(false);
}

static xfer_status get_info(xfer_device *device, xfer_device_info *out)
{
    if (!out)
        return XF_NULL(out);
    XF_TRY(xf_device_use(device, &device));
    *out = device->caps.info;
    xf_kernels_describe(device, out);
    xf_numa_report numa = xf_numa_describe(device);
    out->numa_node = numa.node;
    out->numa_memory = numa.memory;
    out->numa_workers = numa.workers;
    (void)snprintf(out->numa_detail, sizeof out->numa_detail, "%s", numa.detail);
    if (atomic_load(&device->gates_refused))
        out->features &= ~(uint64_t)XFER_FEATURE_QUEUED_STAGING;
    xf_device_unref(device);
    return XFER_OK;
}

xfer_status xfer_device_get_info(xfer_device *device, xfer_device_info *out)
{
    return XF_PUBLIC(get_info(device, out));
}
