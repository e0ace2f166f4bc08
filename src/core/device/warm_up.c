/* Paying first-call costs ahead of time, by doing once what applications will do. */
#include "core/copy/copy.h"
#include "core/queue/queue.h"
#include "core/staging/ring.h"
#include "core/staging/workers.h"

#include <xfer/xfer.h>

static xfer_status round_trips(xfer_queue *queue, xfer_view host, xfer_view device)
{
    XF_TRY(xfer_fill(host, "", 1));
    XF_TRY(xfer_fill(device, "", 1));
    XF_TRY(xfer_copy(device, host));
    XF_TRY(xfer_copy(host, device));
    XF_TRY(xfer_copy_async(queue, device, host));
    XF_TRY(xfer_copy_async(queue, host, device));
    /* A reversal takes scratch memory and a kernel. */
    if (xf_run_has_kernels(&(xf_run){.device = queue->device}, 0))
        XF_TRY(xfer_copy_async(queue, xfer_view_flip(device, 0), host));
    return xfer_queue_wait(queue);
}

static xfer_status exercise(xfer_queue *queue, xfer_kind host_kind, size_t bytes)
{
    xfer_buffer *host = NULL;
    xfer_buffer *device = NULL;
    xfer_buffer_desc desc = {.kind = host_kind, .bytes = bytes, .queue = queue};
    xfer_status status = xfer_buffer_create(&desc, &host);
    desc.kind = XFER_DEVICE;
    if (status == XFER_OK)
        status = xfer_buffer_create(&desc, &device);
    if (status == XFER_OK)
        status = round_trips(queue, xfer_view_of(host), xfer_view_of(device));
    (void)xfer_free_async(queue, device);
    (void)xfer_free_async(queue, host);
    return status;
}

static xfer_status exercise_and_reserve(xfer_queue *queue, const xfer_warm_up_desc *desc)
{
    xfer_device *device = queue->device;
    XF_TRY(exercise(queue, XFER_PAGEABLE, XF_MIB));
    XF_TRY(exercise(queue, XFER_PINNED, XF_KIB));
    xf_tuning_warm_up(device);

    /* The exercises' blocks go back first, or they would leave gaps in a reserve. */
    XF_TRY(xf_pools_drain(device));
    XF_TRY(xf_pool_reserve(&device->pools[XFER_PINNED], desc->pinned_bytes));
    XF_TRY(xf_pool_reserve(&device->pools[XFER_DEVICE], desc->device_bytes));
    XF_TRY(xf_pools_drain(device));

    /* Last, since all of that has left the code for small calls cold. */
    XF_TRY(exercise(queue, XFER_PINNED, XF_KIB));
    return exercise(queue, XFER_PAGEABLE, XF_KIB);
}

static xfer_status warm_up(xfer_device *device, const xfer_warm_up_desc *desc)
{
    XF_TRY(xf_check_reserved(desc->reserved, XF_COUNT(desc->reserved)));
    (void)xf_workers_start(device->config.threads - 1);
    (void)xf_kernels_ready(device, UINT64_MAX);
    const xf_profile *profile = &device->profile;
    if (profile->rings &&
        (profile->forced == XF_STAGED || (!profile->shared && profile->forced != XF_DIRECT)))
        xf_rings_prepare(device);

    xfer_queue *queue = NULL;
    XF_TRY(xfer_queue_create(device, &queue));
    xfer_status status = exercise_and_reserve(queue, desc);
    xfer_queue_destroy(queue);
    return xf_first_failure(status, xf_pools_drain(device));
}

static xfer_status open_and_warm_up(xfer_device *device, const xfer_warm_up_desc *desc)
{
    static const xfer_warm_up_desc nothing;
    bool muted = xf_me.muted;
    xf_me.muted = xf_me.warming = true;
    xfer_status status = xf_device_use(device, &device);
    if (status == XFER_OK) {
        status = warm_up(device, desc ? desc : &nothing);
        xf_device_unref(device);
    }
    xf_me.muted = muted;
    xf_me.warming = false;
    return status;
}

xfer_status xfer_device_warm_up(xfer_device *device, const xfer_warm_up_desc *desc)
{
    return XF_PUBLIC(open_and_warm_up(device, desc));
}
