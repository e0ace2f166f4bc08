/* The public copies, and their checks. */
#include "core/copy/copy.h"

#include "core/access/copies.h"
#include "core/queue/queue.h"
#include "core/staging/workers.h"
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

static const xfer_copy_desc blocking;

static xfer_status check_desc(const xfer_copy_desc *desc)
{
    if (!desc)
        return XF_NULL(desc);
    XF_TRY(xf_check_reserved(desc->reserved, XF_COUNT(desc->reserved)));
    if ((unsigned)desc->strategy > XFER_STRATEGY_CPU)
        return XF_FAIL(XFER_ERROR_INVALID, "unknown strategy %d", (int)desc->strategy);
    if (desc->threads > XF_MAX_WORKERS)
        return XF_FAIL(XFER_ERROR_INVALID, "%zu threads is more than the limit of %d",
                       desc->threads, XF_MAX_WORKERS);
    return XFER_OK;
}

/* A copy with an XFER_AUTO side. */
typedef struct {
    const xfer_copy_desc *desc;
    xfer_plan *plan; /* Where only that is wanted. */
    xf_copy copy;
} auto_copy;

static xfer_status check_auto(void *context, const xf_auto_views *views)
{
    auto_copy *c = context;
    XF_TRY(xf_copy_check(views->dst, views->src, &c->copy));
    /* Acquiring gives up the destination's contents, so a refusal has to come before it. */
    const xf_operand *dst = &c->copy.side[XF_DST];
    const xf_operand *src = &c->copy.side[XF_SRC];
    bool far = src->on_device && dst->buffer &&
               (src->home.backend != dst->home.backend || src->home.ordinal != dst->home.ordinal);
    if (!c->plan && c->desc->strategy == XFER_STRATEGY_AUTO && !far)
        return XFER_OK;
    xf_copy trial = c->copy;
    xfer_plan unwanted;
    return xf_copy_describe(c->desc, &trial, c->plan ? c->plan : &unwanted);
}

static xfer_status run_auto(void *context, const xf_auto_views *views)
{
    (void)views;
    auto_copy *c = context;
    return xf_copy_submit(c->desc, &c->copy);
}

static xfer_status copy_auto(const xfer_copy_desc *desc, const xfer_view *dst, const xfer_view *src,
                             xfer_plan *plan)
{
    auto_copy c = {.desc = desc, .plan = plan};
    return xf_auto_copy(&(xf_auto_call){desc->queue, check_auto, plan ? NULL : run_auto, &c}, dst,
                        src);
}

static xfer_status check_and_copy(const xfer_copy_desc *desc, const xfer_view *dst,
                                  const xfer_view *src)
{
    xf_copy copy;
    XF_TRY(xf_check_process());
    if (xf_view_is_auto(dst) || xf_view_is_auto(src))
        return copy_auto(desc, dst, src, NULL);
    XF_TRY(xf_copy_check(dst, src, &copy));
    return xf_copy_submit(desc, &copy);
}

xfer_status xfer_copy(xfer_view dst, xfer_view src)
{
    return XF_PUBLIC(check_and_copy(&blocking, &dst, &src));
}

xfer_status xfer_memcpy(void *dst, const void *src, size_t bytes)
{
    xfer_view to = xfer_view_bytes(dst, bytes);
    xfer_view from = xfer_view_bytes(src, bytes);
    return XF_PUBLIC(check_and_copy(&blocking, &to, &from));
}

xfer_status xfer_copy_async(xfer_queue *queue, xfer_view dst, xfer_view src)
{
    if (!queue)
        return XF_PUBLIC(XF_NULL(queue));
    return XF_PUBLIC(check_and_copy(&(xfer_copy_desc){.queue = queue}, &dst, &src));
}

static xfer_status copy_with(const xfer_copy_desc *desc, const xfer_view *dst, const xfer_view *src)
{
    XF_TRY(check_desc(desc));
    return check_and_copy(desc, dst, src);
}

xfer_status xfer_copy_with(const xfer_copy_desc *desc, xfer_view dst, xfer_view src)
{
    return XF_PUBLIC(copy_with(desc, &dst, &src));
}

static xfer_status check_and_plan(const xfer_copy_desc *desc, const xfer_view *dst,
                                  const xfer_view *src, xfer_plan *out)
{
    xf_copy copy;
    if (!out)
        return XF_NULL(out);
    *out = (xfer_plan){.reason = "There is nothing to move."};
    XF_TRY(check_desc(desc));
    XF_TRY(xf_check_process());
    if (xf_view_is_auto(dst) || xf_view_is_auto(src))
        return copy_auto(desc, dst, src, out);
    XF_TRY(xf_copy_check(dst, src, &copy));
    return xf_copy_describe(desc, &copy, out);
}

xfer_status xfer_copy_plan(const xfer_copy_desc *desc, xfer_view dst, xfer_view src, xfer_plan *out)
{
    return XF_PUBLIC(check_and_plan(desc ? desc : &blocking, &dst, &src, out));
}
