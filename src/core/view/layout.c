#include "core/view/layout.h"

#include "core/util.h"

static xfer_status check_shapes(const xfer_view *dst, const xfer_view *src)
{
    if (dst->elem_size != src->elem_size)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "element size mismatch: the destination's has %zu bytes, the source's %zu",
                       dst->elem_size, src->elem_size);
    for (size_t axis = 0; axis < XFER_MAX_AXES; axis++)
        if (xf_view_extent(dst, axis) != xf_view_extent(src, axis))
            return XF_FAIL(
                XFER_ERROR_INVALID,
                "extent mismatch on axis %s: the destination has %zu elements, the source %zu",
                xf_axis_name(axis), xf_view_extent(dst, axis), xf_view_extent(src, axis));
    return XFER_OK;
}

xfer_status xf_layout_of(const xfer_view *dst, size_t dst_bytes, const xfer_view *src,
                         size_t src_bytes, xf_layout *out)
{
    const bool plain[] = {xf_view_is_plain_bytes(dst), xf_view_is_plain_bytes(src)};
    if (!plain[XF_DST] && !plain[XF_SRC] && (dst_bytes || src_bytes))
        XF_TRY(check_shapes(dst, src));
    if (dst_bytes != src_bytes)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "size mismatch: the destination has %zu bytes, the source %zu", dst_bytes,
                       src_bytes);
    out->bytes = out->run = dst_bytes;
    out->axes = 0;
    out->start[XF_DST] = out->start[XF_SRC] = 0;
    if (!dst_bytes || (plain[XF_DST] && plain[XF_SRC]))
        return XFER_OK;

    const xfer_view *shape = plain[XF_DST] ? src : dst;
    out->run = shape->elem_size;
    for (size_t axis = 0; axis < shape->axes; axis++) {
        if (shape->extent[axis] > 1) {
            out->extent[out->axes] = shape->extent[axis];
            out->stride[XF_DST][out->axes] = dst->stride[axis];
            out->stride[XF_SRC][out->axes++] = src->stride[axis];
        }
    }
    for (xf_side side = XF_DST; side <= XF_SRC; side++)
        if (plain[side])
            xf_layout_pack(out, side);
    xf_layout_normalise(out, XF_DST);
    return XFER_OK;
}

typedef struct {
    size_t extent;
    ptrdiff_t stride[2];
} step;

/* A stride of zero, which only a source can have, sorts last. */
static bool goes_before(const step *a, const step *b, xf_side leader)
{
    xf_side side = a->stride[leader] != b->stride[leader] ? leader : xf_other_side(leader);
    return xf_magnitude(a->stride[side]) - 1 < xf_magnitude(b->stride[side]) - 1;
}

static void append(xf_layout *layout, const step *next)
{
    bool merges = true;
    size_t last = layout->axes - 1;
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        size_t reach =
            layout->axes ? (size_t)layout->stride[side][last] * layout->extent[last] : layout->run;
        merges &= (size_t)next->stride[side] == reach;
    }
    if (merges) {
        *(layout->axes ? &layout->extent[last] : &layout->run) *= next->extent;
        return;
    }
    layout->extent[layout->axes] = next->extent;
    layout->stride[XF_DST][layout->axes] = next->stride[XF_DST];
    layout->stride[XF_SRC][layout->axes++] = next->stride[XF_SRC];
}

void xf_layout_normalise(xf_layout *layout, xf_side leader)
{
    step steps[XFER_MAX_AXES];
    size_t count = layout->axes;
    for (size_t axis = 0; axis < count; axis++) {
        step next = {layout->extent[axis],
                     {layout->stride[XF_DST][axis], layout->stride[XF_SRC][axis]}};
        bool flip = next.stride[leader] < 0;
        for (xf_side side = XF_DST; side <= XF_SRC && flip; side++) {
            layout->start[side] += next.stride[side] * (ptrdiff_t)(next.extent - 1);
            next.stride[side] = -next.stride[side];
        }
        size_t at = axis;
        for (; at && goes_before(&next, &steps[at - 1], leader); at--)
            steps[at] = steps[at - 1];
        steps[at] = next;
    }
    layout->axes = 0;
    for (size_t axis = 0; axis < count; axis++)
        append(layout, &steps[axis]);
}

bool xf_layout_is_packed(const xf_layout *layout, xf_side side)
{
    size_t reach = layout->run;
    for (size_t axis = 0; axis < layout->axes; reach *= layout->extent[axis++])
        if (layout->stride[side][axis] != (ptrdiff_t)reach)
            return false;
    return true;
}

void xf_layout_pack(xf_layout *layout, xf_side side)
{
    size_t reach = layout->run;
    layout->start[side] = 0;
    for (size_t axis = 0; axis < layout->axes; reach *= layout->extent[axis++])
        layout->stride[side][axis] = (ptrdiff_t)reach;
}

xf_layout xf_layout_packed(const xf_layout *layout, xf_side side)
{
    xf_layout packed = *layout;
    xf_layout_pack(&packed, side);
    xf_layout_normalise(&packed, XF_DST);
    return packed;
}

xf_layout xf_layout_part(const xf_layout *whole, size_t axis, size_t first, size_t count)
{
    xf_layout part = *whole;
    part.bytes = whole->bytes / xf_layout_extent(whole, axis) * count;
    for (xf_side side = XF_DST; side <= XF_SRC; side++)
        part.start[side] +=
            (ptrdiff_t)first * (axis == XF_RUN_AXIS ? 1 : whole->stride[side][axis]);
    if (axis == XF_RUN_AXIS) {
        part.run = count;
    } else if (count > 1) {
        part.extent[axis] = count;
    } else {
        for (part.axes--; axis < part.axes; axis++) {
            part.extent[axis] = whole->extent[axis + 1];
            part.stride[XF_DST][axis] = whole->stride[XF_DST][axis + 1];
            part.stride[XF_SRC][axis] = whole->stride[XF_SRC][axis + 1];
        }
    }
    return part;
}

xf_layout xf_layout_half(const xf_layout *whole, size_t axis, bool upper)
{
    size_t extent = xf_layout_extent(whole, axis);
    return upper ? xf_layout_part(whole, axis, extent / 2, extent - extent / 2)
                 : xf_layout_part(whole, axis, 0, extent / 2);
}

void xf_layout_locate(const xf_layout *layout, size_t index, ptrdiff_t at[2], size_t *digits)
{
    at[XF_DST] = layout->start[XF_DST];
    at[XF_SRC] = layout->start[XF_SRC];
    for (size_t axis = 0; axis < layout->axes; axis++) {
        size_t digit = axis + 1 < layout->axes ? index % layout->extent[axis] : index;
        index = axis + 1 < layout->axes ? index / layout->extent[axis] : 0;
        at[XF_DST] += (ptrdiff_t)digit * layout->stride[XF_DST][axis];
        at[XF_SRC] += (ptrdiff_t)digit * layout->stride[XF_SRC][axis];
        if (digits)
            digits[axis] = digit;
    }
}

size_t xf_layout_span(const xf_layout *layout, xf_side side, ptrdiff_t *low)
{
    size_t span = layout->run;
    *low = layout->start[side];
    for (size_t axis = 0; axis < layout->axes; axis++) {
        ptrdiff_t reach = layout->stride[side][axis] * (ptrdiff_t)(layout->extent[axis] - 1);
        span += xf_magnitude(reach);
        *low += reach < 0 ? reach : 0;
    }
    return span;
}
