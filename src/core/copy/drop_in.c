/* The driver gets every copy but those that staging would speed up, and those that it refuses.
 * For these the stream is a queue until the call returns, so nothing is remembered about it. */
#include "core/copy/drop_in.h"

#include "core/copy/copy.h"
#include "core/device/discovery.h"
#include "core/queue/graphs.h"
#include "core/queue/queue.h"

/* Below these, staging would not repay looking at the pointers and making a queue. */
#define DOWNLOADS_FROM (96 * XF_KIB)
#define UPLOADS_FROM (256 * XF_KIB)
/* The driver buffers such an upload, whereas staging would wait for the stream. */
#define BUFFERED_UPLOAD (2 * XF_MIB)

typedef struct {
    xfer_backend backend;
    const xf_backend *ops;
    void *dst;
    const void *src;
    size_t bytes;
    void *stream;
    void *context; /* Native; NULL for the thread's current one. */
} call;

static xfer_status by_driver(const call *c)
{
    return c->ops->raw_copy(c->context, c->stream, c->dst, c->src, c->bytes);
}

static xfer_status check(const call *c, xf_copy *out)
{
    xfer_view to = xfer_view_bytes(c->dst, c->bytes);
    xfer_view from = xfer_view_bytes(c->src, c->bytes);
    return xf_copy_check(&to, &from, out);
}

static xfer_status captured(const call *c)
{
    xf_copy copy;
    XF_TRY(check(c, &copy));
    xf_graph_needs needs = {NULL, {copy.side[XF_DST].buffer, copy.side[XF_SRC].buffer}};
    if (needs.buffers[XF_DST] || needs.buffers[XF_SRC])
        XF_TRY(xf_graph_keep(c->ops, c->context, c->stream, needs));
    return by_driver(c);
}

/* Takes a reference, or gives NULL for a context that has not been wrapped. */
static xfer_status device_of(const call *c, const xf_stream_facts *facts, xfer_device **out)
{
    void *context = facts->context ? facts->context : c->context;
    xf_origin origin;
    XF_TRY(c->ops->context_identify(context, NULL, &origin));
    xf_choice home = {(int)c->backend, origin.ordinal};
    if (!origin.context)
        return xf_device_use_home(home, NULL, out);
    xfer_device *wrapped = xf_device_find(home, context);
    *out = wrapped && xf_try_ref(&wrapped->refs) ? wrapped : NULL;
    return XFER_OK;
}

static bool gains(xfer_device *device, xf_stream *stream, xf_copy *copy)
{
    bool idle = true;
    if (xf_copy_direction(copy) == XF_UPLOAD && copy->layout.bytes <= BUFFERED_UPLOAD &&
        (device->ops->stream_poll(device->context, stream, &idle) != XFER_OK || !idle))
        return false;
    xfer_plan plan = {0};
    return xf_run_describe(device, &(xfer_copy_desc){0}, copy, &plan) == XFER_OK &&
           plan.chosen.strategy != XFER_STRATEGY_DIRECT;
}

static xfer_status by_queue(xfer_device *device, const xf_stream_facts *facts, const xf_copy *copy)
{
    xfer_copy_desc desc = {0};
    XF_TRY(xf_queue_wrap(device, facts, &desc.queue));
    xfer_status status = xf_run_queued(&desc, copy);
    return xf_first_failure(status, xf_queue_close(desc.queue, true));
}

/* *done stays false where the copy is better left to the driver, or has to be. */
static xfer_status take_over(const call *c, bool refused, bool *done)
{
    xf_copy copy;
    xf_stream_facts facts;
    xfer_device *device = NULL;
    XF_TRY(check(c, &copy));
    if (!xf_copy_is_pageable(&copy))
        return XFER_OK;
    XF_TRY(c->ops->stream_identify(c->stream, &facts));
    XF_TRY(device_of(c, &facts, &device));
    if (!device)
        return XFER_OK;
    *done = xf_copy_seen_from(&copy, device) == XFER_OK &&
            (refused || gains(device, facts.stream, &copy));
    xfer_status status = *done ? by_queue(device, &facts, &copy) : XFER_OK;
    xf_device_unref(device);
    return status;
}

static bool worth_a_look(const call *c)
{
    xf_foreign found;
    return c->bytes >= UPLOADS_FROM ||
           (c->bytes >= DOWNLOADS_FROM && !c->ops->locate(c->dst, &found));
}

static xfer_status run(const call *c)
{
    if (c->ops->raw_capturing(c->context, c->stream))
        return captured(c);
    bool done = false;
    if (worth_a_look(c))
        XF_TRY(take_over(c, false, &done));
    xfer_status status = done ? XFER_OK : by_driver(c);
    if (status != XFER_ERROR_INVALID)
        return status;
    /* The checks name a better cause than the driver does, or the range is only partly pinned. */
    XF_TRY(take_over(c, true, &done));
    return done ? XFER_OK : status;
}

/* The runtime library would make a context current here. This only borrows one. */
static xfer_status run_without_context(call *c)
{
    xf_stream_facts facts;
    XF_TRY(c->ops->stream_identify(c->stream, &facts));
    c->context = facts.context;
    if (c->context)
        return run(c);
    xfer_device *device = NULL;
    XF_TRY(xf_device_use_default(c->backend, &device));
    c->context = device->native;
    xfer_status status = run(c);
    xf_device_unref(device);
    return status;
}

xfer_status xf_drop_in_copy(xfer_backend backend, void *dst, const void *src, size_t bytes,
                            void *stream)
{
    xfer_device *first = NULL;
    void *current = NULL;
    XF_TRY(xf_check_process());
    XF_TRY(xf_discover((xf_choice){(int)backend, 0}, &first));
    if (!bytes)
        return XFER_OK;
    if (!dst || !src)
        return dst ? XF_NULL(src) : XF_NULL(dst);
    call c = {backend, first->ops, dst, src, bytes, stream, NULL};
    return c.ops->current(&current) >= 0 ? run(&c) : run_without_context(&c);
}
