#include "strided/shape.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MIN_PAYLOAD KIB
#define MAX_SPAN (32 * MIB) /* Half of it is the largest payload. */
#define MAX_ROW (16 * KIB)
#define MAX_ROW_MARGIN (8 * KIB)

/* A driver may need a third of a microsecond a row, so the shortest rows get smaller payloads. */
enum { MAX_ROWS = 1 << 18, MAX_ELEM_SIZE = 64, MAX_SKEW = 15 };

size_t box_row_bytes(const bench_box *box)
{
    return box->elem_size * box->extent.x;
}

size_t box_payload(const bench_box *box)
{
    return box_row_bytes(box) * box->extent.y * box->extent.z;
}

bench_placement box_cropped(const bench_box *box, xfer_dim2 margin, xfer_dim2 origin)
{
    size_t row_pitch = (box->extent.x + margin.x) * box->elem_size;
    return (bench_placement){.offset = origin.x * box->elem_size + origin.y * row_pitch,
                             .row_pitch = row_pitch,
                             .slice_pitch = row_pitch * (box->extent.y + margin.y)};
}

bench_placement box_packed(const bench_box *box)
{
    return box_cropped(box, (xfer_dim2){0, 0}, (xfer_dim2){0, 0});
}

bool box_is_packed(const bench_box *box, bench_placement place)
{
    return place.slice_pitch == box_packed(box).slice_pitch;
}

size_t box_reach(const bench_box *box, bench_placement place)
{
    return place.offset + place.slice_pitch * box->extent.z;
}

void case_take_sizes(bench_case *which)
{
    const bench_box *box = &which->box;
    which->bytes = box_payload(box);
    which->spread_bytes = larger(box->dst.slice_pitch, box->src.slice_pitch) * box->extent.z;
}

void case_take_name(bench_case *which, const char *prefix, const char *last)
{
    const bench_box *box = &which->box;
    char shape[32];
    snprintf(shape, sizeof shape, box->extent.z > 1 ? "%zuBx%zux%zu" : "%zuBx%zu",
             box_row_bytes(box), box->extent.y, box->extent.z);
    snprintf(which->name, sizeof which->name, "%s/%s/%s/%s/%s", prefix,
             xfer_kind_name(bench_outer_kind(which)), bench_direction(which),
             bench_style_name(which->style), last ? last : shape);
}

dice dice_from(uint32_t seed)
{
    return (dice){{0x330E, (unsigned short)seed, (unsigned short)(seed >> 16)}}; /* As srand48. */
}

size_t dice_below(dice *d, size_t bound)
{
    return (size_t)(erand48(d->state) * (double)bound);
}

size_t dice_log_uniform(dice *d, size_t least, size_t most)
{
    double range = (double)(most + 1) / (double)least;
    return smaller(most, (size_t)((double)least * pow(range, erand48(d->state))));
}

size_t draw_elem_size(dice *d)
{
    static const size_t usual[] = {1, 2, 3, 4, 8, 12, 16, 32, 64};
    return dice_below(d, 4) > 0 ? usual[dice_below(d, sizeof usual / sizeof *usual)]
                                : 1 + dice_below(d, MAX_ELEM_SIZE);
}

size_t draw_payload(dice *d, size_t max_payload)
{
    return dice_log_uniform(d, MIN_PAYLOAD, max_payload);
}

xfer_dim3 draw_extent(dice *d, size_t elem_size, size_t payload)
{
    size_t x = dice_log_uniform(d, 1, smaller(MAX_ROW, payload / 2) / elem_size);
    size_t rows = smaller(payload / (x * elem_size), MAX_ROWS);
    size_t z = rows >= 4 && dice_below(d, 2) ? dice_log_uniform(d, 2, rows / 2) : 1;
    return (xfer_dim3){x, rows / z, z};
}

/* The payload is at most half of `span`, so there is always room for a margin. */
static bench_placement draw_crop(dice *d, const bench_box *box, size_t span)
{
    xfer_dim3 extent = box->extent;
    size_t elements = span / box->elem_size / extent.z; /* That a slice may have. */
    xfer_dim2 margin = {0, 0}, origin;
    margin.x = dice_log_uniform(
        d, 1, smaller(MAX_ROW_MARGIN / box->elem_size, elements / extent.y - extent.x));
    size_t spare_rows = elements / (extent.x + margin.x) - extent.y;
    if (extent.z > 1)
        margin.y = dice_log_uniform(d, 1, 1 + smaller(spare_rows, 4 * extent.y)) - 1;
    origin.x = dice_below(d, margin.x + 1);
    origin.y = dice_below(d, margin.y + 1);
    return box_cropped(box, margin, origin);
}

bench_placement draw_placement(dice *d, const bench_box *box, size_t span, bool packed)
{
    bench_placement place =
        packed || dice_below(d, 3) == 0 ? box_packed(box) : draw_crop(d, box, span);
    if (dice_below(d, 8) == 0) /* Not even aligned to its element. */
        place.offset += 1 + dice_below(d, MAX_SKEW);
    return place;
}

void draw_path(dice *d, bench_case *which)
{
    size_t path = dice_below(d, 5);
    which->dst = which->src = XFER_DEVICE;
    if (path < 4)
        *(path % 2 ? &which->dst : &which->src) = path / 2 ? XFER_PINNED : XFER_PAGEABLE;
}

bench_case draw_box(dice *d, size_t max_bytes)
{
    size_t span = smaller(max_bytes, MAX_SPAN);
    bench_case which = {.family = BENCH_RANDOM};
    which.style = dice_below(d, 2) ? BENCH_QUEUED : BENCH_BLOCKING;
    draw_path(d, &which);

    bench_box *box = &which.box;
    box->elem_size = draw_elem_size(d);
    box->extent = draw_extent(d, box->elem_size, draw_payload(d, span / 2));
    box->dst = draw_placement(d, box, span, false);
    box->src = draw_placement(d, box, span, false);
    case_take_sizes(&which);
    return which;
}
