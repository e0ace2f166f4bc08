#include "core/copy/bounce.h"

#include "core/memory/buffer.h"
#include "core/queue/queue.h"

#include <xfer/xfer.h>

/* Each link works alone for one chunk, so there should be many; but each costs some microseconds.
 */
#define CHUNKS_WANTED 16
#define MIN_CHUNK (512 * XF_KIB)
#define MAX_CHUNK (4 * XF_MIB)
#define SLOTS 4

typedef struct {
    xf_run run;
    xf_operand slots;
    xf_event *done[SLOTS]; /* With each slot's latest chunk. */
} half;

typedef struct {
    const xf_copy *copy;
    half side[2];
    bool by_events; /* The streams wait for each other. Otherwise the caller waits for them. */
    size_t chunk, downloaded;
    xf_layout latest; /* Its upload is put off until the next download is under way. */
} pipeline;

size_t xf_bounce_chunk(size_t bytes)
{
    return xf_bit(xf_log2(xf_clamp(bytes / CHUNKS_WANTED, MIN_CHUNK, MAX_CHUNK)));
}

/* Each copy on a queue starts after the last has ended, so however many wait there, one set of
 * slots serves them all. */
static xfer_status take_queues_own(xfer_queue *queue, xfer_buffer **out)
{
    *out = atomic_load(&queue->bounce);
    if (!*out) {
        xfer_buffer *made = NULL;
        XF_TRY(xf_buffer_borrow(&(xfer_buffer_desc){XFER_PINNED, SLOTS * MAX_CHUNK, .queue = queue},
                                &made));
        if (atomic_compare_exchange_strong(&queue->bounce, out, made))
            *out = made;
        else
            xfer_free(made);
    }
    xf_buffer_ref(*out);
    return XFER_OK;
}

/* A driver that pins only memory of its own has to supply it. */
static xfer_device *supplier(xfer_device *const devices[2])
{
    return devices[XF_SRC]->caps.source[XFER_PINNED] > devices[XF_DST]->caps.source[XFER_PINNED]
               ? devices[XF_SRC]
               : devices[XF_DST];
}

xfer_status xf_bounce_take(xfer_device *const devices[2], xfer_queue *queue, size_t bytes,
                           xfer_buffer **out)
{
    if (queue && xf_devices_share_events(devices[XF_DST], devices[XF_SRC]))
        return take_queues_own(queue, out);
    size_t chunk = xf_bounce_chunk(bytes);
    xfer_buffer_desc desc = {XFER_PINNED, bytes <= chunk ? bytes : SLOTS * chunk,
                             .device = supplier(devices)};
    return xf_buffer_borrow(&desc, out);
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
    return p->by_events ? xf_queue_follow(p->side[side].run.queue, other->done[slot])
                        : wait_for(other, slot);
}

static xfer_status move(pipeline *p, xf_side side, const xf_layout *part, size_t number)
{
    half *h = &p->side[side];
    size_t slot = number % SLOTS;
    if (side == XF_DST || number >= SLOTS)
        XF_TRY(follow(p, side, slot));
    xf_copy leg = xf_bounce_leg(p->copy, part, side, &h->slots, slot * p->chunk);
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

static xfer_status see_slots(half *h, xfer_buffer *slots)
{
    xfer_view view = xfer_view_of(slots);
    XF_TRY(xf_operand_of(&view, &h->slots));
    XF_TRY(xf_operand_seen_from(&h->slots, h->run.device));
    return XFER_OK;
}

static xfer_status run_pipeline(pipeline *p, xf_side near, xfer_buffer *slots)
{
    xfer_status status = see_slots(&p->side[XF_DST], slots);
    if (status == XFER_OK)
        status = see_slots(&p->side[XF_SRC], slots);
    if (status == XFER_OK)
        status = pass_through(p, near);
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
                           xfer_buffer *slots)
{
    pipeline p = {copy, .by_events = run->queue && xf_devices_share_events(run->device, far),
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
    xfer_status status = run_pipeline(&p, near, slots);
    return helper ? xf_first_failure(status, xf_queue_close(helper, false)) : status;
}
