#include "core/copy/bounce.h"

#include "core/queue/queue.h"

/* Each link works alone for one chunk, so there should be many; but each costs microseconds. */
#define CHUNKS_WANTED 16
#define MIN_CHUNK (512 * XF_KIB)
#define SLOTS 4
#define MAX_CHUNK (XF_SLOTS_BYTES / SLOTS)

typedef struct {
    xf_run run;
    xf_event *done[SLOTS]; /* With each slot's latest chunk. */
} half;

typedef struct {
    const xf_copy *copy;
    const xf_slots *slots;
    half side[2];
    bool by_events; /* The streams wait for each other. Otherwise the caller waits for them. */
    size_t chunk, downloaded;
    xf_layout latest; /* Its upload is put off until the next download is under way. */
} pipeline;

size_t xf_bounce_chunk(size_t bytes)
{
    return xf_bit(xf_log2(xf_clamp(bytes / CHUNKS_WANTED, MIN_CHUNK, MAX_CHUNK)));
}

size_t xf_bounce_bytes(size_t bytes)
{
    size_t chunk = xf_bounce_chunk(bytes);
    return bytes <= chunk ? bytes : SLOTS * chunk;
}

xf_copy xf_bounce_leg(const xf_copy *copy, const xf_layout *part, xf_side side,
                      const xf_operand *host, size_t offset)
{
    xf_side other = xf_other_side(side);
    xf_copy leg = {.layout = *part};
    leg.side[side] = copy->side[side];
    leg.side[other] = *host;
    xf_layout_pack(&leg.layout, other);
    leg.layout.start[other] = (ptrdiff_t)offset;
    xf_layout_normalise(&leg.layout, XF_DST);
    return leg;
}

static xfer_status mark(half *h, size_t slot)
{
    return h->run.device->ops->event_record(h->run.device->context, h->run.stream, &h->done[slot]);
}

static xfer_status wait_for(const half *h, size_t slot)
{
    return h->run.device->ops->event_wait(h->run.device->context, h->done[slot]);
}

/* Holds one side back until the other is done with the slot. */
static xfer_status follow(pipeline *p, xf_side side, size_t slot)
{
    const half *other = &p->side[xf_other_side(side)];
    return p->by_events
               ? xf_queue_follow(p->side[side].run.queue, other->run.device, other->done[slot])
               : wait_for(other, slot);
}

/* The driver's copy has an event of its own, which saves a marker. */
static xfer_status move_plainly(half *h, const xf_copy *leg, xf_side side, size_t slot)
{
    const xfer_device *device = h->run.device;
    xf_side host = xf_other_side(side);
    xf_address at = xf_address_plus(leg->side[side].address, (size_t)leg->layout.start[side]);
    xf_transfer transfer = {
        xf_copy_direction(leg), at,   at, leg->side[host].host + leg->layout.start[host],
        leg->layout.bytes,      false};
    xf_run_count(&h->run, transfer.direction, XF_DIRECT, transfer.bytes);
    return device->ops->copy(device->context, h->run.stream, &transfer, XF_FLUSH, &h->done[slot]);
}

static xfer_status move(pipeline *p, xf_side side, const xf_layout *part, size_t number)
{
    half *h = &p->side[side];
    size_t slot = number % SLOTS;
    if (side == XF_DST || number >= SLOTS)
        XF_TRY(follow(p, side, slot));
    xf_copy leg = xf_bounce_leg(p->copy, part, side, &p->slots->seen[side], slot * p->chunk);
    if (!p->by_events && !leg.layout.axes && !xf_copy_is_pageable(&leg) && !leg.side[side].bars)
        return move_plainly(h, &leg, side, slot);
    xf_run run = h->run; /* What one leg finds out about the turn does not hold for the next. */
    XF_TRY(xf_run_copy(&run, &leg));
    return mark(h, slot);
}

static xfer_status feed(pipeline *p, const xf_layout *part)
{
    if (part->bytes <= p->chunk) {
        XF_TRY(move(p, XF_SRC, part, p->downloaded));
        if (p->downloaded)
            XF_TRY(move(p, XF_DST, &p->latest, p->downloaded - 1));
        p->latest = *part;
        p->downloaded++;
        return XFER_OK;
    }
    size_t axis = xf_layout_outer_axis(part);
    size_t left = xf_layout_extent(part, axis);
    size_t most = xf_max(p->chunk / (part->bytes / left), 1);
    for (size_t first = 0, count; left; first += count, left -= count) {
        count = xf_min(most, left);
        xf_layout smaller = xf_layout_part(part, axis, first, count);
        XF_TRY(feed(p, &smaller));
    }
    return XFER_OK;
}

static xfer_status pass_through(pipeline *p, xf_side near)
{
    if (p->by_events) {
        XF_TRY(mark(&p->side[near], 0));
        XF_TRY(follow(p, xf_other_side(near), 0));
    }
    XF_TRY(feed(p, &p->copy->layout));
    XF_TRY(move(p, XF_DST, &p->latest, p->downloaded - 1));
    /* The last upload comes after everything else. */
    return p->by_events && near == XF_DST ? XFER_OK
                                          : follow(p, XF_SRC, (p->downloaded - 1) % SLOTS);
}

/* With a single chunk nothing overlaps, and events would only add to the time. */
static xfer_status one_after_the_other(pipeline *p)
{
    static const xf_side order[] = {XF_SRC, XF_DST};
    for (size_t i = 0; i < XF_COUNT(order); i++) {
        xf_side side = order[i];
        xf_copy leg = xf_bounce_leg(p->copy, &p->copy->layout, side, &p->slots->seen[side], 0);
        p->side[side].run.chained = false;
        XF_TRY(xf_run_copy(&p->side[side].run, &leg));
    }
    return XFER_OK;
}

static xfer_status run_pipeline(pipeline *p, xf_side near)
{
    bool whole = !p->by_events && p->copy->layout.bytes <= p->chunk;
    xfer_status status = whole ? one_after_the_other(p) : pass_through(p, near);
    xf_error failure;
    xf_error_save(&failure, status);
    for (half *h = p->side; h < p->side + 2; h++) {
        const xfer_device *device = h->run.device;
        if (status != XFER_OK) /* Chunks may still be on their way. */
            (void)device->ops->stream_wait(device->context, h->run.stream);
        for (size_t slot = 0; slot < SLOTS; slot++)
            if (h->done[slot])
                device->ops->event_destroy(device->context, h->done[slot]);
    }
    return xf_error_restore(&failure);
}

/* For a half that the caller keeps in step. */
static xf_run run_in_turn(xfer_device *device, xf_stream *stream)
{
    return (xf_run){device, .stream = stream, .turn = XF_TURN_NOW, .chained = true};
}

xfer_status xf_run_bounced(xf_run *run, xf_side near, xfer_device *far, const xf_copy *copy,
                           const xf_slots *slots)
{
    pipeline p = {copy, slots, .by_events = run->queue && xf_devices_share_events(run->device, far),
                  .chunk = xf_bounce_chunk(copy->layout.bytes)};
    xf_run *there = &p.side[xf_other_side(near)].run;
    if (!p.by_events)
        XF_TRY(xf_run_wait_turn(run));
    /* A queued copy must not wait for what that device's default stream would. */
    xfer_queue *helper = NULL;
    if (run->queue && far->caps.default_stream_orders)
        XF_TRY(xf_queue_create(far, true, &helper));
    if (p.by_events) {
        p.side[near].run = xf_run_on_queue(run->queue);
        *there = xf_run_on_queue(helper);
        run->turn = XF_TURN_UNKNOWN;
    } else {
        p.side[near].run = run_in_turn(run->device, run->stream);
        *there = run_in_turn(far, helper ? helper->stream : far->default_stream);
    }
    xfer_status status = run_pipeline(&p, near);
    return helper ? xf_first_failure(status, xf_queue_close(helper, false)) : status;
}
