/* Keeping queue order on the host side without waiting for the application's work.
 *
 * Drivers manage that only for DMA from pinned memory. Otherwise the choice, best first, is to
 * stage now because the queue is idle, to stage behind gates in the stream, or to use the driver's
 * route. */
#include "core/copy/copy.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"
#include "core/staging/staged.h"

/* A marker on an idle queue takes some microseconds. Past that, waiting is worth at most a part of
 * what staging would save. */
#define MIN_PATIENCE (50 * XF_US)
#define MAX_PATIENCE XF_MS
#define PATIENT_BYTES_PER_NS 20

/* Time for libxfer's own short work to end. The default stream may be holding it up, so no more. */
#define SHORT_COPY (20 * XF_US)

/* Up to here, a queued copy on an idle queue is staged in the call. */
#define INLINE_BYTES (4 * XF_MIB)

static bool can_gate(const xfer_device *device)
{
    return (device->caps.info.features & XFER_FEATURE_QUEUED_STAGING) &&
           !atomic_load(&device->gates_refused) && device->profile.forced != XF_DIRECT;
}

static xfer_status has_turn(xfer_queue *queue, size_t bytes, bool *now)
{
    xfer_device *device = queue->device;
    bool idle = xf_queue_known_idle(queue);
    bool soon =
        !xf_queue_behind_foreign(queue) && !(can_gate(device) && xf_queue_behind_long(queue));
    *now = true;
    if ((idle || soon) && !xf_queue_joins_default(queue))
        return xf_queue_drain(queue, NULL);
    if (device->ops->stream_poll)
        return xf_queue_probe(queue, true, soon && !idle ? SHORT_COPY : 0, now);
    return xf_queue_probe(queue, true,
                          xf_clamp(bytes / PATIENT_BYTES_PER_NS, MIN_PATIENCE, MAX_PATIENCE), now);
}

xfer_status xf_run_find_turn(xf_run *run, size_t bytes)
{
    bool now = false;
    if (run->queue && run->turn == XF_TURN_UNKNOWN) {
        XF_TRY(has_turn(run->queue, bytes, &now));
        run->turn = now ? XF_TURN_NOW : XF_TURN_LATER;
    }
    if (now)
        xf_call_has_turn();
    return XFER_OK;
}

/* An event takes on the default stream's work, without that of the other queues. */
static xfer_status wait_for_queue(xfer_queue *queue)
{
    const xfer_device *device = queue->device;
    bool joins = xf_queue_joins_default(queue);
    if (joins)
        XF_TRY(device->ops->event_record(device->context, queue->stream, &queue->probe));
    return xf_queue_drain(queue, joins ? queue->probe : NULL);
}

xfer_status xf_run_wait_turn(xf_run *run)
{
    if (run->turn == XF_TURN_NOW)
        return XFER_OK;
    XF_TRY(run->queue ? wait_for_queue(run->queue) : xf_device_order(run->device));
    run->turn = XF_TURN_NOW;
    xf_call_has_turn();
    return XFER_OK;
}

static xf_range range_of(const xf_host_side *host)
{
    if (!host->segment_count) {
        ptrdiff_t low = 0;
        size_t bytes = xf_layout_span(&host->layout, host->side, &low);
        return (xf_range){(uintptr_t)(host->origin + low), bytes};
    }
    uintptr_t low = UINTPTR_MAX;
    uintptr_t high = 0;
    for (const xf_segment *s = host->segments; s < host->segments + host->segment_count; s++) {
        low = xf_min(low, (uintptr_t)s->host);
        high = xf_max(high, (uintptr_t)s->host + s->bytes);
    }
    return (xf_range){low, high - low};
}

static xfer_status stage_behind_gates(xf_run *run, const xf_staged *copy, bool *staged)
{
    xfer_status status = xf_staged_gate(copy, run->queue, staged);
    if (*staged) {
        if (copy->host.side == XF_DST)
            xf_hazards_add(&run->queue->hazards, range_of(&copy->host));
        xf_queue_count(run->queue, copy->host.layout.bytes);
    }
    return status;
}

/* Even on an idle queue. */
static bool prefers_gates(const xf_run *run, size_t bytes)
{
    return run->queue && can_gate(run->device) &&
           (bytes > INLINE_BYTES || run->device->profile.forced == XF_STAGED);
}

xfer_status xf_run_staged(xf_run *run, const xf_host_side *host, xf_address address,
                          const xf_plan *plan, bool *staged)
{
    xf_staged copy = {run->device, *host, address, plan};
    size_t bytes = host->layout.bytes;
    bool gates = run->queue && can_gate(run->device);
    *staged = false;
    if (!prefers_gates(run, bytes)) {
        XF_TRY(xf_run_find_turn(run, bytes));
        /* On its own, a copy takes the ring's stream, where no other thread's work gets ahead. */
        if (run->turn == XF_TURN_NOW)
            XF_TRY(xf_staged_pump(&copy, run->chained ? run->stream : NULL, staged));
    }
    if (gates && !*staged)
        XF_TRY(stage_behind_gates(run, &copy, staged));
    if (*staged)
        xf_run_count(run, host->side == XF_SRC ? XF_UPLOAD : XF_DOWNLOAD, XF_STAGED, bytes);
    return XFER_OK;
}

void xf_note_pinned_write(xf_hazards *hazards, const xf_operand *dst)
{
    if (dst->pinned && (!dst->buffer || dst->buffer->loan))
        xf_hazards_add(hazards, dst->allocation.bytes ? dst->allocation : dst->span);
}

bool xf_copy_may_read_early(const xf_copy *copy, const xf_caps *caps)
{
    return xf_copy_direction(copy) == XF_UPLOAD && xf_copy_is_pageable(copy) &&
           (caps->pageable_copies_block || copy->layout.run <= caps->eager_upload_bytes);
}

/* Whether the driver's route might read a source that earlier work has yet to write. Where there
 * are gates to fall back on, the application's work is assumed to write it. Elsewhere that would
 * mean waiting for every kernel, so only libxfer's own downloads count. */
static bool driver_reads_early(const xf_run *run, const xf_copy *copy)
{
    const xf_caps *caps = &run->device->caps;
    if (run->turn == XF_TURN_NOW || !xf_copy_may_read_early(copy, caps) ||
        xf_queue_known_idle(run->queue))
        return false;
    return (caps->pageable_copies_block && xf_queue_behind_foreign(run->queue)) ||
           xf_hazards_overlap(&run->queue->hazards, copy->side[XF_SRC].span);
}

static bool driver_stalls(const xf_run *run, const xf_copy *copy)
{
    const xf_caps *caps = &run->device->caps;
    bool eager = xf_uploads_eagerly(caps, xf_copy_direction(copy), &copy->layout);
    return run->turn != XF_TURN_NOW && caps->pageable_copies_block && !eager &&
           (xf_queue_joins_default(run->queue) || xf_queue_behind_foreign(run->queue) ||
            xf_queue_behind_long(run->queue));
}

static xfer_status stage_copy(xf_run *run, const xf_copy *copy, const xf_plan *plan, bool *done)
{
    if (plan->strategy == XF_STAGED && plan->parcel && !prefers_gates(run, copy->layout.bytes)) {
        XF_TRY(xf_run_find_turn(run, copy->layout.bytes));
        if (run->turn == XF_TURN_NOW)
            return xf_run_parcel(run, copy, done);
    }
    xf_host_side host = xf_copy_host_side(copy);
    xf_side device = xf_other_side(host.side);
    if (!xf_layout_is_packed(&host.layout, device))
        return xf_run_relayed(run, copy, done);
    xf_address address =
        xf_address_plus(copy->side[device].address, (size_t)host.layout.start[device]);
    host.layout.start[device] = 0;
    if (plan->strategy == XF_STAGED)
        return xf_run_staged(run, &host, address, plan, done);
    xf_request request = {xf_copy_direction(copy), &host.layout, .threads = run->threads};
    xf_plan staging = xf_plan_staging(&run->device->profile, &request);
    return xf_run_staged(run, &host, address, &staging, done);
}

xfer_status xf_run_link(xf_run *run, const xf_copy *copy, const xf_plan *plan)
{
    bool stage = plan->strategy == XF_STAGED;
    bool may_gate = !stage && run->queue && can_gate(run->device);
    if (may_gate && driver_stalls(run, copy)) {
        XF_TRY(xf_run_find_turn(run, copy->layout.bytes));
        stage = run->turn != XF_TURN_NOW;
    } else if (may_gate && driver_reads_early(run, copy)) {
        /* Not the default stream, which the driver's own small upload would not follow either. */
        bool idle = false;
        if (run->turn == XF_TURN_UNKNOWN)
            XF_TRY(xf_queue_probe(run->queue, false, 0, &idle));
        if (idle)
            return xf_run_direct(run, copy);
        run->turn = XF_TURN_LATER;
        stage = true;
    }
    bool done = false;
    if (stage)
        XF_TRY(stage_copy(run, copy, plan, &done));
    return done ? XFER_OK : xf_run_by_driver(run, copy);
}

xfer_status xf_run_by_driver(xf_run *run, const xf_copy *copy)
{
    /* An upload that may stall anyway can read its source before it does. */
    if (run->queue && xf_copy_may_read_early(copy, &run->device->caps) && driver_stalls(run, copy))
        XF_TRY(xf_run_wait_turn(run));
    else if (driver_reads_early(run, copy))
        XF_TRY(xf_queue_drain(run->queue, NULL));
    return xf_run_direct(run, copy);
}

bool xf_run_can_stage(const xf_run *run)
{
    return run->device->profile.rings && (run->turn == XF_TURN_NOW || can_gate(run->device));
}
