/* The public copies: checking, then ordering a blocking one or submitting a queued one. */
#include "core/copy/copy.h"

#include "core/memory/buffer.h"
#include "core/queue/queue.h"
#include "core/staging/ring.h"
#include "core/view/overlap.h"

#include <xfer/copy.h>

xfer_status xf_copy_check(const xfer_view *dst, const xfer_view *src, xf_copy *out)
{
    const xf_operand *to = &out->side[XF_DST];
    const xf_operand *from = &out->side[XF_SRC];
    XF_TRY(xf_within("destination", xf_operand_for_access(dst, true, &out->side[XF_DST])));
    XF_TRY(xf_within("source", xf_operand_for_access(src, false, &out->side[XF_SRC])));
    XF_TRY(xf_layout_of(dst, to->bytes, src, from->bytes, &out->layout));
    if (xf_ranges_overlap(to->span.start, to->span.bytes, from->span.start, from->span.bytes))
        return xf_check_disjoint(dst, to->span.start, src, from->span.start);
    return XFER_OK;
}

xfer_status xf_copy_seen_from(xf_copy *copy, const xfer_device *device)
{
    XF_TRY(xf_within("destination", xf_operand_seen_from(&copy->side[XF_DST], device)));
    return xf_within("source", xf_operand_seen_from(&copy->side[XF_SRC], device));
}

typedef struct {
    xfer_device *device;
    const xf_copy *copy;
    xf_plan plan;
    xf_turn turn;
} blocking;

static xfer_status run_on(const void *work, xf_stream *stream)
{
    const blocking *b = work;
    return xf_run_planned(&(xf_run){b->device, NULL, stream, b->turn, false}, b->copy, &b->plan);
}

/* Whether a stream alone keeps the copy behind earlier work. */
static bool stream_orders(const blocking *b)
{
    const xf_caps *caps = &b->device->caps;
    if (b->plan.strategy == XF_KERNEL)
        return true;
    return b->plan.strategy == XF_DIRECT && !xf_copy_may_read_early(b->copy, caps);
}

static xfer_status run_blocking(xfer_device *device, xf_copy *copy)
{
    XF_TRY(xf_copy_seen_from(copy, device));
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        const xfer_buffer *buffer = copy->side[side].buffer;
        if (buffer && buffer->device != device)
            XF_TRY(xf_device_order(buffer->device));
    }
    blocking b = {device, copy, xf_run_plan(device, copy), XF_TURN_LATER};
    if (stream_orders(&b))
        return xf_device_run_ordered(device, run_on, &b);
    XF_TRY(xf_device_order(device));
    b.turn = XF_TURN_NOW;
    return run_on(&b, device->default_stream);
}

static xfer_status copy_blocking(xf_copy *copy)
{
    if (!copy->layout.bytes)
        return XFER_OK;
    xfer_device *device = NULL;
    XF_TRY(xf_operands_device(&copy->side[XF_DST], &copy->side[XF_SRC], &device));
    xfer_status status = run_blocking(device, copy);
    xf_device_unref(device);
    return status;
}

xfer_status xf_copy_views(xfer_view dst, xfer_view src)
{
    xf_copy copy;
    XF_TRY(xf_operand_of(&dst, &copy.side[XF_DST]));
    XF_TRY(xf_operand_of(&src, &copy.side[XF_SRC]));
    XF_TRY(
        xf_layout_of(&dst, copy.side[XF_DST].bytes, &src, copy.side[XF_SRC].bytes, &copy.layout));
    return copy_blocking(&copy);
}

static xfer_status check_and_copy(const xfer_view *dst, const xfer_view *src)
{
    xf_copy copy;
    XF_TRY(xf_check_process());
    XF_TRY(xf_copy_check(dst, src, &copy));
    return copy_blocking(&copy);
}

xfer_status xfer_copy(xfer_view dst, xfer_view src)
{
    return XF_PUBLIC(check_and_copy(&dst, &src));
}

xfer_status xfer_memcpy(void *dst, const void *src, size_t bytes)
{
    xfer_view to = xfer_view_bytes(dst, bytes);
    xfer_view from = xfer_view_bytes(src, bytes);
    return XF_PUBLIC(check_and_copy(&to, &from));
}

static xfer_status check_and_queue(xfer_queue *queue, const xfer_view *dst, const xfer_view *src)
{
    if (!queue)
        return XF_NULL(queue);
    xf_copy copy;
    XF_TRY(xf_check_process());
    XF_TRY(xf_copy_check(dst, src, &copy));
    if (!copy.layout.bytes)
        return xf_queue_status(queue);
    XF_TRY(xf_copy_seen_from(&copy, queue->device));
    XF_TRY(xf_queue_begin(queue));
    xf_run run = xf_run_on_queue(queue);
    return xf_queue_end(queue, xf_run_copy(&run, &copy));
}

xfer_status xfer_copy_async(xfer_queue *queue, xfer_view dst, xfer_view src)
{
    return XF_PUBLIC(check_and_queue(queue, &dst, &src));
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
                             .kernel_copies = device->moved[XF_KERNEL].copies,
                             .kernel_bytes = device->moved[XF_KERNEL].bytes,
                             .ring_bytes = xf_rings_bytes()};
    xf_device_unref(device);
    return XFER_OK;
}
