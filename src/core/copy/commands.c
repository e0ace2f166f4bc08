/* A blocking copy that is no more than driver commands: the cheapest way to put them behind the
 * earlier work, and to wait for them. */
#include "core/copy/copy.h"
#include "core/copy/rect.h"
#include "core/queue/queue.h"

typedef struct {
    xf_run run;
    const xf_copy *copy;
    xfer_strategy strategy;
    const xf_host_side *next;
} commands;

static xfer_status submit(const void *work, xf_stream *stream)
{
    const commands *c = work;
    xf_run run = c->run;
    run.stream = stream;
    return c->strategy == XF_KERNEL ? xf_run_kernel(&run, c->copy) : xf_run_direct(&run, c->copy);
}

static xfer_status submit_and_wait(const void *work, xf_stream *stream)
{
    const commands *c = work;
    if (!c->next)
        return submit(c, stream);
    commands left = *c;
    left.run.chained = true;
    XF_TRY(submit(&left, stream));
    xf_host_side_prepare(c->next);
    return c->run.device->ops->stream_wait(c->run.device->context, stream);
}

/* Whether a stream alone keeps the copy behind earlier work. */
static bool stream_orders(const commands *c)
{
    const xf_caps *caps = &c->run.device->caps;
    const xf_copy *copy = c->copy;
    if (c->strategy == XF_KERNEL)
        return true;
    /* The default stream's wait for the others does not cover a small source, even a pinned one. */
    bool small_source = caps->default_stream_orders && xf_copy_direction(copy) == XF_UPLOAD &&
                        copy->layout.run <= caps->eager_upload_bytes &&
                        !xf_rect_of(&copy->layout, caps->max_pitch[XF_UPLOAD]).axes;
    return !small_source && !xf_copy_may_read_early(copy, caps);
}

/* The driver is slow over other pageable copies unless it may block in them. */
static bool can_be_left(const xf_copy *copy)
{
    return !xf_copy_is_pageable(copy) ||
           (xf_copy_direction(copy) == XF_UPLOAD && !copy->layout.axes);
}

xfer_status xf_run_commands(xf_run *run, const xf_copy *copy, xfer_strategy strategy,
                            const xf_host_side *next)
{
    xfer_device *device = run->device;
    bool in_turn = run->turn == XF_TURN_NOW;
    commands c = {*run, copy, strategy, next};
    c.run.uncounted = true;
    if (run->in_convoy && can_be_left(copy)) {
        c.run.chained = c.run.lazy = true;
        return xf_convoy_join(device, in_turn, submit, &c);
    }
    if (!in_turn && run->stream == device->default_stream && stream_orders(&c))
        return xf_device_run_ordered(device, submit_and_wait, &c);
    XF_TRY(xf_run_wait_turn(run));
    return submit_and_wait(&c, run->stream);
}
