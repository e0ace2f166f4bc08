/* The sweep's cases. Each pass draws one for every cell: a path, a form and a band of sizes. */
#include "strided/shape.h"
#include "sweep/sweep.h"

#include <stdio.h>

/* These bound what all threads move, and the arrays that it lies in, to keep a sweep short. */
#define MOST_LINEAR (128 * MIB)
#define MOST_SHAPED (48 * MIB)
#define MOST_SPREAD (128 * MIB)
enum { MOST_ENTRIES = 2048, LEAST_SHAPED = 256, ALIGNMENT = 256 };

typedef enum { FORM_BLOCKING, FORM_QUEUED, FORM_STRIDED, FORM_BATCHED, FORMS } form;

typedef struct {
    xfer_kind kind;
    sweep_direction direction;
} path;

/* Pageable memory has the most to gain, and so comes twice. Zero-copy memory goes any way. */
static const path paths[] = {
    {XFER_PAGEABLE, SWEEP_UP},   {XFER_PAGEABLE, SWEEP_DOWN}, {XFER_PAGEABLE, SWEEP_UP},
    {XFER_PAGEABLE, SWEEP_DOWN}, {XFER_PAGEABLE, SWEEP_BOTH}, {XFER_PINNED, SWEEP_UP},
    {XFER_PINNED, SWEEP_DOWN},   {XFER_PINNED, SWEEP_BOTH},   {XFER_ZERO_COPY, SWEEP_BOTH},
    {XFER_DEVICE, SWEEP_WITHIN},
};
static const size_t band_edges[] = {1, 4 * KIB, 128 * KIB, MIB, 12 * MIB, MOST_LINEAR};
static const xfer_kind allocated_kinds[] = {XFER_PINNED, XFER_ZERO_COPY, XFER_DEVICE, XFER_DEVICE};

/* Each goes up and down. The plain ones make a curve of rate against size. */
static const struct {
    size_t bytes;
    sweep_style style;
    bool cold;
} anchors[] = {
    {.bytes = 4 * KIB},
    {.bytes = 16 * KIB},
    {.bytes = 64 * KIB},
    {.bytes = 256 * KIB},
    {.bytes = MIB},
    {.bytes = 4 * MIB},
    {4 * MIB, SWEEP_QUEUED, false},
    {4 * MIB, SWEEP_BLOCKING, true},
    {.bytes = 16 * MIB},
    {.bytes = 64 * MIB},
    {64 * MIB, SWEEP_QUEUED, false},
    {64 * MIB, SWEEP_BLOCKING, true},
    {.bytes = 256 * MIB},
    {.bytes = GIB},
};

enum {
    BANDS = COUNT(band_edges) - 1,
    COPY_CELLS = COUNT(paths) * FORMS * BANDS,
    ALLOC_BANDS = 3,
    CELLS = COPY_CELLS + COUNT(allocated_kinds) * ALLOC_BANDS,
    ANCHORS = 2 * COUNT(anchors),
    FIRST_CELL = ANCHORS + 1 /* After the one copy of gigabytes. */
};

const char *sweep_direction_name(sweep_direction direction)
{
    return (const char *const[]){"up", "down", "both", "within", "alloc"}[direction];
}

const char *sweep_style_name(sweep_style style)
{
    return (const char *const[]){"blocking", "queued", "batched"}[style];
}

size_t sweep_copies(const sweep_case *which)
{
    return which->direction == SWEEP_BOTH ? larger(which->threads, 2) : which->threads;
}

size_t sweep_entries(const sweep_case *which)
{
    xfer_dim3 extent = which->box.extent;
    return which->style != SWEEP_BATCHED ? 1 : which->strided ? extent.z : extent.y;
}

size_t sweep_span(const sweep_case *which)
{
    const bench_box *box = &which->box;
    return sweep_copies(which) * larger(box->dst.slice_pitch, box->src.slice_pitch) * box->extent.z;
}

static bool one_in(dice *d, size_t odds)
{
    return dice_below(d, odds) == 0;
}

static void make_linear(size_t bytes, sweep_case *which)
{
    bench_box *box = &which->box;
    *box = (bench_box){.elem_size = 1, .extent = {bytes, 1, 1}};
    box->dst = box->src = box_packed(box);
}

/* Odd, or else a multiple of `alignment` or a power of two below it. */
static size_t fit_size(size_t bytes, bool odd, size_t alignment)
{
    if (odd)
        return (bytes - 1) | 1;
    while (alignment > bytes)
        alignment /= 2;
    return bytes / alignment * alignment;
}

static void draw_linear(dice *d, size_t bytes, sweep_case *which)
{
    make_linear(fit_size(bytes, which->odd, ALIGNMENT), which);
    if (which->odd) {
        which->box.dst.offset = dice_below(d, ALIGNMENT) | 1;
        which->box.src.offset = dice_below(d, ALIGNMENT) | 1;
    }
}

static void draw_pieces(dice *d, size_t bytes, sweep_case *which)
{
    size_t count = dice_log_uniform(d, 2, smaller(MOST_ENTRIES / sweep_copies(which), bytes / 4));
    size_t piece = fit_size(bytes / count, which->odd, PIECE_ALIGNMENT);
    size_t cell = (piece + piece / 2 + ALIGNMENT) / PIECE_ALIGNMENT * PIECE_ALIGNMENT;
    bench_placement cells = {.row_pitch = cell, .slice_pitch = cell * count};
    which->box = (bench_box){1, {piece, count, 1}, cells, cells};
}

static bench_placement draw_side(dice *d, const sweep_case *which, size_t span)
{
    bench_placement place = draw_placement(d, &which->box, span, false);
    place.offset =
        which->odd ? place.offset | 1 : place.offset / which->box.elem_size * which->box.elem_size;
    return place;
}

/* Draws until the box is near the size, has gaps, and for a batch has a fair number of slices. */
static void draw_strided(dice *d, size_t bytes, sweep_case *which)
{
    bench_box *box = &which->box;
    size_t copies = sweep_copies(which);
    size_t span =
        larger(MIN_RANDOM_SPAN, larger(2 * bytes, smaller(16 * bytes, MOST_SPREAD / copies)));
    for (;;) {
        box->elem_size = which->odd ? draw_elem_size(d) : (size_t)1 << dice_below(d, 5);
        box->extent = draw_extent(d, box->elem_size, bytes);
        box->dst = draw_side(d, which, span);
        box->src = draw_side(d, which, span);
        bool batchable = box->extent.z > 1 && box->extent.z * copies <= MOST_ENTRIES;
        if (box_payload(box) >= bytes * 3 / 4 && (batchable || which->style != SWEEP_BATCHED) &&
            !(box_is_packed(box, box->dst) && box_is_packed(box, box->src)))
            return;
    }
}

/* Over half of the cases have one thread. */
static unsigned draw_threads(dice *d, const sweep_case *which, size_t room)
{
    size_t threads = dice_below(d, 5) < 3 ? 1 : 2 + dice_below(d, SWEEP_MAX_THREADS - 1);
    threads = larger(1, smaller(threads, room));
    if (which->direction == SWEEP_BOTH && (threads > 1 || which->style == SWEEP_BLOCKING))
        threads = larger(2, threads / 2 * 2);
    return (unsigned)threads;
}

static sweep_case draw_copy(dice *d, path way, form shape, size_t least, size_t most)
{
    sweep_case which = {.kind = way.kind, .direction = way.direction};
    if (way.kind == XFER_ZERO_COPY)
        which.direction = (sweep_direction)dice_below(d, SWEEP_BOTH + 1);
    bool queued = shape == FORM_QUEUED || (shape == FORM_STRIDED && one_in(d, 2));
    which.style = shape == FORM_BATCHED ? SWEEP_BATCHED : queued ? SWEEP_QUEUED : SWEEP_BLOCKING;
    which.strided = shape == FORM_STRIDED || (shape == FORM_BATCHED && one_in(d, 4));
    which.odd = one_in(d, 2);
    which.cold = way.kind != XFER_DEVICE && one_in(d, 2);
    which.seed = (uint32_t)dice_below(d, UINT32_MAX);

    bool linear = shape <= FORM_QUEUED;
    size_t room = linear ? MOST_LINEAR : MOST_SHAPED;
    if (which.direction == SWEEP_BOTH)
        most = smaller(most, room / 2);
    size_t bytes = linear ? dice_log_uniform(d, least, most)
                          : dice_log_uniform(d, larger(least, LEAST_SHAPED), smaller(most, room));
    which.threads = draw_threads(d, &which, room / bytes);
    (linear ? draw_linear : which.strided ? draw_strided : draw_pieces)(d, bytes, &which);
    return which;
}

/* The driver takes half a second to pin a gigabyte, so host memory stays smaller. */
static sweep_case draw_allocation(dice *d, xfer_kind kind, size_t band)
{
    const size_t edges[] = {1, 16 * KIB, 4 * MIB, kind == XFER_DEVICE ? 4 * GIB : 64 * MIB};
    sweep_case which = {.kind = kind, .direction = SWEEP_ALLOC};
    which.style = one_in(d, 2) ? SWEEP_QUEUED : SWEEP_BLOCKING;
    which.odd = one_in(d, 2);
    size_t bytes = dice_log_uniform(d, edges[band], edges[band + 1]);
    which.threads = draw_threads(d, &which, edges[ALLOC_BANDS] / bytes);
    make_linear(fit_size(bytes, which.odd, ALIGNMENT), &which);
    return which;
}

static sweep_case draw_cell(dice *d, size_t cell)
{
    if (cell >= COPY_CELLS) {
        cell -= COPY_CELLS;
        return draw_allocation(d, allocated_kinds[cell / ALLOC_BANDS], cell % ALLOC_BANDS);
    }
    const size_t *band = &band_edges[cell % BANDS];
    return draw_copy(d, paths[cell / BANDS / FORMS], (form)(cell / BANDS % FORMS), band[0],
                     band[1]);
}

static sweep_case draw_gigabytes(dice *d)
{
    path way = {XFER_PAGEABLE, one_in(d, 2) ? SWEEP_UP : SWEEP_DOWN};
    return draw_copy(d, way, one_in(d, 2) ? FORM_BLOCKING : FORM_QUEUED, GIB, 4 * GIB);
}

static sweep_case anchor(size_t index)
{
    sweep_case which = {.kind = XFER_PAGEABLE,
                        .direction = index % 2 ? SWEEP_DOWN : SWEEP_UP,
                        .style = anchors[index / 2].style,
                        .cold = anchors[index / 2].cold,
                        .anchor = true,
                        .threads = 1};
    make_linear(anchors[index / 2].bytes, &which);
    return which;
}

/* Such as "057/pageable/up/queued/strided/600Bx84x84/odd/cold/4t". */
static void take_name(size_t index, sweep_case *which)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    xfer_dim3 extent = which->box.extent;
    size_t row = box_row_bytes(&which->box), unit = 0;
    for (; row % KIB == 0 && unit + 1 < COUNT(units); unit++)
        row /= KIB;
    char size[48];
    snprintf(size, sizeof size,
             extent.z > 1   ? "%zu%sx%zux%zu"
             : extent.y > 1 ? "%zu%sx%zu"
                            : "%zu%s",
             row, units[unit], extent.y, extent.z);
    snprintf(which->name, sizeof which->name, "%03zu/%s/%s/%s/%s/%s/%s/%s/%ut", index,
             xfer_kind_name(which->kind), sweep_direction_name(which->direction),
             sweep_style_name(which->style), which->strided ? "strided" : "linear", size,
             which->anchor ? "anchor"
             : which->odd  ? "odd"
                           : "aligned",
             which->cold ? "cold" : "warm", which->threads);
}

/* So that a sweep that is cut short has still seen a fair sample. */
static void shuffle(dice *d, size_t cells[CELLS])
{
    for (size_t i = 0; i < CELLS; i++) {
        size_t other = dice_below(d, i + 1);
        cells[i] = cells[other];
        cells[other] = i;
    }
}

size_t sweep_count(size_t drawn)
{
    return drawn ? ANCHORS + drawn : FIRST_CELL + CELLS;
}

void sweep_draw(uint32_t seed, sweep_row *rows, size_t count)
{
    dice d = dice_from(seed);
    size_t cells[CELLS] = {0};
    for (size_t index = 0; index < count; index++) {
        sweep_case *which = &rows[index].which;
        if (index < FIRST_CELL) {
            *which = index < ANCHORS ? anchor(index) : draw_gigabytes(&d);
        } else {
            size_t turn = (index - FIRST_CELL) % CELLS;
            if (turn == 0)
                shuffle(&d, cells);
            *which = draw_cell(&d, cells[turn]);
        }
        which->bytes = box_payload(&which->box);
        take_name(index, which);
    }
}
