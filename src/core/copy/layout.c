#include "core/copy/layout.h"

static xfer_status explain(const xfer_view *view)
{
    const size_t *n = view->extent;
    switch (view->fault) {
    case XF_VIEW_NO_BUFFER:
        return XF_FAIL(XFER_ERROR_INVALID, "the view is of a NULL buffer");
    case XF_VIEW_CROP_RANGE:
        return XF_FAIL(XFER_ERROR_INVALID,
                       "crop out of range on axis %c: origin %zu and extent %zu, in a view of %zu",
                       "xyz"[n[0] % 3], n[1], n[2], n[3]);
    case XF_VIEW_CROP_FLAT:
        return XF_FAIL(XFER_ERROR_INVALID,
                       "crop extent {%zu, %zu, 0} has z zero: did you mean {%zu, %zu, 1}?", n[0],
                       n[1], n[0], n[1]);
    default:
        return XF_FAIL(XFER_ERROR_INVALID, "the view was not made by an xfer_view function");
    }
}

static void add_axis(xf_layout *layout, size_t extent, ptrdiff_t stride)
{
    size_t last = layout->axes - 1;
    ptrdiff_t reach = 0;
    if (!layout->axes && stride == (ptrdiff_t)layout->run) {
        layout->run *= extent;
    } else if (layout->axes &&
               !__builtin_mul_overflow(layout->stride[last], layout->extent[last], &reach) &&
               stride == reach) {
        layout->extent[last] *= extent;
    } else {
        layout->extent[layout->axes] = extent;
        layout->stride[layout->axes++] = stride;
    }
}

xfer_status xf_layout_of(const xfer_view *view, xf_layout *out)
{
    if (view->fault || !view->elem_size || view->axes > XFER_MAX_AXES)
        return explain(view);
    out->bytes = out->run = view->elem_size;
    out->axes = 0;
    for (size_t axis = 0; axis < view->axes; axis++) {
        if (!view->extent[axis]) {
            out->bytes = out->run = 0;
            return XFER_OK;
        }
    }
    for (size_t axis = 0; axis < view->axes; axis++) {
        size_t extent = view->extent[axis];
        if (__builtin_mul_overflow(out->bytes, extent, &out->bytes) || out->bytes > PTRDIFF_MAX)
            return XF_FAIL(XFER_ERROR_INVALID,
                           "the view's size overflows at axis %zu, of extent %zu", axis, extent);
        if (extent > 1)
            add_axis(out, extent, view->stride[axis]);
    }
    return XFER_OK;
}

static bool is_plain_bytes(const xfer_view *view)
{
    return view->elem_size == 1 && view->axes == 1 && view->stride[0] == 1;
}

xfer_status xf_shapes_match(const xfer_view *dst, size_t dst_bytes, const xfer_view *src,
                            size_t src_bytes)
{
    if (dst_bytes != src_bytes)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "size mismatch: the destination has %zu bytes, the source %zu", dst_bytes,
                       src_bytes);
    if (!dst_bytes || is_plain_bytes(dst) || is_plain_bytes(src))
        return XFER_OK;
    for (size_t axis = 0; axis < XFER_MAX_AXES; axis++)
        if (xf_view_extent(dst, axis) != xf_view_extent(src, axis))
            return XF_FAIL(
                XFER_ERROR_INVALID,
                "shape mismatch on axis %zu: the destination has %zu elements, the source %zu",
                axis, xf_view_extent(dst, axis), xf_view_extent(src, axis));
    return XFER_OK;
}
