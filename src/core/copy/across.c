#include "core/copy/across.h"

#include "core/copy/bounce.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"

typedef struct {
    xf_copy copy; /* Each side as its own device sees it. */
    xf_side near; /* The side of the device that was asked. */
    xfer_device *device[2];
    bool as_peers;
    xf_slots slots;
} crossing;

static xfer_device *far_device(const crossing *c)
{
    return c->device[xf_other_side(c->near)];
}

static bool open_peer(const crossing *c)
{
    xfer_device *near = c->device[c->near];
    xfer_device *far = far_device(c);
    if (near->ops != far->ops || !near->ops->peer_open)
        return false;
    return near->ops->peer_open(near->context, far->context,
                                c->copy.side[xf_other_side(c->near)].address) >=
           (c->copy.layout.axes ? XF_PEER_KERNELS_TOO : XF_PEER_COPIES);
}

static xfer_status choose(crossing *c, xfer_strategy forced)
{
    for (xf_side side = XF_DST; side <= XF_SRC; side++)
        XF_TRY(xf_operand_seen_from(&c->copy.side[side], c->device[side]));
    c->as_peers = forced <= XFER_STRATEGY_DIRECT && open_peer(c);
    if (forced && forced != (c->as_peers ? XFER_STRATEGY_DIRECT : XFER_STRATEGY_STAGED))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "between devices, the only strategies are staged and, for peers, direct");
    return XFER_OK;
}

static void finish(crossing *c)
{
    xf_slots_give_back(&c->slots);
    xf_device_unref(far_device(c));
}

/* Undo it with finish(). */
static xfer_status find_route(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                              crossing *c)
{
    if (desc->queue && xf_queue_capturing(desc->queue))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "a graph capture cannot take a copy between devices");
    *c = (crossing){*copy,
                    .near = xf_operand_is_held_by(&copy->side[XF_DST], device) ? XF_DST : XF_SRC};
    const xf_operand *far = &copy->side[xf_other_side(c->near)];
    c->device[c->near] = device;
    XF_TRY(xf_operands_device(far, far, &c->device[xf_other_side(c->near)]));
    xfer_status status = choose(c, desc->strategy);
    if (status != XFER_OK)
        finish(c);
    return status;
}

/* The same, with all that the copy needs. */
static xfer_status prepare(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                           crossing *c)
{
    XF_TRY(find_route(device, desc, copy, c));
    xfer_status status =
        c->as_peers
            ? XFER_OK
            : xf_slots_take(c->device, desc->queue, xf_bounce_bytes(copy->layout.bytes), &c->slots);
    if (status != XFER_OK)
        finish(c);
    return status;
}

static xfer_status run_as_peers(xf_run *run, const crossing *c)
{
    const xf_copy *copy = &c->copy;
    const xf_layout *layout = &copy->layout;
    if (layout->axes)
        return xf_run_copy(run, copy);
    xf_context *const owners[] = {c->device[XF_DST]->context, c->device[XF_SRC]->context};
    xf_transfer transfer = {
        XF_ON_DEVICE, xf_address_plus(copy->side[XF_DST].address, (size_t)layout->start[XF_DST]),
        xf_address_plus(copy->side[XF_SRC].address, (size_t)layout->start[XF_SRC]),
        .bytes = layout->bytes};
    const xf_backend *ops = run->device->ops;
    xf_call_uses_stream(run->queue);
    XF_TRY(ops->peer_copy(run->device->context, run->stream, owners, &transfer));
    xf_run_count(run, XF_ON_DEVICE, XF_DIRECT, layout->bytes);
    if (!run->queue)
        return ops->stream_wait(run->device->context, run->stream);
    xf_queue_count(run->queue, layout->bytes);
    return XFER_OK;
}

static xfer_status cross(xf_run *run, const crossing *c)
{
    if (run->queue)
        xf_copy_note_use(&c->copy, run->queue);
    return c->as_peers ? run_as_peers(run, c)
                       : xf_run_bounced(run, c->near, far_device(c), &c->copy, &c->slots);
}

xfer_status xf_operand_order_home(const xf_operand *operand, const xfer_device *device)
{
    if (operand->buffer)
        return operand->buffer->device == device ? XFER_OK
                                                 : xf_device_order(operand->buffer->device);
    bool elsewhere = !operand->host && operand->context && operand->context != device->native;
    return elsewhere ? device->ops->raw_order((void *)operand->context) : XFER_OK;
}

static xfer_status cross_in_turn(xfer_device *device, const crossing *c)
{
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        XF_TRY(xf_device_order(c->device[side]));
        XF_TRY(xf_operand_order_home(&c->copy.side[side], c->device[side]));
    }
    xf_call_has_turn();
    return cross(&(xf_run){device, .stream = device->default_stream, .turn = XF_TURN_NOW}, c);
}

static xfer_status cross_blocking(xfer_device *device, const crossing *c)
{
    xf_call call;
    (void)xf_copy_begin_call(&call, device, NULL, &c->copy, NULL);
    return xf_call_end(&call, cross_in_turn(device, c));
}

static xfer_status cross_queued(xfer_queue *queue, const crossing *c)
{
    XF_TRY(xf_queue_begin(queue));
    xf_run run = xf_run_on_queue(queue);
    xf_call call;
    (void)xf_copy_begin_call(&call, queue->device, queue, &c->copy, NULL);
    return xf_queue_end(queue, xf_call_end(&call, cross(&run, c)));
}

xfer_status xf_across_submit(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy)
{
    crossing c;
    XF_TRY(prepare(device, desc, copy, &c));
    xfer_status status = desc->queue ? cross_queued(desc->queue, &c) : cross_blocking(device, &c);
    finish(&c);
    return status;
}

xfer_status xf_run_across(xf_run *run, const xf_copy *copy)
{
    crossing c;
    XF_TRY(prepare(run->device, &(xfer_copy_desc){.queue = run->queue}, copy, &c));
    xfer_status status = cross(run, &c);
    finish(&c);
    return status;
}

/* The halves overlap, so the slower one decides. Peers are taken to be no slower. */
static xfer_status predict(const crossing *c, double *seconds)
{
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        xf_operand pinned = {.bytes = c->copy.layout.bytes, .pinned = true};
        xf_copy leg = xf_bounce_leg(&c->copy, &c->copy.layout, side, &pinned, 0);
        xfer_plan plan = {0};
        XF_TRY(xf_run_describe(c->device[side], &(xfer_copy_desc){0}, &leg, &plan));
        if (plan.chosen.seconds > *seconds)
            *seconds = plan.chosen.seconds;
    }
    return XFER_OK;
}

xfer_status xf_across_describe(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                               xfer_plan *out)
{
    crossing c;
    XF_TRY(find_route(device, desc, copy, &c));
    if (c.as_peers) {
        out->chosen = (xfer_route){.strategy = XFER_STRATEGY_DIRECT};
        out->reason = "One device can reach the other's memory.";
    } else {
        out->chosen =
            (xfer_route){XFER_STRATEGY_STAGED, .chunk_bytes = xf_bounce_chunk(copy->layout.bytes)};
        out->reason = "It passes through pinned memory, with download and upload at work together.";
    }
    xfer_status status = predict(&c, &out->chosen.seconds);
    finish(&c);
    return status;
}
