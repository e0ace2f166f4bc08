/* Batches. Small entries are cut into pieces, which cross the link as one block and reach their
 * places through one kernel; the others are ordinary copies. */
#include "core/access/copies.h"
#include "core/copy/across.h"
#include "core/copy/capture.h"
#include "core/copy/launch.h"
#include "core/copy/locator.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"

#include <stdlib.h>
#include <xfer/xfer.h>

/* Beyond these an entry is efficient on its own. */
#define SMALL_BYTES (64 * XF_KIB)
#define SMALL_PAGEABLE_BYTES (256 * XF_KIB)
#define SMALL_RUNS 512

/* Rows in pinned memory are read or written where they are, and need no packing, if they are this
 * long or the batch has this few. So is a table of that few. */
#define IN_PLACE_RUN 256
#define IN_PLACE_PIECES 512
#define IN_PLACE_BYTES (256 * XF_KIB)

/* Fewer driver copies than this are quicker than a block. */
#define FEWEST_PIECES 6

#define MAX_PIECE (4 * XF_KIB) /* What one team of kernel threads moves. */
#define BLOCK_BYTES (32 * XF_MIB)
#define BLOCK_PIECES 65536

typedef struct {
    size_t index;
    xf_direction direction;
    bool small;
    bool flat;        /* It has one axis at most, so that `step` leads to all of its runs. */
    uint16_t runs;    /* Of a small entry. */
    size_t run;       /* 0 in an empty one. */
    xf_address at[2]; /* The first run. */
    size_t step[2];   /* It wraps around to go down. */
} entry;

typedef struct {
    xf_run run;
    const xfer_view *dst, *src;
    xf_locator locator;
    entry *entries;
    size_t count;
    size_t given;  /* How many entries there are, with the empty ones. */
    size_t first;  /* The caller's index for entry 0. */
    bool has_auto; /* Checking stopped at an XFER_AUTO view. */
} batch;

/* Small entries that share a direction. */
typedef struct {
    const entry *first, *end;
    xf_direction direction;
    size_t count, bytes; /* Of their pieces. */

    /* The rest grows as they are listed. */
    size_t listed;
    xf_piece *table;      /* In pinned memory. */
    xf_segment *segments; /* For a block that crosses the link, */
    size_t packed;        /* and its size. */
} block;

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

/* Small entries first, together with those that the same launch can serve. */
static int compare(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    const uintptr_t keys[][2] = {
        {b->small, a->small},
        {a->direction, b->direction},
        {(uintptr_t)a->at[XF_DST].window, (uintptr_t)b->at[XF_DST].window},
        {(uintptr_t)a->at[XF_SRC].window, (uintptr_t)b->at[XF_SRC].window}};
    for (size_t i = 0; i < XF_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static bool is_good_bytes(const xfer_view *view)
{
    return !view->fault && xf_view_is_plain_bytes(view);
}

/* The quick way for the usual entry: a few bytes, within memory that earlier entries named. */
static bool recall_entry(const batch *b, size_t index, entry *out)
{
    const xfer_view *dst = &b->dst[index];
    const xfer_view *src = &b->src[index];
    size_t bytes = dst->extent[0];
    xf_place to;
    xf_place from;
    if (!is_good_bytes(dst) || !is_good_bytes(src) || bytes != src->extent[0] || !bytes ||
        bytes > SMALL_BYTES || !xf_locator_recall(&b->locator, dst, &to) ||
        !xf_locator_recall(&b->locator, src, &from) ||
        xf_ranges_overlap(to.identity, bytes, from.identity, bytes))
        return false;
    xf_direction direction = xf_direction_between(to.on_device, from.on_device);
    *out = (entry){index, direction, direction != XF_ON_HOST,         true,
                   1,     bytes,     .at = {to.address, from.address}};
    return true;
}

/* Where that suits, turns a copy over the link into one between two addresses of the device's. */
static bool goes_in_place(const batch *b, xf_copy *copy)
{
    const xf_layout *layout = &copy->layout;
    xf_direction direction = xf_copy_direction(copy);
    xf_operand *host = &copy->side[xf_host_side_of(direction)];
    xf_address address;
    if (b->given < FEWEST_PIECES || !layout->axes || layout->bytes > IN_PLACE_BYTES ||
        (layout->run < IN_PLACE_RUN && xf_layout_runs(layout) > IN_PLACE_PIECES / b->given) ||
        (direction != XF_UPLOAD && direction != XF_DOWNLOAD) ||
        !xf_operand_in_reach(host, b->run.device) || xf_operand_address(host, &address) != XFER_OK)
        return false;
    host->address = address;
    host->on_device = true;
    return true;
}

/* An empty entry comes back with no bytes. */
static xfer_status examine_entry(batch *b, size_t index, entry *out)
{
    xf_copy copy;
    const xf_layout *layout = &copy.layout;
    *out = (entry){.index = index};
    bool across = false;
    XF_TRY(check_entry(b, index, &copy, &across));
    out->run = across ? layout->run : 0;
    if (!layout->bytes || across)
        return XFER_OK;
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        const xfer_view *view = side == XF_DST ? &b->dst[index] : &b->src[index];
        xf_place known;
        if (copy.side[side].buffer)
            xf_buffer_note_use(copy.side[side].buffer, b->run.queue);
        if (xf_view_is_plain_bytes(view) && !xf_locator_recall(&b->locator, view, &known))
            xf_locator_learn(&b->locator, view, &copy.side[side]);
    }

    bool in_place = goes_in_place(b, &copy);
    size_t runs = xf_layout_runs(layout);
    *out = (entry){index, xf_copy_direction(&copy), .flat = layout->axes <= 1,
                   .runs = (uint16_t)runs, .run = layout->run};
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        out->at[side] =
            xf_address_plus(xf_place_of(&copy.side[side]).address, (size_t)layout->start[side]);
        out->step[side] = layout->axes ? (size_t)layout->stride[side][0] : 0;
    }
    size_t most = xf_copy_is_pageable(&copy) ? SMALL_PAGEABLE_BYTES : SMALL_BYTES;
    out->small = out->direction != XF_ON_HOST && (in_place || layout->bytes <= most) &&
                 runs <= SMALL_RUNS &&
                 !((copy.side[XF_DST].bars | copy.side[XF_SRC].bars) & XF_BARS_KERNELS);
    return XFER_OK;
}

static xfer_status check_all(batch *b, size_t count)
{
    bool sorted = true;
    b->given = count;
    for (size_t index = 0; index < count; index++) {
        entry *e = &b->entries[b->count];
        if (!recall_entry(b, index, e)) {
            b->has_auto = xf_view_is_auto(&b->dst[index]) || xf_view_is_auto(&b->src[index]);
            if (b->has_auto)
                return XFER_OK;
            XF_TRY(examine_entry(b, index, e));
        }
        if (e->run && b->count++)
            sorted = sorted && compare(e - 1, e) <= 0;
    }
    if (!sorted)
        qsort(b->entries, b->count, sizeof *b->entries, compare);
    return XFER_OK;
}

static xfer_status run_singly(batch *b, const entry *first, const entry *end)
{
    for (const entry *e = first; e < end; e++) {
        xf_copy copy;
        bool across = false;
        XF_TRY(check_entry(b, e->index, &copy, &across));
        XF_TRY(across ? xf_run_across(&b->run, &copy) : xf_run_copy(&b->run, &copy));
    }
    return XFER_OK;
}

/* Checks all entries for a graph capture or, with `records`, captures them. */
static xfer_status capture_all(batch *b, bool records)
{
    xfer_copy_desc desc = {.queue = b->run.queue};
    for (const entry *e = b->entries; e < b->entries + b->count; e++) {
        xf_copy copy;
        XF_TRY(check_entry(b, e->index, &copy, NULL));
        XF_TRY(within_entry(b, e->index,
                            records ? xf_capture_copy(&desc, &copy) : xf_capture_check(&copy)));
    }
    return XFER_OK;
}

static size_t pieces_in(const entry *e)
{
    return e->runs * xf_div_up(e->run, MAX_PIECE);
}

/* The block that starts with a small entry. */
static block block_from(const entry *first, const entry *end)
{
    block k = {first, first, first->direction, .count = 0};
    for (; k.end < end && k.end->small && k.end->direction == k.direction &&
           k.count < BLOCK_PIECES && k.bytes < BLOCK_BYTES;
         k.end++) {
        k.count += pieces_in(k.end);
        k.bytes += k.end->runs * k.end->run;
    }
    return k;
}

/* Lists `runs` of an entry's runs, from the one at `from` past its first. */
static void list_runs(block *k, const entry *e, const ptrdiff_t from[2], size_t runs)
{
    const entry row = *e; /* The compiler cannot tell that the table is somewhere else. */
    xf_piece *next = k->table + k->listed;
    for (size_t done = 0; done < row.run; done += MAX_PIECE) {
        xf_u64 dst = row.at[XF_DST].offset + (size_t)from[XF_DST] + done;
        xf_u64 src = row.at[XF_SRC].offset + (size_t)from[XF_SRC] + done;
        for (size_t i = 0; i < runs; i++, dst += row.step[XF_DST], src += row.step[XF_SRC])
            *next++ = (xf_piece){dst, src, xf_min(row.run - done, MAX_PIECE)};
    }
    k->listed = (size_t)(next - k->table);
}

/* Turns the host side of the pieces from `first` into their places in the packed block. */
static void pack_from(block *k, size_t first)
{
    bool up = k->direction == XF_UPLOAD;
    for (size_t i = first; i < k->listed; i++) {
        xf_piece *p = &k->table[i];
        xf_u64 *host = up ? &p->src : &p->dst;
        /* Aligned like the device side, so that the kernel can move whole units. */
        size_t at = k->packed + ((up ? p->dst : p->src) - k->packed) % XF_UNIT;
        k->segments[i] = (xf_segment){(char *)(uintptr_t)*host, at, p->bytes};
        *host = at;
        k->packed = at + p->bytes;
    }
}

static xfer_status list_entry(batch *b, block *k, const entry *e)
{
    ptrdiff_t from[2] = {0};
    if (e->flat) {
        list_runs(k, e, from, e->runs);
        return XFER_OK;
    }
    xf_copy copy;
    xf_layout *layout = &copy.layout;
    XF_TRY(check_entry(b, e->index, &copy, NULL));
    layout->start[XF_DST] = layout->start[XF_SRC] = 0;
    for (size_t run = 0; run < e->runs; run += layout->extent[0]) {
        xf_layout_locate(layout, run, from, NULL);
        list_runs(k, e, from, layout->extent[0]);
    }
    return XFER_OK;
}

static xfer_status list_block(batch *b, block *k)
{
    for (const entry *e = k->first; e < k->end; e++) {
        size_t first = k->listed;
        XF_TRY(list_entry(b, k, e));
        if (k->segments)
            pack_from(k, first);
    }
    return XFER_OK;
}

/* One launch for each pair of windows. */
static xfer_status launch(xf_run *run, const block *k, xf_address table, xf_address packed)
{
    for (const entry *e = k->first; e < k->end;) {
        const xf_address *at = e->at;
        size_t count = 0;
        for (; e < k->end && e->at[XF_DST].window == at[XF_DST].window &&
               e->at[XF_SRC].window == at[XF_SRC].window;
             e++)
            count += pieces_in(e);
        xf_address dst = k->direction == XF_DOWNLOAD ? packed : (xf_address){at[XF_DST].window, 0};
        xf_address src = k->direction == XF_UPLOAD ? packed : (xf_address){at[XF_SRC].window, 0};
        xf_kernel_call call = xf_call_for_pieces(table, count, dst, src);
        XF_TRY(xf_run_launch(run, &call, 0));
        table = xf_address_plus(table, count * sizeof(xf_piece));
    }
    xf_run_count(run, XF_ON_DEVICE, XF_KERNEL, k->bytes);
    return XFER_OK;
}

static xfer_status move_block(xf_run *run, const block *k, xf_address table, xf_address packed,
                              bool *moved)
{
    *moved = true;
    if (k->direction != XF_UPLOAD)
        XF_TRY(launch(run, k, table, packed));
    if (k->direction != XF_ON_DEVICE) {
        xf_host_side host = {xf_host_side_of(k->direction), NULL, xf_layout_linear(k->packed),
                             k->segments, k->count};
        xf_plan plan = xf_plan_threads(&run->device->profile, k->direction, k->packed,
                                       k->packed + k->count * XF_FAR_RUN_WORK);
        XF_TRY(xf_run_staged(run, &host, packed, &plan, moved));
    }
    return *moved && k->direction == XF_UPLOAD ? launch(run, k, table, packed) : XFER_OK;
}

/* Device scratch holds the table, unless the kernel reads that in place, and the packed block. */
static xfer_status send_block(xf_run *run, const block *k, xfer_buffer *pinned, bool *moved)
{
    xf_operand list = {.buffer = pinned, .host = (char *)k->table, .pinned = true};
    xf_address table;
    bool in_place = k->count <= IN_PLACE_PIECES && xf_operand_in_reach(&list, run->device) &&
                    xf_operand_address(&list, &table) == XFER_OK;
    xf_buffer_note_use(pinned, run->queue);
    if (in_place && !k->packed)
        return move_block(run, k, table, (xf_address){0}, moved);

    size_t sent = in_place ? 0 : k->count * sizeof(xf_piece);
    size_t front = xf_round_up(sent, XF_ALIGNMENT);
    xfer_buffer *buffer = NULL;
    xf_operand scratch;
    if (xf_run_scratch(run, front + xf_round_up(k->packed, XF_UNIT), &buffer, &scratch) != XFER_OK)
        return XFER_OK;
    xfer_status status =
        sent ? xf_run_copy(run, &(xf_copy){{scratch, list}, xf_layout_linear(sent)}) : XFER_OK;
    if (status == XFER_OK)
        status = move_block(run, k, in_place ? table : scratch.address,
                            xf_address_plus(scratch.address, front), moved);
    return xf_run_release(run, buffer, status);
}

/* *moved stays false where the entries have to go singly after all. */
static xfer_status run_block(batch *b, block *k, bool *moved)
{
    xf_run *run = &b->run;
    size_t entries_left = (size_t)(b->entries + b->count - k->first);
    if (k->count < FEWEST_PIECES || !xf_run_has_kernels(run, xf_max(k->count, entries_left)))
        return XFER_OK;
    if (k->direction != XF_ON_DEVICE) {
        XF_TRY(xf_run_find_turn(run, k->bytes + k->count * XF_KIB));
        if (!xf_run_can_stage(run) || !(k->segments = malloc(k->count * sizeof *k->segments)))
            return XFER_OK;
    }
    xfer_buffer_desc desc = {XFER_PINNED, k->count * sizeof(xf_piece), .queue = run->queue};
    xfer_buffer *pinned = NULL;
    xfer_status status = XFER_OK;
    if (xf_buffer_borrow(&desc, &pinned) == XFER_OK) {
        k->table = (xf_piece *)xf_buffer_host(pinned);
        status = list_block(b, k);
        status = xf_run_release(run, pinned,
                                status == XFER_OK ? send_block(run, k, pinned, moved) : status);
    }
    free(k->segments);
    return status;
}

static xfer_status run_all(batch *b)
{
    const entry *e = b->entries;
    const entry *end = e + b->count;
    while (e < end && e->small) {
        block k = block_from(e, end);
        bool moved = false;
        XF_TRY(run_block(b, &k, &moved));
        XF_TRY(moved ? XFER_OK : run_singly(b, k.first, k.end));
        e = k.end;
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
    for (const entry *e = b->entries; e < b->entries + b->count; e++) {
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
    batch b = {xf_run_on_queue(queue), dst, src, .entries = malloc(count * sizeof(entry))};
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
