/* Fills with a pattern of any length, from drivers that take only a few. */
#include "core/copy/copy.h"
#include "core/memory/buffer.h"
#include "core/memory/map.h"
#include "core/queue/queue.h"
#include "core/staging/host_job.h"

#include <string.h>
#include <xfer/xfer.h>

/* GPUs fill words four times as fast as bytes; from this size that pays for ragged edges. */
#define WORD 4
#define WORDS_FROM (4 * XF_MIB)

typedef struct {
    xf_operand dst;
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
    XF_TRY(xf_operand_of(view, dst));
    if (dst->bytes % pattern_bytes)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "size mismatch: %zu bytes is no multiple of the pattern's %zu", dst->bytes,
                       pattern_bytes);
    out->period = shortest_period(pattern, pattern_bytes);
    xf_repeat(out->pattern, sizeof out->pattern, pattern, out->period);
    return dst->buffer ? xf_mappings_allow(dst->buffer, dst->offset, dst->bytes, true) : XFER_OK;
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
        xf_transfer copy = {XF_ON_DEVICE, xf_address_plus(t->start, done), t->start, NULL,
                            xf_min(done, bytes - done)};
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

static void fill_host(const fill *f, const xfer_device *device)
{
    xf_plan plan = xf_plan_copy(&device->profile, (xf_request){XF_ON_HOST, .bytes = f->dst.bytes});
    xf_host_fill(f->dst.host, f->dst.bytes, f->pattern, f->period, plan.threads);
}

static xfer_status fill_and_wait(const void *work, xf_stream *stream)
{
    target t = *(const target *)work;
    t.stream = stream;
    XF_TRY(fill_device(&t, t.fill->dst.bytes));
    return t.device->ops->stream_wait(t.device->context, stream);
}

static xfer_status fill_blocking(const fill *f, xfer_device *device)
{
    if (f->dst.on_device)
        return xf_device_run_ordered(device, fill_and_wait,
                                     &(target){f, device, NULL, f->dst.address});
    XF_TRY(xf_device_order(device));
    fill_host(f, device);
    return XFER_OK;
}

xfer_status xfer_fill(xfer_view dst, const void *pattern, size_t pattern_bytes)
{
    fill f;
    xfer_device *device = NULL;
    XF_TRY(XF_PUBLIC(check(dst, pattern, pattern_bytes, &f)));
    if (!f.dst.bytes)
        return XFER_OK;
    XF_TRY(XF_PUBLIC(xf_operands_device(&f.dst, &f.dst, &device)));
    xfer_status status = fill_blocking(&f, device);
    xf_device_unref(device);
    return XF_PUBLIC(status);
}

static xfer_status fill_on_queue(const fill *f, xfer_queue *queue, const xf_operand *dst)
{
    xfer_status status =
        fill_device(&(target){f, queue->device, queue->stream, dst->address}, dst->bytes);
    xf_queue_count(queue, 0);
    return status;
}

static xfer_status fill_queued(const fill *f, xfer_queue *queue)
{
    const xf_operand *dst = &f->dst;
    if (dst->buffer)
        xf_buffer_note_use(dst->buffer, queue);
    if (dst->on_device)
        return fill_on_queue(f, queue, dst);

    xfer_buffer *scratch = NULL;
    xf_operand relay;
    XF_TRY(xf_queue_scratch(queue, dst->bytes, &scratch, &relay));
    if (!scratch) {
        fill_host(f, queue->device);
        return XFER_OK;
    }

    relay.bytes -= relay.bytes % f->period;
    xfer_status status = fill_on_queue(f, queue, &relay);
    for (size_t done = 0; done < dst->bytes && status == XFER_OK; done += relay.bytes) {
        relay.bytes = xf_min(relay.bytes, dst->bytes - done);
        xf_operand part = xf_operand_part(dst, done, relay.bytes);
        status = xf_copy_queued(queue, &part, &relay);
    }
    (void)xfer_free_async(queue, scratch);
    return status;
}

xfer_status xfer_fill_async(xfer_queue *queue, xfer_view dst, const void *pattern,
                            size_t pattern_bytes)
{
    fill f;
    if (!queue)
        return XF_PUBLIC(XF_NULL(queue));
    XF_TRY(XF_PUBLIC(check(dst, pattern, pattern_bytes, &f)));
    if (!f.dst.bytes)
        return XF_PUBLIC(xf_queue_status(queue));
    XF_TRY(XF_PUBLIC(xf_operand_seen_from(&f.dst, queue->device)));
    XF_TRY(XF_PUBLIC(xf_queue_begin(queue)));
    return XF_PUBLIC(xf_queue_end(queue, fill_queued(&f, queue)));
}
