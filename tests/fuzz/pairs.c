/* Two views of few bytes and any strides. The overlap checks and the normalised layout must agree
 * with lists of every byte's address. */
#include "input.h"

#include "core/view/layout.h"
#include "core/view/overlap.h"

#include <string.h>

enum { MOST_BYTES = 256 };
#define BASE ((uintptr_t)1 << 63)

typedef struct {
    uintptr_t key, other;
} entry;

static int by_key(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->other > b->other) - (a->other < b->other);
}

/* Of byte number `index`, with x fastest. */
static uintptr_t byte_at(const xfer_view *view, size_t index)
{
    size_t inner = view->elem_size;
    uintptr_t address = view->origin + index % inner;
    for (size_t axis = 0; axis < view->axes; inner *= view->extent[axis++])
        address += index / inner % view->extent[axis] * (size_t)view->stride[axis];
    return address;
}

/* Often packed or nearly so, since that is where axes merge and views interleave. */
static void take_strides(input *in, xfer_view *view)
{
    size_t reach = view->elem_size, turn = take_below(in, XFER_MAX_AXES);
    for (size_t i = 0; i < view->axes; i++) {
        size_t axis = (i + turn) % view->axes, how = take_below(in, 8);
        size_t stride = how < 4 ? reach : (how < 6 ? reach : 0) + take_number(in);
        view->stride[axis] = (ptrdiff_t)(how % 2 ? -stride : stride);
        reach = stride * view->extent[axis];
    }
    view->origin = BASE + take_number(in);
}

static xfer_view take_view(input *in)
{
    xfer_view view = {.elem_size = 1 + take_below(in, 8)};
    view.axes = (uint32_t)take_below(in, XFER_MAX_AXES + 1);
    for (size_t axis = 0, room = MOST_BYTES / view.elem_size; axis < view.axes; axis++) {
        view.extent[axis] = 1 + take_below(in, room < 12 ? room : 12);
        room /= view.extent[axis];
    }
    take_strides(in, &view);
    return view;
}

static xfer_view take_crop_and_steps(input *in, xfer_view view)
{
    for (unsigned axis = 0; axis < view.axes && !view.fault; axis++) {
        size_t first = take_below(in, view.extent[axis]);
        size_t count = view.extent[axis] - first;
        view = xfer_view_slice(view, axis, first, count - take_below(in, count));
        view = xfer_view_step(view, axis, 1 + take_below(in, 4));
    }
    return view;
}

static bool is_usable(const xfer_view *view, xf_reach *reach)
{
    return xf_view_check(view, reach) == XFER_OK && view->origin > reach->below &&
           reach->span <= UINTPTR_MAX - (view->origin - reach->below);
}

/* Only a refusal that says "may" is allowed to be wrong. */
static void check_answer(xfer_status status, bool overlaps, bool must_know)
{
    bool unsure = status != XFER_OK && strstr(xfer_last_error(), "may overlap");
    require(unsure ? !must_know : (status != XFER_OK) == overlaps);
}

static void check_overlap(const xfer_view view[2], const xf_reach reach[2], bool one_layout)
{
    entry bytes[2 * MOST_BYTES];
    size_t count = 0;
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < reach[side].bytes; i++)
            bytes[count++] = (entry){byte_at(&view[side], i), side};
    qsort(bytes, count, sizeof *bytes, by_key);
    bool meet[3] = {false}; /* The first with itself, the two, the second with itself. */
    for (size_t i = 1; i < count; i++)
        if (bytes[i].key == bytes[i - 1].key)
            meet[bytes[i].other + bytes[i - 1].other] = true;

    check_answer(xf_check_distinct(&view[0]), meet[0], false);
    check_answer(xf_check_distinct(&view[1]), meet[2], false);
    check_answer(xf_check_disjoint(&view[0], view[0].origin - reach[0].below, &view[1],
                                   view[1].origin - reach[1].below),
                 meet[1], one_layout);
}

static size_t list_moves(const xf_layout *layout, const xfer_view view[2], entry *moves)
{
    for (size_t i = 0; i < layout->bytes; i++) {
        ptrdiff_t at[2];
        xf_layout_locate(layout, i / layout->run, at, NULL);
        moves[i] = (entry){view[XF_DST].origin + (size_t)at[XF_DST] + i % layout->run,
                           view[XF_SRC].origin + (size_t)at[XF_SRC] + i % layout->run};
    }
    return layout->bytes;
}

/* Whole, or in two halves, the layout must move each byte to where the views say. */
static void check_moves(input *in, const xf_layout *layout, const xfer_view view[2],
                        const entry *wanted)
{
    entry moves[MOST_BYTES];
    size_t axis = take_below(in, layout->axes + 1), count = 0;
    axis = axis < layout->axes ? axis : XF_RUN_AXIS;
    bool halves = take_below(in, 2) && xf_layout_extent(layout, axis) > 1;
    for (size_t half = 0; half <= halves; half++) {
        xf_layout part = halves ? xf_layout_half(layout, axis, half) : *layout;
        require(part.bytes <= layout->bytes - count);
        count += list_moves(&part, view, moves + count);
    }
    qsort(moves, count, sizeof *moves, by_key);
    require(count == layout->bytes && memcmp(moves, wanted, count * sizeof *moves) == 0);
}

static bool shapes_agree(const xfer_view view[2], const xf_reach reach[2])
{
    if (xf_view_is_plain_bytes(&view[0]) || xf_view_is_plain_bytes(&view[1]))
        return reach[0].bytes == reach[1].bytes;
    bool agree = view[0].elem_size == view[1].elem_size;
    for (size_t axis = 0; axis < XFER_MAX_AXES; axis++)
        agree &= xf_view_extent(&view[0], axis) == xf_view_extent(&view[1], axis);
    return agree;
}

static void check_layout(input *in, const xfer_view view[2], const xf_reach reach[2])
{
    xf_layout layout;
    xfer_status status = xf_layout_of(&view[0], reach[0].bytes, &view[1], reach[1].bytes, &layout);
    require((status == XFER_OK) == shapes_agree(view, reach));
    if (status != XFER_OK)
        return;
    entry wanted[MOST_BYTES];
    require(layout.bytes == reach[0].bytes);
    for (size_t i = 0; i < layout.bytes; i++)
        wanted[i] = (entry){byte_at(&view[XF_DST], i), byte_at(&view[XF_SRC], i)};
    qsort(wanted, layout.bytes, sizeof *wanted, by_key);

    for (xf_side leader = XF_DST; leader <= XF_SRC; leader++) {
        if (leader == XF_SRC)
            xf_layout_normalise(&layout, leader);
        check_moves(in, &layout, view, wanted);
        for (size_t axis = 0; axis < layout.axes; axis++)
            require(layout.extent[axis] > 1 && layout.stride[leader][axis] >= 0);
        ptrdiff_t low = 0;
        require(xf_layout_span(&layout, leader, &low) == reach[leader].span);
        require(low == -(ptrdiff_t)reach[leader].below);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { UNRELATED, SAME_SHAPE, PLAIN_BYTES, ONE_LAYOUT, RELATIONS };
    input in = {data, size};
    size_t relation = take_below(&in, RELATIONS), other = take_below(&in, 2);
    xfer_view view[2];
    xf_reach reach[2];
    view[0] = view[1] = take_view(&in);
    if (!is_usable(&view[0], &reach[0]))
        return 0;
    bool one_layout = relation == ONE_LAYOUT && xf_check_distinct(&view[0]) == XFER_OK;
    if (relation == UNRELATED)
        view[other] = take_view(&in);
    if (relation == SAME_SHAPE)
        take_strides(&in, &view[other]);
    if (relation == PLAIN_BYTES)
        view[other] = xfer_view_bytes((void *)(BASE + take_number(&in)), reach[0].bytes);
    for (size_t side = 0; side < 2; side++) {
        if (relation == ONE_LAYOUT)
            view[side] = take_crop_and_steps(&in, view[side]);
        if (!is_usable(&view[side], &reach[side]))
            return 0;
    }
    check_overlap(view, reach, one_layout);
    check_layout(&in, view, reach);
    return 0;
}
