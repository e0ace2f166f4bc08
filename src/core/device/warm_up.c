/* Paying first-call costs ahead of time, by doing once what applications will do. */
#include "core/copy/copy.h"
#include "core/queue/queue.h"
#include "core/staging/ring.h"
#include "core/staging/workers.h"

#include <xfer/xfer.h>

#define LAST_ROUNDS 4

/* Blocking ones, and queued ones too if there is a queue. */
static xfer_status round_trips(xfer_queue *queue, xfer_view host, xfer_view device)
{
    XF_TRY(xfer_fill(host, "", 1));
    XF_TRY(xfer_fill(device, "", 1));
    XF_TRY(xfer_copy(host, device));
    XF_TRY(xfer_copy(device, host));
    if (!queue)
        return XFER_OK;
    XF_TRY(xfer_copy_async(queue, device, host));
    XF_TRY(xfer_copy_async(queue, host, device));
    /* A reversal takes scratch memory and a kernel. */
    if (xf_run_has_kernels(&(xf_run){.device = queue->device}, 0))
        XF_TRY(xfer_copy_async(queue, xfer_view_flip(device, 0), host));
    return xfer_queue_wait(queue);
}

static xfer_status exercise(xfer_device *device, xfer_queue *queue, xfer_kind host_kind,
                            size_t bytes)
{
    xfer_buffer *buffers[] = {NULL, NULL};
    xfer_buffer_desc desc = {.kind = host_kind, .bytes = bytes, .device = device, .queue = queue};
    xfer_status status = xfer_buffer_create(&desc, &buffers[0]);
    desc.kind = XFER_DEVICE;
    if (status == XFER_OK)
        status = xfer_buffer_create(&desc, &buffers[1]);
    if (status == XFER_OK)
        status = round_trips(queue, xfer_view_of(buffers[0]), xfer_view_of(buffers[1]));
    for (size_t i = 0; i < XF_COUNT(buffers); i++) {
        if (queue)
            (void)xfer_free_async(queue, buffers[i]);
        else
            xfer_free(buffers[i]);
    }
    return status;
}

static xfer_status exercise_queue(xfer_device *device)
{
    xfer_queue *queue = NULL;
    XF_TRY(xfer_queue_create(device, &queue));
    xfer_status status = exercise(device, queue, XFER_PINNED, XF_KIB);
    if (status == XFER_OK)
        status = exercise(device, queue, XFER_PAGEABLE, XF_KIB);
    if (status == XFER_OK)
        status = exercise(device, queue, XFER_PAGEABLE, XF_MIB);
    xfer_queue_destroy(queue);
    return status;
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
    XF_TRY(exercise_queue(device));
    xf_tuning_warm_up(device);

    /* The exercises' blocks go back first, or they would leave gaps in a reserve. */
    XF_TRY(xf_pools_drain(device));
    XF_TRY(xf_pool_reserve(&device->pools[XFER_PINNED], desc->pinned_bytes));
    XF_TRY(xf_pool_reserve(&device->pools[XFER_DEVICE], desc->device_bytes));

    /* The first look-up of a plain pointer has to find out which drivers are loaded. */
    xf_operand unused;
    xfer_view plain = xfer_view_bytes(&unused, 1);
    XF_TRY(xf_operand_of(&plain, &unused));

    /* All of that has left the code for small calls cold, the driver's too. */
    for (size_t round = 0; round < LAST_ROUNDS; round++)
        XF_TRY(exercise(device, NULL, round % 2 ? XFER_PAGEABLE : XFER_PINNED, XF_PAGE));
    return XFER_OK;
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
