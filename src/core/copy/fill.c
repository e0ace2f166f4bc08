/* Fills with a pattern of any length, from drivers that take only a few. */
#include "core/access/copies.h"
#include "core/copy/capture.h"
#include "core/copy/launch.h"
#include "core/queue/queue.h"
#include "core/staging/host_job.h"
#include "core/trace/labels.h"

#include <stdlib.h>
#include <string.h>
#include <xfer/xfer.h>

/* GPUs fill words four times as fast as bytes; from this size that pays for ragged edges. */
#define WORD 4
#define WORDS_FROM (4 * XF_MIB)

#define TILE_BYTES (256 * XF_KIB)
#define LONG_RUN (8 * XF_MIB)

typedef struct {
    xf_operand dst;
    xf_layout layout; /* Its source side means nothing. */
    size_t period;
    /* Repeated, so that a stretch of pattern can be read from any phase. */
    char pattern[2 * XFER_MAX_PATTERN];
} fill;

static size_t shortest_period(const char *pattern, size_t bytes)
{
    size_t period = 1;
    while (bytes % period || memcmp(pattern, pattern + period, bytes - period) != 0)
        period++;
    return period;
}

static xfer_status check(xfer_view view, const char *pattern, size_t pattern_bytes, fill *out)
{
    if (!pattern)
        return XF_NULL(pattern);
    if (pattern_bytes < 1 || pattern_bytes > XFER_MAX_PATTERN)
        return XF_FAIL(XFER_ERROR_INVALID, "the pattern has %zu bytes, not 1 to %d", pattern_bytes,
                       XFER_MAX_PATTERN);
    xf_operand *dst = &out->dst;
    XF_TRY(xf_operand_for_access(&view, true, dst));
    size_t run = dst->bytes ? xf_view_run(&view) : 0;
    if (run % pattern_bytes)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "size mismatch: %zu contiguous bytes is no multiple of the pattern's %zu",
                       run, pattern_bytes);
    out->period = shortest_period(pattern, pattern_bytes);
    xf_repeat(out->pattern, sizeof out->pattern, pattern, out->period);
    return xf_layout_of(&view, dst->bytes, &view, dst->bytes, &out->layout);
}

typedef struct {
    const fill *fill;
    xfer_device *device;
    xf_stream *stream;
    xf_address start;
} target;

static xfer_status fill_units(const target *t, size_t offset, size_t bytes, size_t unit)
{
    return t->device->ops->fill(t->device->context, t->stream, xf_address_plus(t->start, offset),
                                bytes, t->fill->pattern + offset % t->fill->period, unit);
}

/* Writes a short stretch in the widest aligned units that the driver takes. */
static xfer_status spell_out(const target *t, size_t offset, size_t end)
{
    while (offset < end) {
        size_t unit = t->device->caps.max_fill_pattern;
        while (unit > end - offset || (t->start.offset + offset) % unit)
            unit /= 2;
        XF_TRY(fill_units(t, offset, unit, unit));
        offset += unit;
    }
    return XFER_OK;
}

static xfer_status fill_by_doubling(const target *t, size_t bytes)
{
    XF_TRY(spell_out(t, 0, t->fill->period));
    for (size_t done = t->fill->period; done < bytes; done *= 2) {
        xf_transfer copy = {XF_ON_DEVICE, xf_address_plus(t->start, done), t->start,
                            NULL,         xf_min(done, bytes - done),      false};
        XF_TRY(t->device->ops->copy(t->device->context, t->stream, &copy, XF_FLUSH, NULL));
    }
    return XFER_OK;
}

static xfer_status fill_device(const target *t, size_t bytes)
{
    size_t unit = t->fill->period;
    if (t->device->caps.max_fill_pattern % unit)
        return fill_by_doubling(t, bytes);
    if (unit < WORD && (t->device->caps.info.features & XFER_FEATURE_GPU) &&
        (bytes >= WORDS_FROM || (t->start.offset | bytes) % WORD == 0))
        unit = WORD;
    size_t head = xf_min(bytes, -t->start.offset % unit);
    size_t body = (bytes - head) / unit * unit;
    XF_TRY(spell_out(t, 0, head));
    if (body)
        XF_TRY(fill_units(t, head, body, unit));
    return spell_out(t, head + body, bytes);
}

/* Fills contiguous bytes of `dst`, which is on the device unless it is the run's turn. */
static xfer_status fill_range(xf_run *run, const fill *f, const xf_operand *dst, ptrdiff_t start,
                              size_t bytes)
{
    if (!dst->on_device) {
        xf_plan plan = xf_plan_threads(&run->device->profile, XF_ON_HOST, bytes, bytes);
        xf_host_fill(dst->host + start, bytes, f->pattern, f->period, plan.threads);
        return XFER_OK;
    }
    xf_call_uses_stream(run->queue);
    xfer_status status = fill_device(
        &(target){f, run->device, run->stream, xf_address_plus(dst->address, (size_t)start)},
        bytes);
    if (run->queue)
        xf_queue_count(run->queue, 0);
    return status;
}

/* Where the fill kernel does not serve, a strided fill is a copy from a small filled tile, which
 * the outer axes read again and again. Turns the layout's source side into that, and gives the
 * tile's size. */
static size_t read_from_tile(xf_layout *layout)
{
    size_t tile = layout->run;
    bool open = true;
    layout->start[XF_SRC] = 0;
    for (size_t axis = 0; axis < layout->axes; axis++) {
        open &= tile * layout->extent[axis] <= TILE_BYTES;
        layout->stride[XF_SRC][axis] = open ? (ptrdiff_t)tile : 0;
        tile *= open ? layout->extent[axis] : 1;
    }
    return tile;
}

static xfer_status copy_from_host_tile(xf_run *run, const fill *f, xf_copy *copy, size_t tile)
{
    char *host = malloc(tile);
    if (!host)
        return XF_NO_MEMORY();
    xf_repeat(host, tile, f->pattern, f->period);
    copy->side[XF_SRC] = (xf_operand){.bytes = tile, .host = host};
    xfer_status status = xf_run_copy(run, copy);
    free(host);
    return status;
}

static bool kernel_fills(const xf_run *run, const fill *f, const xf_layout *part,
                         xf_kernel_call *call)
{
    return f->dst.on_device && !(f->dst.bars & XF_BARS_KERNELS) &&
           xf_call_for_fill(part, f->dst.address, f->pattern, f->period, call) &&
           xf_run_has_kernels(run, 2);
}

static xfer_status fill_part(xf_run *run, const fill *f, const xf_layout *part);

/* Takes long runs one by one, and a run that is too long for a tile in stretches. */
static xfer_status fill_in_parts(xf_run *run, const fill *f, const xf_layout *whole)
{
    size_t axis = xf_layout_outer_axis(whole);
    size_t extent = xf_layout_extent(whole, axis);
    size_t step = whole->axes ? 1 : LONG_RUN - LONG_RUN % f->period;
    for (size_t first = 0; first < extent; first += step) {
        xf_layout part = xf_layout_part(whole, axis, first, xf_min(step, extent - first));
        XF_TRY(fill_part(run, f, &part));
    }
    return XFER_OK;
}

/* Whether the part is one range that the driver's own fill takes. */
static bool driver_fills(const xf_run *run, const fill *f, const xf_layout *part)
{
    return f->dst.on_device && !part->axes &&
           !xf_operand_is_far(&f->dst, part, XF_DST, &run->device->caps);
}

static xfer_status fill_part(xf_run *run, const fill *f, const xf_layout *part)
{
    bool by_cpu = !f->dst.on_device && run->turn == XF_TURN_NOW;
    if (driver_fills(run, f, part) || (by_cpu && !part->axes))
        return fill_range(run, f, &f->dst, part->start[XF_DST], part->run);
    xf_kernel_call call;
    if (kernel_fills(run, f, part, &call))
        return xf_run_launch(run, &call, part->bytes);
    if (part->run > LONG_RUN)
        return fill_in_parts(run, f, part);

    xf_copy copy = {.side[XF_DST] = f->dst, .layout = *part};
    size_t tile = read_from_tile(&copy.layout);
    if (by_cpu)
        return copy_from_host_tile(run, f, &copy, tile);
    xfer_buffer *scratch = NULL;
    xfer_status status = xf_run_scratch(run, tile, &scratch, &copy.side[XF_SRC]);
    if (status != XFER_OK) {
        if (f->dst.on_device && !part->axes)
            return xf_within("a fill this far into a buffer needs scratch", status);
        XF_TRY(f->dst.on_device ? XFER_OK : xf_run_wait_turn(run));
        return f->dst.on_device ? fill_in_parts(run, f, part) : fill_part(run, f, part);
    }
    status = fill_range(run, f, &copy.side[XF_SRC], 0, tile);
    return xf_run_release(run, scratch, status == XFER_OK ? xf_run_copy(run, &copy) : status);
}

typedef struct {
    const fill *fill;
    xfer_device *device;
} blocking;

static xfer_status fill_and_wait(const void *work, xf_stream *stream)
{
    const blocking *b = work;
    xf_run run = {b->device, NULL, stream, XF_TURN_NOW, .chained = true};
    xfer_status status = fill_part(&run, b->fill, &b->fill->layout);
    return b->fill->dst.on_device ? xf_run_release(&run, NULL, status) : status;
}

static xfer_status fill_blocking(const blocking *b)
{
    if (b->fill->dst.on_device)
        return xf_device_run_ordered(b->device, fill_and_wait, b);
    XF_TRY(xf_device_order(b->device));
    return fill_and_wait(b, NULL);
}

static xfer_status fill_queued(const fill *f, xfer_queue *queue)
{
    xf_run run = xf_run_on_queue(queue);
    run.chained = true;
    if (f->dst.buffer)
        xf_buffer_note_use(f->dst.buffer, queue);
    if (!f->dst.on_device)
        XF_TRY(xf_run_find_turn(&run, f->dst.bytes));
    return fill_part(&run, f, &f->layout);
}

static xfer_status fill_captured(const fill *f, xfer_queue *queue)
{
    xf_run run = xf_run_on_queue(queue);
    xf_kernel_call call;
    if (!f->dst.on_device || (f->layout.axes && !kernel_fills(&run, f, &f->layout, &call)))
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "a graph capture cannot take a fill of host memory, "
                                               "or a strided one that no kernel can do");
    XF_TRY(xf_capture_begin(queue, f->dst.buffer, NULL));
    return xf_capture_end(queue, fill_queued(f, queue));
}

typedef struct {
    xfer_queue *queue;
    const void *pattern;
    size_t pattern_bytes;
    fill fill;
} request;

static xfer_status check_request(void *context, const xf_auto_views *views)
{
    request *r = context;
    return check(*views->dst, r->pattern, r->pattern_bytes, &r->fill);
}

static void begin_call(xf_call *call, const fill *f, xfer_device *device, xfer_queue *queue)
{
    if (!xf_call_begin(call, XFER_EVENT_FILL, device, queue))
        return;
    call->event.bytes = f->dst.bytes;
    xf_name_copy(call->event.name, xf_label_name(f->dst.buffer));
}

static xfer_status run_request(void *context, const xf_auto_views *views)
{
    (void)views;
    request *r = context;
    fill *f = &r->fill;
    xf_call call;
    if (!f->dst.bytes)
        return r->queue ? xf_queue_status(r->queue) : XFER_OK;
    if (r->queue) {
        XF_TRY(xf_operand_seen_from(&f->dst, r->queue->device));
        xfer_status begun = xf_queue_begin(r->queue);
        if (xf_capture_wanted(r->queue, begun))
            return fill_captured(f, r->queue);
        XF_TRY(begun);
        begin_call(&call, f, r->queue->device, r->queue);
        return xf_queue_end(r->queue, xf_call_end(&call, fill_queued(f, r->queue)));
    }
    xfer_device *device = NULL;
    XF_TRY(xf_operands_device(&f->dst, &f->dst, &device));
    begin_call(&call, f, device, NULL);
    xfer_status status = call.open ? xf_call_wait_turn(&call) : XFER_OK;
    status = xf_call_end(&call, status == XFER_OK ? fill_blocking(&(blocking){f, device}) : status);
    xf_device_unref(device);
    return status;
}

static xfer_status fill_view(xfer_queue *queue, const xfer_view *dst, const void *pattern,
                             size_t pattern_bytes)
{
    request r = {queue, pattern, pattern_bytes, {.period = 0}};
    XF_TRY(xf_check_process());
    if (xf_view_is_auto(dst))
        return xf_auto_copy(&(xf_auto_call){queue, check_request, run_request, &r}, dst, NULL);
    XF_TRY(check(*dst, pattern, pattern_bytes, &r.fill));
    return run_request(&r, NULL);
}

xfer_status xfer_fill(xfer_view dst, const void *pattern, size_t pattern_bytes)
{
    return XF_PUBLIC(fill_view(NULL, &dst, pattern, pattern_bytes));
}

xfer_status xfer_fill_async(xfer_queue *queue, xfer_view dst, const void *pattern,
                            size_t pattern_bytes)
{
    return XF_PUBLIC(queue ? fill_view(queue, &dst, pattern, pattern_bytes) : XF_NULL(queue));
}
