/* Copies that reorder their elements, between contiguous blocks. No driver call does that, so they
 * are timed beside a plain copy alone. Each layout is spelled twice, on purpose: with libxfer's
 * helpers for the copy, and in plain arithmetic for the check. */
#include "families.h"
#include "strided/contest.h"

enum { BRICK = 8 };

#define ORDER(...)                                                                                 \
    (const unsigned[]){__VA_ARGS__}, sizeof((const unsigned[]){__VA_ARGS__}) / sizeof(unsigned)

static xfer_view as_volume(xfer_view bytes, size_t elem_size, xfer_dim3 extent)
{
    return xfer_view_as_3d(bytes, elem_size, extent, 0, 0);
}

/* A view of the case's array that, read in its own order, gives the other layout. */
static xfer_view reordered(const bench_case *which, xfer_view bytes)
{
    size_t elem_size = which->box.elem_size;
    xfer_dim3 extent = which->box.extent;
    xfer_dim2 image = {extent.x, extent.y};
    switch (which->layout) {
    case BENCH_PLANAR:
    case BENCH_INTERLEAVED: {
        xfer_view pixels = xfer_view_as_2d(bytes, elem_size, image, 0);
        return xfer_view_permute(xfer_view_channels(pixels, elem_size), ORDER(1, 2, 0));
    }
    case BENCH_TRANSPOSED:
        return xfer_view_permute(as_volume(bytes, elem_size, extent), ORDER(2, 1, 0));
    case BENCH_BRICKED:
    case BENCH_UNBRICKED: {
        xfer_view tiles = as_volume(bytes, elem_size, extent);
        for (unsigned axis = 0; axis < 6; axis += 2)
            tiles = xfer_view_split(tiles, axis, BRICK);
        return xfer_view_permute(tiles, ORDER(0, 2, 4, 1, 3, 5));
    }
    case BENCH_BOTTOM_UP:
        break;
    }
    return xfer_view_flip(xfer_view_as_2d(bytes, elem_size, image, 0), 1);
}

static void move_with_xfer(const contest *c, const repeat *r)
{
    const bench_case *which = c->which;
    xfer_view dst = arena_view(r->dst.memory, r->dst.offset, which->bytes);
    xfer_view src = arena_view(r->src.memory, r->src.offset, which->bytes);
    if (which->layout == BENCH_INTERLEAVED || which->layout == BENCH_UNBRICKED)
        contest_copy(c, reordered(which, dst), src);
    else
        contest_copy(c, dst, reordered(which, src));
}

#define AXIS(positions, source_stride)                                                             \
    {                                                                                              \
        .count = (positions), .step = (source_stride)                                              \
    }

/* The destination's axes, each with its stride in the source, whose order is the payload's. */
static region expected_axes(const bench_case *which)
{
    size_t elem = which->box.elem_size;
    xfer_dim3 n = which->box.extent, bricks = {n.x / BRICK, n.y / BRICK, n.z / BRICK};
    size_t row = elem * n.x, slice = row * n.y;
    size_t brick_row = elem * BRICK, brick = brick_row * BRICK * BRICK;
    switch (which->layout) {
    case BENCH_PLANAR:
        return (region){.run_bytes = 1, .axes = {AXIS(n.x * n.y, elem), AXIS(elem, 1)}};
    case BENCH_INTERLEAVED:
        return (region){.run_bytes = 1, .axes = {AXIS(elem, n.x * n.y), AXIS(n.x * n.y, 1)}};
    case BENCH_TRANSPOSED:
        return (region){.run_bytes = elem,
                        .axes = {AXIS(n.z, slice), AXIS(n.y, row), AXIS(n.x, elem)}};
    case BENCH_BRICKED:
        return (region){.run_bytes = brick_row,
                        .axes = {AXIS(BRICK, row), AXIS(BRICK, slice), AXIS(bricks.x, brick_row),
                                 AXIS(bricks.y, BRICK * row), AXIS(bricks.z, BRICK * slice)}};
    case BENCH_UNBRICKED:
        return (region){.run_bytes = brick_row,
                        .axes = {AXIS(bricks.x, brick), AXIS(BRICK, brick_row),
                                 AXIS(bricks.y, bricks.x * brick), AXIS(BRICK, BRICK * brick_row),
                                 AXIS(bricks.z, bricks.y * bricks.x * brick)}};
    case BENCH_BOTTOM_UP:
        break;
    }
    return (region){.run_bytes = row, .first = {.index = slice - row}, .axes = {AXIS(n.y, -row)}};
}

static region expected(const bench_case *which)
{
    region dst = expected_axes(which);
    dst.payload = which->bytes;
    dst.bytes = region_padded(dst.payload);
    size_t stride = dst.run_bytes;
    for (region_axis *axis = dst.axes; axis < dst.axes + REGION_AXES; axis++) {
        axis->stride = stride;
        stride *= axis->count;
    }
    return dst;
}

void run_layout(bench_session *session, const bench_case *which, bench_result *out)
{
    contest c = contest_of(session, which);
    contest_enter(&c, SIDE_XFER, move_with_xfer, expected(which), region_plain(0, which->bytes));
    contest_enter_reference(&c, OWNER_XFER);
    contest_run(&c, out);
}
