/* Checking and planning any copy, and running a blocking one. queued.c runs the others. */
#include "core/copy/copy.h"

#include "core/copy/layout.h"
#include "core/memory/buffer.h"
#include "core/memory/map.h"
#include "core/queue/queue.h"
#include "core/staging/host_job.h"
#include "core/staging/ring.h"
#include "core/staging/staged.h"

#include <xfer/copy.h>

static xfer_status check_side(xfer_view view, bool writes, xf_operand *out)
{
    XF_TRY(xf_operand_of(view, out));
    return out->buffer ? xf_mappings_allow(out->buffer, out->offset, out->bytes, writes) : XFER_OK;
}

xfer_status xf_copy_check(xfer_view dst_view, xfer_view src_view, xf_operand *dst, xf_operand *src)
{
    XF_TRY(xf_within("destination", check_side(dst_view, true, dst)));
    XF_TRY(xf_within("source", check_side(src_view, false, src)));
    XF_TRY(xf_shapes_match(&dst_view, dst->bytes, &src_view, src->bytes));
    if (xf_ranges_overlap(dst->identity, dst->bytes, src->identity, src->bytes))
        return XF_FAIL(
            XFER_ERROR_INVALID,
            "source and destination overlap: each has %zu bytes, and they start %zu apart",
            dst->bytes,
            xf_max(dst->identity, src->identity) - xf_min(dst->identity, src->identity));
    return XFER_OK;
}

/* Notes a pageable copy that could use the workers, and tells whether it is the first in a while.
 */
static bool after_pause(xfer_device *device, size_t bytes)
{
    const size_t *from = device->profile.staged_from;
    if (bytes < xf_min(from[XF_UPLOAD], from[XF_DOWNLOAD]))
        return false;
    uint64_t now = xf_os_now();
    return now > atomic_exchange(&device->last_pageable, now) + XF_LINGER;
}

xf_copy xf_copy_plan(xfer_device *device, const xf_operand *dst, const xf_operand *src)
{
    static const xf_direction directions[2][2] = {{XF_ON_HOST, XF_DOWNLOAD},
                                                  {XF_UPLOAD, XF_ON_DEVICE}};
    xf_direction direction = directions[dst->on_device][src->on_device];
    const xf_operand *host = dst->on_device ? src : dst;
    bool pageable = !host->on_device && !host->pinned;
    xf_request request = {direction, dst->bytes, pageable,
                          pageable && after_pause(device, dst->bytes)};
    return (xf_copy){device,
                     {direction, dst->address, src->address, host->host, dst->bytes},
                     src->host,
                     pageable,
                     xf_plan_copy(&device->profile, request)};
}

bool xf_copy_may_read_early(const xf_copy *copy)
{
    const xf_caps *caps = &copy->device->caps;
    return copy->pageable && copy->transfer.direction == XF_UPLOAD &&
           (caps->pageable_copies_block || copy->transfer.bytes <= caps->eager_upload_bytes);
}

void xf_copy_count(const xf_copy *copy, xf_strategy strategy)
{
    atomic_fetch_add_explicit(&copy->device->moved[strategy].copies, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&copy->device->moved[strategy].bytes, copy->transfer.bytes,
                              memory_order_relaxed);
}

xfer_status xf_copy_direct(const xf_copy *copy, xf_stream *stream, xf_urgency urgency)
{
    xfer_device *device = copy->device;
    size_t bytes = copy->transfer.bytes;
    /* A driver refuses a range that leaves memory which the application pinned. Halving finds
     * each such edge in a few calls. */
    for (size_t done = 0, step = bytes; done < bytes;) {
        xf_transfer part = xf_transfer_part(&copy->transfer, done, step);
        xfer_status status = device->ops->copy(device->context, stream, &part, urgency, NULL);
        if (status == XFER_ERROR_INVALID && copy->pageable && step > 1) {
            step /= 2;
            continue;
        }
        XF_TRY(status);
        done += step;
        step = bytes - done;
    }
    xf_copy_count(copy, XF_DIRECT);
    return XFER_OK;
}

void xf_copy_on_cpu(const xf_copy *copy)
{
    xf_host_copy(copy->transfer.host, copy->host_src, copy->transfer.bytes, &copy->plan);
    xf_copy_count(copy, XF_CPU);
}

static xfer_status direct_and_wait(const void *copy, xf_stream *stream)
{
    return xf_copy_direct(copy, stream, XF_WAIT);
}

static xfer_status run_blocking(const xf_copy *copy)
{
    xfer_device *device = copy->device;

    /* The default stream's wait for other streams does not cover a small pinned source either. */
    bool inlined = device->caps.default_stream_orders && copy->transfer.direction == XF_UPLOAD &&
                   copy->transfer.bytes <= device->caps.eager_upload_bytes;
    if (copy->plan.strategy == XF_DIRECT && !inlined && !xf_copy_may_read_early(copy))
        return xf_device_run_ordered(device, direct_and_wait, copy);

    XF_TRY(xf_device_order(device));
    if (copy->plan.strategy == XF_CPU) {
        xf_copy_on_cpu(copy);
        return XFER_OK;
    }
    bool staged = false;
    if (copy->plan.strategy == XF_STAGED)
        XF_TRY(xf_staged_pump(copy, NULL, &staged));
    return staged ? XFER_OK : direct_and_wait(copy, device->default_stream);
}

static xfer_status prepare_side(xf_operand *operand, xfer_device *device)
{
    XF_TRY(xf_operand_seen_from(operand, device));
    if (operand->buffer && operand->buffer->device != device)
        return xf_device_order(operand->buffer->device);
    return XFER_OK;
}

xfer_status xf_copy_blocking(xf_operand *dst, xf_operand *src)
{
    xfer_device *device = NULL;
    XF_TRY(xf_operands_device(dst, src, &device));
    xfer_status status = prepare_side(dst, device);
    if (status == XFER_OK)
        status = prepare_side(src, device);
    if (status == XFER_OK) {
        xf_copy copy = xf_copy_plan(device, dst, src);
        status = run_blocking(&copy);
    }
    xf_device_unref(device);
    return status;
}

static xfer_status copy_views(xfer_view dst_view, xfer_view src_view)
{
    xf_operand dst;
    xf_operand src;
    XF_TRY(xf_copy_check(dst_view, src_view, &dst, &src));
    return dst.bytes ? xf_copy_blocking(&dst, &src) : XFER_OK;
}

xfer_status xfer_copy(xfer_view dst, xfer_view src)
{
    return XF_PUBLIC(copy_views(dst, src));
}

xfer_status xfer_memcpy(void *dst, const void *src, size_t bytes)
{
    return XF_PUBLIC(copy_views(xfer_view_bytes(dst, bytes), xfer_view_bytes(src, bytes)));
}

xfer_status xfer_copy_get_stats(xfer_device *device, xfer_copy_stats *out)
{
    if (!out)
        return XF_PUBLIC(XF_NULL(out));
    XF_TRY(XF_PUBLIC(xf_device_use(device, &device)));
    *out = (xfer_copy_stats){.direct_copies = device->moved[XF_DIRECT].copies,
                             .direct_bytes = device->moved[XF_DIRECT].bytes,
                             .staged_copies = device->moved[XF_STAGED].copies,
                             .staged_bytes = device->moved[XF_STAGED].bytes,
                             .cpu_copies = device->moved[XF_CPU].copies,
                             .cpu_bytes = device->moved[XF_CPU].bytes,
                             .ring_bytes = xf_rings_bytes()};
    xf_device_unref(device);
    return XFER_OK;
}
