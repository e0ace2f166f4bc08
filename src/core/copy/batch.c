/* Batches: checking the entries, and sorting them into blocks. */
#include "core/access/copies.h"
#include "core/copy/across.h"
#include "core/copy/block.h"
#include "core/copy/capture.h"
#include "core/copy/locator.h"
#include "core/queue/queue.h"

#include <stdlib.h>
#include <xfer/xfer.h>

/* Beyond these, an entry is heavy. */
#define LIGHT_BYTES (64 * XF_KIB)
#define LIGHT_RUNS 512
/* Beyond these, it has nothing to gain from company. */
#define MOST_BYTES (4 * XF_MIB)
#define MOST_RUNS 16384

typedef struct {
    xf_run run;
    const xfer_view *dst, *src;
    xf_locator locator;
    xf_entry *entries;
    size_t count;
    size_t first;       /* The caller's index for entry 0. */
    bool has_auto;      /* Checking stopped at an XFER_AUTO view. */
    xf_hazards written; /* For the queue, once it is locked. */
} batch;

static xfer_status within_entry(const batch *b, size_t index, xfer_status status)
{
    if (status != XFER_OK)
        xf_error_set("entry %zu: %s", b->first + index, xfer_last_error());
    return status;
}

/* Where `across` is given, a copy between two devices is let through, and it tells. */
static xfer_status check_entry(batch *b, size_t index, xf_copy *copy, bool *across)
{
    XF_TRY(within_entry(b, index, xf_copy_check(&b->dst[index], &b->src[index], copy)));
    if (!copy->layout.bytes || (across && (*across = xf_copy_is_across(copy, b->run.device))))
        return XFER_OK;
    return within_entry(b, index, xf_copy_seen_from(copy, b->run.device));
}

/* Brings together those that share a block, and within it those that share a launch. Blocks that
 * the host works on come first, so that it need not wait behind the others. */
static inline int compare(const void *left, const void *right)
{
    const xf_entry *a = left;
    const xf_entry *b = right;
    xf_side device = xf_entry_device_side(a);
    xf_side other = xf_other_side(device);
    const uintptr_t keys[][2] = {{a->sort, b->sort},
                                 {a->direction, b->direction},
                                 {a->heavy, b->heavy},
                                 {(uintptr_t)a->at[device].window, (uintptr_t)b->at[device].window},
                                 {(uintptr_t)a->at[other].window, (uintptr_t)b->at[other].window}};
    for (size_t i = 0; i < XF_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static bool is_good_bytes(const xfer_view *view)
{
    return !view->fault && xf_view_is_plain_bytes(view);
}

static inline void place_entry(const xf_place *to, const xf_place *from, xf_entry *e)
{
    const xf_place *host = to->on_device ? from : to;
    e->direction = (uint8_t)xf_direction_between(to->on_device, from->on_device);
    e->sort = e->direction == XF_ON_HOST ? XF_ENTRY_ALONE
              : host->in_reach           ? XF_ENTRY_IN_REACH
              : host->pinned             ? XF_ENTRY_PINNED
                                         : XF_ENTRY_PAGEABLE;
    e->at[XF_DST] = to->address;
    e->at[XF_SRC] = from->address;
    e->host = (char *)host->host;
}

static bool is_heavy(const xf_entry *e)
{
    return e->runs > LIGHT_RUNS ||
           ((size_t)e->runs * e->run > LIGHT_BYTES && e->sort != XF_ENTRY_PAGEABLE);
}

/* The quick way for the usual entry: plain bytes, within memory that earlier entries named. */
static bool recall_entry(const batch *b, size_t index, xf_entry *out)
{
    const xfer_view *dst = &b->dst[index];
    const xfer_view *src = &b->src[index];
    size_t bytes = dst->extent[0];
    xf_place to;
    xf_place from;
    if (!is_good_bytes(dst) || !is_good_bytes(src) || bytes != src->extent[0] || !bytes ||
        bytes > XF_MOST_RECALLED || !xf_locator_recall(&b->locator, dst, &to) ||
        !xf_locator_recall(&b->locator, src, &from) ||
        xf_ranges_overlap(to.identity, bytes, from.identity, bytes))
        return false;
    *out = (xf_entry){index, .runs = 1, .rows = 1, .run = (uint32_t)bytes};
    place_entry(&to, &from, out);
    out->heavy = is_heavy(out);
    return true;
}

/* Rows that lie too far apart for a piece are a sheet each. */
static void shape_entry(const xf_layout *layout, xf_entry *e)
{
    e->run = (uint32_t)layout->run;
    e->runs = (uint16_t)xf_layout_runs(layout);
    e->rows = 1;
    e->heavy = is_heavy(e);
    if (!layout->axes || xf_magnitude(layout->stride[XF_DST][0]) > INT32_MAX ||
        xf_magnitude(layout->stride[XF_SRC][0]) > INT32_MAX)
        return;
    e->rows = (uint16_t)layout->extent[0];
    for (xf_side side = XF_DST; side <= XF_SRC; side++)
        e->step[side] = (int32_t)layout->stride[side][0];
}

/* An empty entry comes back with no runs. */
static xfer_status examine_entry(batch *b, size_t index, xf_entry *out)
{
    xf_copy copy;
    const xf_layout *layout = &copy.layout;
    bool across = false;
    XF_TRY(check_entry(b, index, &copy, &across));
    *out = (xf_entry){index, .sort = XF_ENTRY_ALONE, .runs = layout->bytes != 0};
    if (!layout->bytes || across)
        return XFER_OK;
    xf_copy_note_use(&copy, b->run.queue);
    xf_place places[2];
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        const xfer_view *view = side == XF_DST ? &b->dst[index] : &b->src[index];
        xf_place known;
        bool learns = xf_view_is_plain_bytes(view) && !xf_locator_recall(&b->locator, view, &known);
        if (learns)
            xf_locator_learn(&b->locator, view, &copy.side[side]);
        /* A later entry may write a source that has been learnt, and never come this way. */
        if (side == XF_DST || learns)
            xf_note_pinned_write(&b->written, &copy.side[side]);
        places[side] = xf_place_of(&copy.side[side], b->run.device);
        xf_place_move(&places[side], (size_t)layout->start[side]);
    }
    unsigned bars = copy.side[XF_DST].bars | copy.side[XF_SRC].bars;
    if (layout->bytes > MOST_BYTES || xf_layout_runs(layout) > MOST_RUNS ||
        (bars & XF_BARS_KERNELS))
        return XFER_OK;
    place_entry(&places[XF_DST], &places[XF_SRC], out);
    shape_entry(layout, out);
    out->barred = bars;
    return XFER_OK;
}

static xfer_status check_all(batch *b, size_t count)
{
    bool sorted = true;
    for (size_t index = 0; index < count; index++) {
        xf_entry *e = &b->entries[b->count];
        if (!recall_entry(b, index, e)) {
            b->has_auto = xf_view_is_auto(&b->dst[index]) || xf_view_is_auto(&b->src[index]);
            if (b->has_auto)
                return XFER_OK;
            XF_TRY(examine_entry(b, index, e));
        }
        if (e->runs && b->count++)
            sorted = sorted && compare(e - 1, e) <= 0;
    }
    if (!sorted)
        qsort(b->entries, b->count, sizeof *b->entries, compare);
    return XFER_OK;
}

static xfer_status run_singly(batch *b, const xf_entry *first, const xf_entry *end)
{
    for (const xf_entry *e = first; e < end; e++) {
        xf_copy copy;
        bool across = false;
        XF_TRY(check_entry(b, e->index, &copy, &across));
        /* Within a block, every route ends on the stream. */
        b->run.lazy = e->sort != XF_ENTRY_ALONE && e + 1 < end;
        XF_TRY(across ? xf_run_across(&b->run, &copy) : xf_run_copy(&b->run, &copy));
    }
    return XFER_OK;
}

/* Checks all entries for a graph capture or, with `records`, captures them. */
static xfer_status capture_all(batch *b, bool records)
{
    xfer_copy_desc desc = {.queue = b->run.queue};
    for (const xf_entry *e = b->entries; e < b->entries + b->count; e++) {
        xf_copy copy;
        XF_TRY(check_entry(b, e->index, &copy, NULL));
        XF_TRY(within_entry(b, e->index,
                            records ? xf_capture_copy(&desc, &copy) : xf_capture_check(&copy)));
    }
    return XFER_OK;
}

static xfer_status layout_of(void *context, const xf_entry *entry, xf_layout *out)
{
    xf_copy copy;
    XF_TRY(check_entry(context, entry->index, &copy, NULL));
    *out = copy.layout;
    return XFER_OK;
}

static xfer_status run_all(batch *b)
{
    const xf_entry *e = b->entries;
    const xf_entry *end = e + b->count;
    xf_hazards_add_all(&b->run.queue->hazards, &b->written);
    while (e < end && e->sort != XF_ENTRY_ALONE) {
        xf_entries block = {e, end, layout_of, b};
        bool moved = false;
        XF_TRY(xf_run_block(&b->run, &block, &moved));
        XF_TRY(moved ? XFER_OK : run_singly(b, block.first, block.end));
        e = block.end;
    }
    return run_singly(b, e, end);
}

static xfer_status check_views(void *context, const xf_auto_views *views)
{
    batch *b = context;
    b->dst = views->dst;
    b->src = views->src;
    b->first = views->first;
    b->count = 0;
    return check_all(b, views->count);
}

static void describe(const batch *b, xf_trace_event *event)
{
    event->entries = b->count;
    for (const xf_entry *e = b->entries; e < b->entries + b->count; e++) {
        const xfer_view *view = &b->dst[e->index];
        size_t bytes = view->elem_size;
        for (size_t axis = 0; axis < view->axes; axis++)
            bytes *= view->extent[axis];
        event->bytes += bytes;
    }
}

static xfer_status submit(void *context, const xf_auto_views *views)
{
    (void)views;
    batch *b = context;
    xfer_queue *queue = b->run.queue;
    b->run = xf_run_on_queue(queue);
    b->run.chained = true;
    if (!b->count)
        return xf_queue_status(queue);
    xfer_status status = xf_queue_begin(queue);
    if (xf_capture_wanted(queue, status)) {
        XF_TRY(capture_all(b, false));
        return capture_all(b, true);
    }
    XF_TRY(status);
    xf_call call;
    if (xf_call_begin(&call, XFER_EVENT_BATCH, queue->device, queue))
        describe(b, &call.event);
    return xf_queue_end(queue, xf_call_end(&call, run_all(b)));
}

static xfer_status copy_batch(xfer_queue *queue, const xfer_view *dst, const xfer_view *src,
                              size_t count)
{
    if (!queue)
        return XF_NULL(queue);
    XF_TRY(xf_check_process());
    if (!count)
        return xf_queue_status(queue);
    if (!dst || !src)
        return dst ? XF_NULL(src) : XF_NULL(dst);
    if (count > PTRDIFF_MAX / sizeof *dst)
        return XF_FAIL(XFER_ERROR_INVALID, "a count of %zu overflows", count);
    batch b = {xf_run_on_queue(queue), dst, src, .entries = malloc(count * sizeof(xf_entry))};
    xf_locator_init(&b.locator, queue->device);
    xfer_status status = b.entries ? check_all(&b, count) : XF_NO_MEMORY();
    if (status == XFER_OK && b.has_auto)
        status = xf_auto_batch(&(xf_auto_call){queue, check_views, submit, &b}, dst, src, count);
    else if (status == XFER_OK)
        status = submit(&b, NULL);
    free(b.entries);
    return status;
}

xfer_status xfer_copy_batch(xfer_queue *queue, const xfer_view *dst, const xfer_view *src,
                            size_t count)
{
    return XF_PUBLIC(copy_batch(queue, dst, src, count));
}
