#include "core/copy/launch.h"

#include "core/util.h"

/* Within every driver's limit on a grid; the kernels loop over the rest. */
#define MAX_GROUPS ((size_t)1 << 22)
/* xf_tiles cannot loop, and some drivers count a grid's threads in 32 bits. Only gigabytes of tiny
 * matrices make more tiles, and xf_rows takes those. */
#define MAX_TILES (UINT32_MAX / XF_GROUP_THREADS)

/* A run this long fills a memory transaction by itself. */
#define TILED_RUNS_BELOW 32
#define MAX_TILE_CELLS 4096

_Static_assert(XF_LAUNCH_AXES == XFER_MAX_AXES, "the kernels take any layout");

static void swap_axes(xf_launch *p, size_t a, size_t b)
{
    xf_launch before = *p;
    for (size_t to = a, from = b, round = 0; round < 2; to = b, from = a, round++) {
        p->extent[to] = before.extent[from];
        p->dst_stride[to] = before.dst_stride[from];
        p->src_stride[to] = before.src_stride[from];
    }
}

static size_t fastest_source_axis(const xf_layout *layout)
{
    size_t fastest = 0;
    for (size_t axis = 1; axis < layout->axes; axis++) {
        size_t stride = xf_magnitude(layout->stride[XF_SRC][axis]);
        if (stride && stride < xf_magnitude(layout->stride[XF_SRC][fastest]))
            fastest = axis;
    }
    return fastest;
}

/* Doubles the tile along each axis in turn, while the axis has more and the tile still fits. */
static size_t size_tile(xf_launch *p)
{
    size_t sides[] = {1, 1};
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t axis = 0; axis < 2; axis++) {
            size_t a = sides[0] << (axis == 0);
            size_t b = sides[1] << (axis == 1);
            if (sides[axis] < p->extent[axis] && a * b <= MAX_TILE_CELLS &&
                a * (b + 1) * p->run <= XF_TILE_BYTES) {
                sides[axis] *= 2;
                grew = true;
            }
        }
    }
    for (size_t axis = 0; axis < 2; axis++) {
        p->tile_log2[axis] = xf_log2(sides[axis]);
        p->last_tile[axis] = (p->extent[axis] - 1) / sides[axis];
    }
    p->count = (p->last_tile[0] + 1) * (p->last_tile[1] + 1);
    for (size_t axis = 2; axis < p->axes; axis++)
        p->count *= p->extent[axis];
    return sides[0] * sides[1];
}

/* A GPU merges the words of neighbouring threads, but pays for each one's address. The gain is
 * greatest for writes across the link, where a unit's ragged ends would travel alone. Reads of
 * single bytes across it gain nothing. */
size_t xf_words_of_run(const xf_caps *caps, xf_direction direction, size_t run, size_t word)
{
    static const size_t most[] = {[XF_UPLOAD] = 256, [XF_DOWNLOAD] = 768, [XF_ON_DEVICE] = 16};
    bool pays = (caps->info.features & XFER_FEATURE_GPU) && word < xf_min(run, XF_UNIT) &&
                run <= most[direction] * word && (word > 1 || direction != XF_UPLOAD);
    return pays ? run / word : 0;
}

static xf_kernel_call call_for_rows(const xf_layout *layout, xf_address dst, xf_address src)
{
    xf_kernel_call call = {XF_KERNEL_xf_rows, .dst = dst.window, .src = src.window};
    xf_launch *p = &call.arguments;
    *p = (xf_launch){.dst = dst.offset + (size_t)layout->start[XF_DST],
                     .src = src.offset + (size_t)layout->start[XF_SRC],
                     .run = layout->run,
                     .axes = layout->axes};
    uint64_t dst_bits = p->dst | XF_UNIT;
    uint64_t src_bits = p->src;
    for (size_t axis = 0; axis < layout->axes; axis++) {
        p->extent[axis] = layout->extent[axis];
        dst_bits |= (uint64_t)(p->dst_stride[axis] = layout->stride[XF_DST][axis]);
        src_bits |= (uint64_t)(p->src_stride[axis] = layout->stride[XF_SRC][axis]);
    }
    size_t most_lead = layout->run > XF_UNIT ? XF_UNIT - xf_bit(xf_lowest_bit(dst_bits)) : 0;
    p->word = xf_bit(xf_lowest_bit(dst_bits | src_bits));
    p->units = xf_div_up(layout->run + most_lead, XF_UNIT);
    p->count = p->units * xf_layout_runs(layout);
    call.groups = xf_min(xf_div_up(p->count, XF_GROUP_THREADS), MAX_GROUPS);
    return call;
}

xf_kernel_call xf_call_for_layout(const xf_caps *caps, xf_direction direction,
                                  const xf_layout *layout, xf_address dst, xf_address src)
{
    xf_kernel_call call = call_for_rows(layout, dst, src);
    xf_launch *p = &call.arguments;
    size_t word = xf_bit(xf_lowest_bit(p->word | layout->run));
    size_t words = xf_words_of_run(caps, direction, layout->run, word);
    size_t across = fastest_source_axis(layout);
    /* A tile's threads each write a whole run, whose words would cross the link one by one. */
    if (across && layout->run < TILED_RUNS_BELOW && !(words && direction == XF_DOWNLOAD)) {
        xf_launch tiled = *p;
        swap_axes(&tiled, 1, across);
        tiled.word = word;
        if (size_tile(&tiled) >= XF_GROUP_THREADS && tiled.count <= MAX_TILES) {
            call.kernel = XF_KERNEL_xf_tiles;
            call.arguments = tiled;
            call.groups = tiled.count;
            return call;
        }
    }

    if (words) {
        call.kernel = XF_KERNEL_xf_words;
        p->word = word;
        p->units = words;
        p->count = words * xf_layout_runs(layout);
        call.groups =
            xf_min(xf_div_up(p->count, (size_t)XF_GROUP_THREADS * XF_THREAD_WORDS), MAX_GROUPS);
    }
    return call;
}

bool xf_call_for_fill(const xf_layout *layout, xf_address dst, const char *pattern, size_t period,
                      xf_kernel_call *out)
{
    xf_layout same = *layout;
    size_t phases = XF_UNIT;
    same.start[XF_SRC] = same.start[XF_DST];
    for (size_t axis = 0; axis < same.axes; axis++)
        phases |= (size_t)(same.stride[XF_SRC][axis] = same.stride[XF_DST][axis]);
    if (xf_bit(xf_lowest_bit(phases)) % period)
        return false;
    *out = call_for_rows(&same, dst, dst);
    out->kernel = XF_KERNEL_xf_fill;
    for (size_t i = 0; i < XF_UNIT; i++)
        out->arguments.value[i / 8] |=
            (xf_u64)(unsigned char)pattern[(i - out->arguments.dst) % period] << i % 8 * 8;
    return true;
}

xf_kernel_call xf_call_for_pieces(xf_address table, size_t count, size_t teams, xf_address dst,
                                  xf_address src)
{
    size_t groups =
        xf_min(xf_div_up(count * teams, XF_GROUP_THREADS / XF_PIECE_THREADS), MAX_GROUPS);
    return (xf_kernel_call){XF_KERNEL_xf_pieces,
                            groups,
                            dst.window,
                            src.window,
                            table.window,
                            {.dst = dst.offset,
                             .src = src.offset,
                             .table = table.offset,
                             .count = count,
                             .units = teams}};
}
