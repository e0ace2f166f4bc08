/* Queued copies: keeping queue order without waiting for the application's work.
 *
 * Drivers manage that only for pinned and device memory. For pageable memory the choice, best
 * first, is to stage now because the queue is idle, to stage behind gates in the stream, or to use
 * the driver's route. */
#include "core/copy/copy.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"
#include "core/staging/staged.h"

#include <xfer/xfer.h>

#define MAX_SCRATCH (32 * XF_MIB)
#define LAZY_BYTES (64 * XF_KIB)

/* A marker on an idle queue takes some microseconds. Past that, waiting is worth at most a part of
 * what staging would save. */
#define MIN_PATIENCE (50 * XF_US)
#define MAX_PATIENCE XF_MS
#define PATIENT_BYTES_PER_NS 20

static bool can_gate(const xfer_device *device)
{
    return (device->caps.info.features & XFER_FEATURE_QUEUED_STAGING) &&
           !atomic_load(&device->gates_refused) && device->config.forced != XF_FORCE_DIRECT;
}

/* Whether the host may now do `bytes` of work as if that were the queue's next item. Waits for
 * libxfer's own earlier work where that is the quickest way, never for the application's. */
static xfer_status has_turn(xfer_queue *queue, size_t bytes, bool *now)
{
    xfer_device *device = queue->device;
    *now = true;
    if (device->caps.default_stream_orders && !queue->independent)
        XF_TRY(device->ops->stream_poll(device->context, device->default_stream, now));
    if (!*now || xf_queue_known_idle(queue))
        return XFER_OK;
    if (!xf_queue_behind_foreign(queue) && !(can_gate(device) && xf_queue_behind_long(queue)))
        return xf_queue_drain(queue, NULL);
    return xf_queue_probe(queue, xf_clamp(bytes / PATIENT_BYTES_PER_NS, MIN_PATIENCE, MAX_PATIENCE),
                          now);
}

/* Waits for all that the queue's next item would. */
static xfer_status wait_turn(xfer_queue *queue)
{
    if (queue->device->caps.default_stream_orders && !queue->independent)
        XF_TRY(xf_device_order(queue->device));
    return xf_queue_drain(queue, NULL);
}

xfer_status xf_queue_scratch(xfer_queue *queue, size_t bytes, xfer_buffer **out,
                             xf_operand *operand)
{
    bool now = false;
    *out = NULL;
    XF_TRY(has_turn(queue, bytes, &now));
    if (now)
        return XFER_OK;
    xfer_buffer_desc desc = {
        .kind = XFER_DEVICE, .bytes = xf_min(bytes, MAX_SCRATCH), .queue = queue};
    if (xfer_buffer_create(&desc, out) == XFER_OK &&
        xf_operand_of(xfer_view_of(*out), operand) == XFER_OK) {
        xf_buffer_note_use(*out, queue);
        return XFER_OK;
    }
    (void)xfer_free_async(queue, *out);
    *out = NULL;
    return wait_turn(queue);
}

static xf_range host_range(const xf_copy *copy)
{
    return (xf_range){(uintptr_t)copy->transfer.host, copy->transfer.bytes};
}

/* Whether the driver's route might read a source that earlier work has yet to write. Where there
 * are gates to fall back on, the application's work is assumed to write it. Elsewhere that would
 * mean waiting for every kernel, so only libxfer's own downloads count. */
static bool driver_reads_early(const xfer_queue *queue, const xf_copy *copy)
{
    if (!xf_copy_may_read_early(copy) || xf_queue_known_idle(queue))
        return false;
    return (copy->device->caps.pageable_copies_block && xf_queue_behind_foreign(queue)) ||
           xf_hazards_overlap(&queue->hazards, host_range(copy));
}

static bool driver_stalls(const xfer_queue *queue, const xf_copy *copy)
{
    const xf_caps *caps = &copy->device->caps;
    bool eager =
        copy->transfer.direction == XF_UPLOAD && copy->transfer.bytes <= caps->eager_upload_bytes;
    return caps->pageable_copies_block && !eager &&
           (xf_queue_behind_foreign(queue) || xf_queue_behind_long(queue));
}

static xfer_status left_on_queue(xfer_queue *queue, const xf_copy *copy, xfer_status status)
{
    if (copy->pageable && copy->transfer.direction == XF_DOWNLOAD)
        xf_hazards_add(&queue->hazards, host_range(copy));
    xf_queue_count(queue, copy->transfer.bytes);
    return status;
}

static xfer_status run_direct(xfer_queue *queue, const xf_copy *copy)
{
    /* A flush costs more than a small copy takes. If only libxfer can wait for the stream, nobody
     * can tell that it was put off. */
    bool lazy = copy->transfer.bytes <= LAZY_BYTES && !atomic_load(&queue->exposed);
    return left_on_queue(queue, copy,
                         xf_copy_direct(copy, queue->stream, lazy ? XF_LAZY : XF_FLUSH));
}

static xfer_status run_pageable(xfer_queue *queue, const xf_copy *copy)
{
    xfer_device *device = copy->device;
    bool gates = can_gate(device);
    bool now = false;
    bool staged = false;
    if (copy->plan.strategy == XF_DIRECT) {
        if (!driver_reads_early(queue, copy) && !driver_stalls(queue, copy))
            return run_direct(queue, copy);
        if (gates)
            XF_TRY(xf_queue_probe(queue, 0, &now));
        if (now)
            return run_direct(queue, copy);
    } else if (!gates || copy->transfer.bytes <= device->profile.inline_bytes) {
        XF_TRY(has_turn(queue, copy->transfer.bytes, &now));
        if (now)
            XF_TRY(xf_staged_pump(copy, queue->stream, &staged));
        if (staged)
            return XFER_OK;
    }

    xfer_status status = gates ? xf_staged_gate(copy, queue, &staged) : XFER_OK;
    if (staged || status != XFER_OK)
        return left_on_queue(queue, copy, status);
    if (driver_reads_early(queue, copy))
        XF_TRY(xf_queue_drain(queue, NULL));
    return run_direct(queue, copy);
}

static xfer_status run_with_device(xfer_queue *queue, const xf_operand *dst, const xf_operand *src)
{
    xf_copy copy = xf_copy_plan(queue->device, dst, src);
    return copy.pageable ? run_pageable(queue, &copy) : run_direct(queue, &copy);
}

static xfer_status run_on_host(xfer_queue *queue, const xf_operand *dst, const xf_operand *src)
{
    xfer_buffer *scratch = NULL;
    xf_operand relay;
    XF_TRY(xf_queue_scratch(queue, dst->bytes, &scratch, &relay));
    if (!scratch) {
        xf_copy copy = xf_copy_plan(queue->device, dst, src);
        xf_copy_on_cpu(&copy);
        return XFER_OK;
    }

    xfer_status status = XFER_OK;
    for (size_t done = 0; done < dst->bytes && status == XFER_OK; done += relay.bytes) {
        relay.bytes = xf_min(relay.bytes, dst->bytes - done);
        xf_operand from = xf_operand_part(src, done, relay.bytes);
        xf_operand to = xf_operand_part(dst, done, relay.bytes);
        status = run_with_device(queue, &relay, &from);
        if (status == XFER_OK)
            status = run_with_device(queue, &to, &relay);
    }
    (void)xfer_free_async(queue, scratch);
    return status;
}

xfer_status xf_copy_queued(xfer_queue *queue, const xf_operand *dst, const xf_operand *src)
{
    if (dst->buffer)
        xf_buffer_note_use(dst->buffer, queue);
    if (src->buffer)
        xf_buffer_note_use(src->buffer, queue);
    return dst->on_device || src->on_device ? run_with_device(queue, dst, src)
                                            : run_on_host(queue, dst, src);
}

static xfer_status copy_views(xfer_queue *queue, xfer_view dst_view, xfer_view src_view)
{
    if (!queue)
        return XF_NULL(queue);
    xf_operand dst;
    xf_operand src;
    XF_TRY(xf_copy_check(dst_view, src_view, &dst, &src));
    if (!dst.bytes)
        return xf_queue_status(queue);
    XF_TRY(xf_within("destination", xf_operand_seen_from(&dst, queue->device)));
    XF_TRY(xf_within("source", xf_operand_seen_from(&src, queue->device)));
    XF_TRY(xf_queue_begin(queue));
    return xf_queue_end(queue, xf_copy_queued(queue, &dst, &src));
}

xfer_status xfer_copy_async(xfer_queue *queue, xfer_view dst, xfer_view src)
{
    return XF_PUBLIC(copy_views(queue, dst, src));
}
