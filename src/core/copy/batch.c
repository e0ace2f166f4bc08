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

/* Rows this long in pinned memory are read or written where they are, and need no packing. */
#define IN_PLACE_RUN 256
#define IN_PLACE_BYTES (256 * XF_KIB)

/* Fewer driver copies than this are quicker than a block. */
#define FEWEST_PIECES 6

#define MAX_PIECE (4 * XF_KIB) /* What one team of kernel threads moves. */
#define BLOCK_BYTES (32 * XF_MIB)
#define BLOCK_PIECES 65536

typedef struct {
    xf_address at[2];
    size_t bytes;
} piece;

typedef struct {
    size_t index;
    xf_direction direction;
    bool small, linear;
    piece whole; /* Where it starts, and for a linear entry all of it. */
} entry;

typedef struct {
    xf_run run;
    const xfer_view *dst, *src;
    xf_locator locator;
    entry *entries;
    size_t count;
    bool many;     /* There are enough entries to be worth a table. */
    size_t first;  /* The caller's index for entry 0. */
    bool has_auto; /* Checking stopped at an XFER_AUTO view. */
} batch;

/* The pieces of entries that share a direction. */
typedef struct {
    xf_direction direction;
    piece *pieces;
    xf_segment *segments;
    size_t count, capacity;
    size_t bytes; /* Packed, for a block that crosses the link. */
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

static piece piece_at(const xf_copy *copy, const ptrdiff_t at[2])
{
    piece p = {.bytes = copy->layout.run};
    for (xf_side side = XF_DST; side <= XF_SRC; side++)
        p.at[side] = xf_address_plus(xf_place_of(&copy->side[side]).address, (size_t)at[side]);
    return p;
}

/* Small entries first, together with those that the same launch can serve. */
static int compare(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    const uintptr_t keys[][2] = {
        {b->small, a->small},
        {a->direction, b->direction},
        {(uintptr_t)a->whole.at[XF_DST].window, (uintptr_t)b->whole.at[XF_DST].window},
        {(uintptr_t)a->whole.at[XF_SRC].window, (uintptr_t)b->whole.at[XF_SRC].window}};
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
    *out = (entry){
        index, direction, direction != XF_ON_HOST, true, {{to.address, from.address}, bytes}};
    return true;
}

/* Where that suits, turns a copy over the link into one between two addresses of the device's. */
static bool goes_in_place(const batch *b, xf_copy *copy)
{
    const xf_layout *layout = &copy->layout;
    xf_direction direction = xf_copy_direction(copy);
    xf_operand *host = &copy->side[xf_host_side_of(direction)];
    xf_address address;
    if (!b->many || !layout->axes || layout->run < IN_PLACE_RUN || layout->bytes > IN_PLACE_BYTES ||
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
    out->whole.bytes = across ? layout->run : 0;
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
    *out = (entry){index, xf_copy_direction(&copy), .linear = !layout->axes,
                   .whole = piece_at(&copy, layout->start)};
    size_t most = xf_copy_is_pageable(&copy) ? SMALL_PAGEABLE_BYTES : SMALL_BYTES;
    out->small = out->direction != XF_ON_HOST && (in_place || layout->bytes <= most) &&
                 xf_layout_runs(layout) <= SMALL_RUNS &&
                 !((copy.side[XF_DST].bars | copy.side[XF_SRC].bars) & XF_BARS_KERNELS);
    return XFER_OK;
}

static xfer_status check_all(batch *b, size_t count)
{
    bool sorted = true;
    b->many = count >= FEWEST_PIECES;
    for (size_t index = 0; index < count; index++) {
        entry *e = &b->entries[b->count];
        if (!recall_entry(b, index, e)) {
            b->has_auto = xf_view_is_auto(&b->dst[index]) || xf_view_is_auto(&b->src[index]);
            if (b->has_auto)
                return XFER_OK;
            XF_TRY(examine_entry(b, index, e));
        }
        if (e->whole.bytes && b->count++)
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

static bool grow(block *k, size_t capacity)
{
    piece *pieces = realloc(k->pieces, capacity * sizeof *pieces);
    k->pieces = pieces ? pieces : k->pieces;
    xf_segment *segments = pieces ? realloc(k->segments, capacity * sizeof *segments) : NULL;
    k->segments = segments ? segments : k->segments;
    k->capacity = segments ? capacity : k->capacity;
    return segments != NULL;
}

/* In a block that crosses the link, the piece's host side becomes its place in the block. */
static bool add_run(block *k, piece run)
{
    for (size_t done = 0; done < run.bytes; done += MAX_PIECE) {
        if (k->count == k->capacity && !grow(k, 2 * k->capacity))
            return false;
        piece *p = &k->pieces[k->count];
        *p = (piece){{xf_address_plus(run.at[XF_DST], done), xf_address_plus(run.at[XF_SRC], done)},
                     xf_min(run.bytes - done, MAX_PIECE)};
        if (k->direction != XF_ON_DEVICE) {
            xf_side host = xf_host_side_of(k->direction);
            /* Aligned like the device side, so that the kernel can move whole units. */
            size_t at = k->bytes + (p->at[xf_other_side(host)].offset - k->bytes) % XF_UNIT;
            k->segments[k->count] = (xf_segment){(char *)p->at[host].offset, at, p->bytes};
            p->at[host].offset = at;
            k->bytes = at + p->bytes;
        }
        k->count++;
    }
    return true;
}

static bool add_entry(batch *b, block *k, const entry *e)
{
    if (e->linear)
        return add_run(k, e->whole);
    xf_copy copy;
    bool added = check_entry(b, e->index, &copy, NULL) == XFER_OK &&
                 (xf_copy_direction(&copy) == e->direction || goes_in_place(b, &copy));
    for (size_t run = 0; added && run < xf_layout_runs(&copy.layout); run++) {
        ptrdiff_t at[2];
        xf_layout_locate(&copy.layout, run, at, NULL);
        added = add_run(k, piece_at(&copy, at));
    }
    return added;
}

/* *sent is false if there was no pinned memory to send it from. */
static xfer_status send_table(xf_run *run, const block *k, const xf_operand *scratch, bool *sent)
{
    xfer_buffer_desc desc = {
        .kind = XFER_PINNED, .bytes = k->count * sizeof(xf_piece), .queue = run->queue};
    xfer_buffer *pinned = NULL;
    *sent = xf_buffer_borrow(&desc, &pinned) == XFER_OK;
    if (!*sent)
        return XFER_OK;
    xf_piece *table = (xf_piece *)xf_buffer_host(pinned);
    for (size_t i = 0; i < k->count; i++)
        table[i] = (xf_piece){k->pieces[i].at[XF_DST].offset, k->pieces[i].at[XF_SRC].offset,
                              k->pieces[i].bytes};
    xf_operand from = {.buffer = pinned, .host = (char *)table, .pinned = true};
    return xf_run_release(
        run, pinned, xf_run_copy(run, &(xf_copy){{*scratch, from}, xf_layout_linear(desc.bytes)}));
}

/* One launch for each pair of windows. */
static xfer_status launch(xf_run *run, const block *k, xf_address table, xf_address packed)
{
    size_t bytes = 0;
    for (size_t first = 0, end = 0; first < k->count; first = end) {
        const xf_address *at = k->pieces[first].at;
        for (; end < k->count && k->pieces[end].at[XF_DST].window == at[XF_DST].window &&
               k->pieces[end].at[XF_SRC].window == at[XF_SRC].window;
             end++)
            bytes += k->pieces[end].bytes;
        xf_address dst = k->direction == XF_DOWNLOAD ? packed : (xf_address){at[XF_DST].window, 0};
        xf_address src = k->direction == XF_UPLOAD ? packed : (xf_address){at[XF_SRC].window, 0};
        xf_kernel_call call = xf_call_for_pieces(xf_address_plus(table, first * sizeof(xf_piece)),
                                                 end - first, dst, src);
        XF_TRY(xf_run_launch(run, &call, 0));
    }
    xf_run_count(run, XF_KERNEL, bytes);
    return XFER_OK;
}

static xfer_status move_block(xf_run *run, const block *k, const xf_operand *scratch, bool *moved)
{
    xf_address packed =
        xf_address_plus(scratch->address, scratch->bytes - xf_round_up(k->bytes, XF_UNIT));
    XF_TRY(send_table(run, k, scratch, moved));
    if (*moved && k->direction != XF_UPLOAD)
        XF_TRY(launch(run, k, scratch->address, packed));
    if (*moved && k->direction != XF_ON_DEVICE) {
        xf_host_side host = {xf_host_side_of(k->direction), NULL, xf_layout_linear(k->bytes),
                             k->segments, k->count};
        xf_plan plan = xf_plan_threads(&run->device->profile, k->direction, k->bytes,
                                       k->bytes + k->count * XF_FAR_RUN_WORK);
        XF_TRY(xf_run_staged(run, &host, packed, &plan, moved));
    }
    if (*moved && k->direction == XF_UPLOAD)
        XF_TRY(launch(run, k, scratch->address, packed));
    return XFER_OK;
}

/* *moved is false where the entries have to go singly after all. */
static xfer_status run_block(xf_run *run, const block *k, size_t entries_left, bool *moved)
{
    *moved = false;
    if (k->count < FEWEST_PIECES || !xf_run_has_kernels(run, xf_max(k->count, entries_left)))
        return XFER_OK;
    if (k->direction != XF_ON_DEVICE) {
        XF_TRY(xf_run_find_turn(run, k->bytes + k->count * XF_KIB));
        if (!xf_run_can_stage(run))
            return XFER_OK;
    }
    xfer_buffer *buffer = NULL;
    xf_operand scratch;
    size_t bytes =
        xf_round_up(k->count * sizeof(xf_piece), XF_ALIGNMENT) + xf_round_up(k->bytes, XF_UNIT);
    if (xf_run_scratch(run, bytes, &buffer, &scratch) != XFER_OK)
        return XFER_OK;
    return xf_run_release(run, buffer, move_block(run, k, &scratch, moved));
}

static xfer_status run_all(batch *b, block *k)
{
    const entry *e = b->entries;
    const entry *end = e + b->count;
    bool room = grow(k, xf_min(b->count, BLOCK_PIECES));
    while (room && e < end && e->small) {
        const entry *first = e;
        k->direction = e->direction;
        k->count = k->bytes = 0;
        for (; room && e < end && e->small && e->direction == k->direction &&
               k->count < BLOCK_PIECES && k->bytes < BLOCK_BYTES;
             e++)
            room = add_entry(b, k, e);
        bool moved = false;
        if (room)
            XF_TRY(run_block(&b->run, k, (size_t)(end - first), &moved));
        if (!moved)
            XF_TRY(run_singly(b, first, e));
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
    block k = {0};
    status = run_all(b, &k);
    free(k.pieces);
    free(k.segments);
    return xf_queue_end(queue, status);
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
