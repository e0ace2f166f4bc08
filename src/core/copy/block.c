#include "core/copy/block.h"

#include "core/copy/launch.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"

#include <stdlib.h>
#include <xfer/xfer.h>

#define BLOCK_BYTES (64 * XF_MIB)
#define BLOCK_RUNS 65536

typedef struct {
    xf_entries entries;
    xf_batch_load load;
    xf_batch_cut cut;
    bool plain; /* Each entry is one piece of one row. */
    xf_batch_route route;

    /* The rest grows as they are listed. */
    xf_piece *table; /* In pinned memory. */
    size_t pieces;
    xf_segment *segments; /* Where the host packs them, */
    size_t segment_count;
    size_t packed; /* into this many bytes. */
} block;

static size_t rows_in_a_piece(const block *k, const xf_entry *e)
{
    return e->rows == 1 ? 1 : xf_max(k->cut.piece_bytes / (e->run + XF_UNIT), 1);
}

static size_t pieces_in(const block *k, const xf_entry *e)
{
    size_t across = ((e->run - 1) >> xf_log2(k->cut.piece_bytes)) + 1;
    if (e->rows == 1)
        return across * e->runs;
    return across * (size_t)(e->runs / e->rows) * xf_div_up(e->rows, rows_in_a_piece(k, e));
}

static bool same_window(const xf_entry *a, const xf_entry *b, xf_side side)
{
    return a->at[side].window == b->at[side].window;
}

static block block_from(const xf_entries *entries)
{
    const xf_entry *first = entries->first;
    xf_side device = xf_entry_device_side(first);
    xf_batch_load load = {first->direction, first->sort == XF_ENTRY_PAGEABLE,
                          .in_reach = first->sort == XF_ENTRY_IN_REACH};
    size_t bits = 0;
    size_t longest = 0;
    size_t sheets = 0;
    const xf_entry *e = first;
    for (; e < entries->end && e->sort == first->sort && e->heavy == first->heavy &&
           e->direction == first->direction && load.runs < BLOCK_RUNS && load.bytes < BLOCK_BYTES;
         e++) {
        bool launches = e == first || !same_window(e - 1, e, device);
        load.launches += launches;
        load.launches_in_place += launches || !same_window(e - 1, e, xf_other_side(device));
        load.barred |= e->barred;
        longest = xf_max(longest, e->run);
        load.runs += e->runs;
        sheets += e->runs == e->rows ? 1 : (size_t)(e->runs / e->rows);
        load.bytes += (size_t)e->runs * e->run;
        bits |= e->run | e->at[XF_DST].offset | e->at[XF_SRC].offset |
                (size_t)(e->step[XF_DST] | e->step[XF_SRC]);
    }
    load.entries = (size_t)(e - first);
    load.ragged = bits % XF_UNIT;

    block k = {*entries, load, .cut = xf_batch_cut_up(load.bytes, load.runs, sheets)};
    k.entries.end = e;
    k.plain = load.runs == load.entries && longest <= k.cut.piece_bytes;
    k.load.pieces = k.plain ? load.entries : 0;
    for (e = first; !k.plain && e < k.entries.end; e++)
        k.load.pieces += pieces_in(&k, e);
    return k;
}

/* Copying an entry again does no harm, so a list that the driver refuses can go one by one. */
static xfer_status send_list(const xf_run *run, const xf_transfer *list, size_t count)
{
    const xfer_device *device = run->device;
    xfer_status status = device->caps.copies_lists
                             ? device->ops->copy_list(device->context, run->stream, list, count)
                             : XFER_ERROR_INVALID;
    if (status != XFER_ERROR_INVALID)
        return status;
    for (size_t i = 0; i < count; i++)
        XF_TRY(device->ops->copy(device->context, run->stream, &list[i],
                                 i + 1 < count ? XF_LAZY : XF_FLUSH, NULL));
    return XFER_OK;
}

static xfer_status run_listed(xf_run *run, const block *k)
{
    xf_transfer list[XF_MAX_LIST];
    xf_call_uses_stream(run->queue);
    xfer_status status = XFER_OK;
    for (const xf_entry *e = k->entries.first; e < k->entries.end && status == XFER_OK;) {
        size_t count = 0;
        for (; e < k->entries.end && count < XF_MAX_LIST; e++)
            list[count++] =
                (xf_transfer){e->direction, e->at[XF_DST], e->at[XF_SRC], e->host, e->run, false};
        status = send_list(run, list, count);
    }
    xf_queue_count(run->queue, k->load.bytes);
    XF_TRY(status);
    xf_run_count(run, k->load.direction, XF_DIRECT, k->load.bytes);
    return XFER_OK;
}

/* The next place among the packed bytes that is aligned like the device side, so that the kernel
 * can move whole units. */
static size_t place_after(size_t packed, size_t device)
{
    return packed + (device - packed) % XF_UNIT;
}

/* Gives a sheet's host side a place among the packed bytes, and turns that side to it. */
static void pack_sheet(block *k, xf_entry *sheet)
{
    xf_side device = xf_entry_device_side(sheet);
    xf_side host = xf_other_side(device);
    size_t run = sheet->run;
    size_t at = place_after(k->packed, sheet->at[device].offset);
    size_t step = run;
    if (sheet->rows == 1 || (size_t)sheet->step[host] == run) {
        k->segments[k->segment_count++] = (xf_segment){sheet->host, at, sheet->rows * run};
    } else {
        step = place_after(run, (size_t)sheet->step[device]);
        for (size_t row = 0; row < sheet->rows; row++)
            k->segments[k->segment_count++] = (xf_segment){
                sheet->host + (ptrdiff_t)row * sheet->step[host], at + row * step, run};
    }
    sheet->at[host].offset = at;
    sheet->step[host] = (int32_t)step;
    k->packed = at + (sheet->rows - 1U) * step + run;
}

/* Lists the sheet at `from` past the entry's first. */
static void list_sheet(block *k, xf_entry sheet, const ptrdiff_t from[2])
{
    for (xf_side side = XF_DST; side <= XF_SRC; side++)
        sheet.at[side].offset += (size_t)from[side];
    if (k->segments) {
        sheet.host += from[xf_host_side_of(sheet.direction)];
        pack_sheet(k, &sheet);
    }
    size_t height = rows_in_a_piece(k, &sheet);
    size_t width = k->cut.piece_bytes;
    xf_piece *next = k->table + k->pieces;
    for (size_t row = 0; row < sheet.rows; row += height)
        for (size_t done = 0; done < sheet.run; done += width)
            *next++ = (xf_piece){sheet.at[XF_DST].offset + row * (size_t)sheet.step[XF_DST] + done,
                                 sheet.at[XF_SRC].offset + row * (size_t)sheet.step[XF_SRC] + done,
                                 (unsigned)xf_min(sheet.run - done, width),
                                 (unsigned)xf_min(sheet.rows - row, height),
                                 sheet.step[XF_DST],
                                 sheet.step[XF_SRC]};
    k->pieces = (size_t)(next - k->table);
}

/* The quick way for a plain block. */
static void list_plain(block *k)
{
    xf_piece *piece = k->table;
    xf_segment *segment = k->segments;
    bool up = k->load.direction == XF_UPLOAD;
    size_t packed = 0;
    for (const xf_entry *e = k->entries.first, *end = k->entries.end; e < end; e++) {
        size_t dst = e->at[XF_DST].offset;
        size_t src = e->at[XF_SRC].offset;
        if (segment) {
            size_t at = place_after(packed, up ? dst : src);
            *segment++ = (xf_segment){e->host, at, e->run};
            dst = up ? dst : at;
            src = up ? at : src;
            packed = at + e->run;
        }
        *piece++ = (xf_piece){dst, src, e->run, .rows = 1};
    }
    k->pieces = k->segment_count = k->load.entries;
    k->packed = packed;
}

static xfer_status list_block(block *k)
{
    if (k->plain) {
        list_plain(k);
        return XFER_OK;
    }
    for (const xf_entry *e = k->entries.first; e < k->entries.end; e++) {
        ptrdiff_t from[2] = {0};
        list_sheet(k, *e, from);
        if (e->runs == e->rows)
            continue;
        xf_layout layout;
        XF_TRY(k->entries.layout_of(k->entries.context, e, &layout));
        layout.start[XF_DST] = layout.start[XF_SRC] = 0;
        for (size_t run = e->rows; run < e->runs; run += e->rows) {
            xf_layout_locate(&layout, run, from, NULL);
            list_sheet(k, *e, from);
        }
    }
    return XFER_OK;
}

/* One launch for each pair of windows. */
static xfer_status launch(xf_run *run, const block *k, xf_address table, xf_address packed)
{
    xf_side device = xf_entry_device_side(k->entries.first);
    xf_side other = xf_other_side(device);
    for (const xf_entry *e = k->entries.first; e < k->entries.end;) {
        const xf_entry *first = e;
        size_t count = 0;
        if (k->load.launches_in_place == 1) {
            count = k->pieces;
            e = k->entries.end;
        }
        for (; e < k->entries.end && same_window(first, e, device) &&
               (k->segments || same_window(first, e, other));
             e++)
            count += pieces_in(k, e);
        xf_address base[2] = {{first->at[XF_DST].window, 0}, {first->at[XF_SRC].window, 0}};
        if (k->segments)
            base[other] = packed;
        xf_kernel_call call =
            xf_call_for_pieces(table, count, k->cut.teams, base[XF_DST], base[XF_SRC]);
        XF_TRY(xf_run_launch(run, &call, 0));
        table = xf_address_plus(table, count * sizeof(xf_piece));
    }
    bool crosses = k->route != XF_BATCH_STAGED && k->load.direction != XF_ON_DEVICE;
    if (crosses)
        xf_queue_count(run->queue, k->load.bytes);
    xf_run_count(run, crosses ? k->load.direction : XF_ON_DEVICE, XF_KERNEL, k->load.bytes);
    return XFER_OK;
}

static xf_host_side host_side(const block *k)
{
    return (xf_host_side){xf_host_side_of(k->load.direction), NULL, xf_layout_linear(k->packed),
                          k->segments, k->segment_count};
}

/* Fails if the work did, so that nothing stale is unpacked. */
static xfer_status wait_for_launches(const xf_run *run)
{
    const xfer_device *device = run->device;
    if (!device->caps.waits_hide_failures)
        return device->ops->stream_wait(device->context, run->stream);
    xf_event *done = NULL;
    XF_TRY(device->ops->event_record(device->context, run->stream, &done));
    xfer_status status = device->ops->event_wait(device->context, done);
    device->ops->event_destroy(device->context, done);
    return status;
}

static xfer_status move_packed(xf_run *run, const block *k, xf_address table, xf_address packed,
                               char *bytes)
{
    xf_host_side host = host_side(k);
    if (host.side == XF_SRC) {
        xf_host_side_move(&host, bytes, 0, k->packed, XF_STREAMING);
        return launch(run, k, table, packed);
    }
    XF_TRY(launch(run, k, table, packed));
    XF_TRY(wait_for_launches(run));
    xf_host_side_move(&host, bytes, 0, k->packed, XF_CACHED);
    return XFER_OK;
}

static xfer_status move_staged(xf_run *run, const block *k, xf_address table, xf_address packed,
                               bool *moved)
{
    xf_host_side host = host_side(k);
    xf_plan plan = xf_batch_staging(&run->device->profile, &k->load, k->packed);
    if (host.side == XF_DST)
        XF_TRY(launch(run, k, table, packed));
    XF_TRY(xf_run_staged(run, &host, packed, &plan, moved));
    return *moved && host.side == XF_SRC ? launch(run, k, table, packed) : XFER_OK;
}

static size_t table_room(const block *k)
{
    return xf_round_up(k->load.pieces * sizeof(xf_piece), XF_ALIGNMENT);
}

/* The pinned buffer holds the table, and then any bytes that the caller packs. Device scratch holds
 * a table that is sent, and then any staged bytes. */
static xfer_status send_block(xf_run *run, const block *k, xfer_buffer *pinned, bool *moved)
{
    xf_operand list = {.buffer = pinned, .host = (char *)k->table, .pinned = true};
    xf_address here = {0};
    bool in_reach =
        xf_operand_in_reach(&list, run->device) && xf_operand_address(&list, &here) == XFER_OK;
    bool sends = !in_reach || xf_batch_sends_table(&run->device->profile, k->pieces);
    size_t front = sends ? table_room(k) : 0;
    size_t room = front + (k->route == XF_BATCH_STAGED ? xf_round_up(k->packed, XF_UNIT) : 0);
    xfer_buffer *buffer = NULL;
    xf_operand scratch = {0};
    if ((k->route == XF_BATCH_PACKED && !in_reach) ||
        (room && xf_run_scratch(run, room, &buffer, &scratch) != XFER_OK))
        return XFER_OK;

    xf_buffer_note_use(pinned, run->queue);
    xf_copy sending = {{scratch, list}, xf_layout_linear(k->pieces * sizeof(xf_piece))};
    xfer_status status = sends ? xf_run_direct(run, &sending) : XFER_OK;
    xf_address table = sends ? scratch.address : here;
    *moved = true;
    if (status == XFER_OK && k->route == XF_BATCH_STAGED)
        status = move_staged(run, k, table, xf_address_plus(scratch.address, front), moved);
    else if (status == XFER_OK && k->route == XF_BATCH_PACKED)
        status = move_packed(run, k, table, xf_address_plus(here, table_room(k)),
                             list.host + table_room(k));
    else if (status == XFER_OK)
        status = launch(run, k, table, (xf_address){0});
    return buffer ? xf_run_release(run, buffer, status) : status;
}

static xfer_status run_with_kernel(xf_run *run, block k, bool *moved)
{
    if (k.route != XF_BATCH_IN_PLACE &&
        !(k.segments = reallocarray(NULL, k.load.runs, sizeof *k.segments)))
        return XFER_OK;
    size_t packed = k.route == XF_BATCH_PACKED ? k.load.bytes + (k.load.runs + 1) * XF_UNIT : 0;
    /* Where the driver is not told of pinned memory, its kernels cannot reach that. */
    bool untold = packed && run->device->caps.source[XFER_PINNED] == XF_SOURCE_PAGES;
    xfer_buffer_desc desc = {untold ? XFER_ZERO_COPY : XFER_PINNED, table_room(&k) + packed,
                             .queue = run->queue};
    xfer_buffer *pinned = NULL;
    xfer_status status = XFER_OK;
    if (xf_buffer_borrow(&desc, &pinned) == XFER_OK) {
        k.table = (xf_piece *)pinned->range.start;
        status = list_block(&k);
        status = xf_run_release(run, pinned,
                                status == XFER_OK ? send_block(run, &k, pinned, moved) : status);
    }
    free(k.segments);
    return status;
}

/* Finds the quickest route that is open now. Asking about the turn or the kernels has a price, so
 * only a route that needs them does. */
static xfer_status choose_route(xf_run *run, block *k, size_t entries_left, uint64_t *failed)
{
    for (;;) {
        k->load.busy = run->turn == XF_TURN_LATER;
        k->route = xf_batch_pick(&run->device->profile, &k->load, *failed);
        if (!(xf_bit(k->route) & XF_BATCH_KERNEL_ROUTES))
            return XFER_OK;
        if (!xf_run_has_kernels(run, xf_max(k->load.runs, entries_left)))
            *failed |= XF_BATCH_KERNEL_ROUTES;
        else if (k->route != XF_BATCH_IN_PLACE && run->turn == XF_TURN_UNKNOWN)
            XF_TRY(xf_run_find_turn(run, k->load.bytes + k->load.runs * XF_KIB));
        else if (k->route == XF_BATCH_STAGED && !xf_run_can_stage(run))
            *failed |= xf_bit(XF_BATCH_STAGED);
        else
            return XFER_OK;
    }
}

xfer_status xf_run_block(xf_run *run, xf_entries *entries, bool *moved)
{
    size_t entries_left = (size_t)(entries->end - entries->first);
    block k = block_from(entries);
    *entries = k.entries;
    *moved = false;
    for (uint64_t failed = 0; !*moved; failed |= xf_bit(k.route)) {
        XF_TRY(choose_route(run, &k, entries_left, &failed));
        if (k.route == XF_BATCH_SINGLY)
            break;
        *moved = k.route == XF_BATCH_LISTED;
        XF_TRY(*moved ? run_listed(run, &k) : run_with_kernel(run, k, moved));
    }
    return XFER_OK;
}
