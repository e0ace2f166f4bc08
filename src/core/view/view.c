/* Making and reshaping views. A mistake becomes a view that holds a fault and its numbers. */
#include "core/view/view.h"

#include "core/memory/buffer.h"

typedef enum {
    GOOD,
    UNMADE,
    NO_BUFFER,
    NO_ELEMENT,
    FLAT,
    TOO_BIG,
    ROW_PITCH,
    SLICE_PITCH,
    NOT_CONTIGUOUS,
    NO_ROOM,
    CROP_RANGE,
    NO_AXIS,
    TOO_MANY_AXES,
    NO_STEP,
    ORDER_COUNT,
    ORDER_REPEAT,
    TILE,
    CHANNELS
} fault;

#define BAD(why, ...) ((xfer_view){.fault = (why), .extent = {__VA_ARGS__}})

const char *xf_axis_name(size_t axis)
{
    static const char *const names[XFER_MAX_AXES] = {"x", "y", "z", "3", "4", "5"};
    return names[axis % XFER_MAX_AXES];
}

static void explain(const xfer_view *view)
{
    const size_t *n = view->extent;
    switch (view->fault) {
    case NO_BUFFER:
        xf_error_set("the view is of a NULL buffer");
        break;
    case NO_ELEMENT:
        xf_error_set("the element size is 0");
        break;
    case FLAT:
        xf_error_set("extent {%zu, %zu, 0} has z zero: did you mean {%zu, %zu, 1}?", n[0], n[1],
                     n[0], n[1]);
        break;
    case TOO_BIG:
        xf_error_set("the view's size overflows at axis %s, of extent %zu", xf_axis_name(n[0]),
                     n[1]);
        break;
    case ROW_PITCH:
        xf_error_set("on axis y, a row pitch of %zu is below the row's %zu bytes", n[0], n[1]);
        break;
    case SLICE_PITCH:
        xf_error_set("on axis z, a slice pitch of %zu is below the slice's %zu bytes", n[0], n[1]);
        break;
    case NOT_CONTIGUOUS:
        xf_error_set("only a contiguous view can be given a new shape");
        break;
    case NO_ROOM:
        xf_error_set("a shape that spans %zu bytes does not fit in %zu", n[0], n[1]);
        break;
    case CROP_RANGE:
        xf_error_set("crop out of range on axis %s: origin %zu and extent %zu, in a view of %zu",
                     xf_axis_name(n[0]), n[1], n[2], n[3]);
        break;
    case NO_AXIS:
        xf_error_set("there is no axis %zu in a view of %zu axes", n[0], n[1]);
        break;
    case TOO_MANY_AXES:
        xf_error_set("a view has at most %d axes", XFER_MAX_AXES);
        break;
    case NO_STEP:
        xf_error_set("the step on axis %s is 0", xf_axis_name(n[0]));
        break;
    case ORDER_COUNT:
        xf_error_set("the order names %zu axes (0 if it is NULL), but the view has %zu", n[0],
                     n[1]);
        break;
    case ORDER_REPEAT:
        xf_error_set("the order names axis %zu twice", n[0]);
        break;
    case TILE:
        xf_error_set("a tile of %zu does not divide axis %s, of extent %zu", n[1],
                     xf_axis_name(n[0]), n[2]);
        break;
    case CHANNELS:
        xf_error_set("%zu channels do not divide an element of %zu bytes", n[0], n[1]);
        break;
    default:
        xf_error_set("the view was not made by an xfer_view function");
    }
}

static bool is_good(const xfer_view *view)
{
    return !view->fault && view->elem_size && view->axes <= XFER_MAX_AXES;
}

/* Gives the axis at which the size or the span overflows, or XFER_MAX_AXES. */
static size_t measure(const xfer_view *view, xf_reach *out)
{
    *out = (xf_reach){0};
    for (size_t axis = 0; axis < view->axes; axis++)
        if (!view->extent[axis])
            return XFER_MAX_AXES;
    out->bytes = out->span = view->elem_size;
    for (size_t axis = 0; axis < view->axes; axis++) {
        size_t reach = 0;
        if (__builtin_mul_overflow(out->bytes, view->extent[axis], &out->bytes) ||
            __builtin_mul_overflow(xf_magnitude(view->stride[axis]), view->extent[axis] - 1,
                                   &reach) ||
            __builtin_add_overflow(out->span, reach, &out->span) ||
            (out->bytes | out->span) > PTRDIFF_MAX)
            return axis;
        out->below += view->stride[axis] < 0 ? reach : 0;
    }
    return out->span > PTRDIFF_MAX ? 0 : XFER_MAX_AXES;
}

/* The view if it is good, else one that says why not. */
static xfer_view checked(const xfer_view *view, xf_reach *reach)
{
    *reach = (xf_reach){0};
    if (!is_good(view))
        return view->fault ? *view : BAD(UNMADE, 0);
    size_t axis = measure(view, reach);
    return axis == XFER_MAX_AXES ? *view : BAD(TOO_BIG, axis, view->extent[axis]);
}

xfer_status xf_view_check(const xfer_view *view, xf_reach *out)
{
    if (is_good(view) && measure(view, out) == XFER_MAX_AXES)
        return XFER_OK;
    xfer_view bad = checked(view, out);
    explain(&bad);
    return XFER_ERROR_INVALID;
}

size_t xf_view_run(const xfer_view *view)
{
    size_t run = view->elem_size;
    for (size_t axis = 0; axis < view->axes; axis++) {
        if (view->extent[axis] != 1 && view->stride[axis] != (ptrdiff_t)run)
            break;
        run *= view->extent[axis];
    }
    return run;
}

xfer_view xfer_view_bytes(const void *ptr, size_t bytes)
{
    return (xfer_view){
        .origin = (uintptr_t)ptr, .elem_size = 1, .axes = 1, .extent = {bytes}, .stride = {1}};
}

static xfer_view pitched(const void *ptr, size_t elem_size, uint32_t axes, xfer_dim3 extent,
                         ptrdiff_t row_pitch, ptrdiff_t slice_pitch)
{
    ptrdiff_t row = 0;
    ptrdiff_t packed_slice = 0;
    if (!elem_size)
        return BAD(NO_ELEMENT, 0);
    if (extent.x && extent.y && !extent.z)
        return BAD(FLAT, extent.x, extent.y);
    if (elem_size > PTRDIFF_MAX || __builtin_mul_overflow(elem_size, extent.x, &row))
        return BAD(TOO_BIG, 0, extent.x);
    row_pitch = row_pitch ? row_pitch : row;
    if (xf_magnitude(row_pitch) < (size_t)row)
        return BAD(ROW_PITCH, xf_magnitude(row_pitch), (size_t)row);
    if (__builtin_mul_overflow(row_pitch, extent.y, &packed_slice))
        return BAD(TOO_BIG, 1, extent.y);
    /* The last row needs no padding. */
    size_t slice =
        extent.y ? xf_magnitude(packed_slice) - xf_magnitude(row_pitch) + (size_t)row : 0;
    if (slice_pitch && xf_magnitude(slice_pitch) < slice)
        return BAD(SLICE_PITCH, xf_magnitude(slice_pitch), slice);
    return (xfer_view){
        .origin = (uintptr_t)ptr,
        .elem_size = elem_size,
        .axes = axes,
        .extent = {extent.x, extent.y, extent.z},
        .stride = {(ptrdiff_t)elem_size, row_pitch, slice_pitch ? slice_pitch : packed_slice}};
}

xfer_view xfer_view_2d(const void *ptr, size_t elem_size, xfer_dim2 extent, ptrdiff_t row_pitch)
{
    return pitched(ptr, elem_size, 2, (xfer_dim3){extent.x, extent.y, 1}, row_pitch, 0);
}

xfer_view xfer_view_3d(const void *ptr, size_t elem_size, xfer_dim3 extent, ptrdiff_t row_pitch,
                       ptrdiff_t slice_pitch)
{
    return pitched(ptr, elem_size, 3, extent, row_pitch, slice_pitch);
}

xfer_view xfer_view_of(xfer_buffer *buffer)
{
    if (!buffer)
        return BAD(NO_BUFFER, 0);
    const xf_shape *shape = &buffer->shape;
    xfer_view view = shape->axes > 1 ? pitched(NULL, shape->elem_size, shape->axes, shape->extent,
                                               (ptrdiff_t)shape->row_pitch, 0)
                                     : xfer_view_bytes(NULL, buffer->bytes);
    view.buffer = buffer;
    return view;
}

/* A view of NULL stays one, so that it is still refused. */
static void move_origin(xfer_view *view, size_t count, ptrdiff_t stride)
{
    if (view->buffer || view->origin)
        view->origin += count * (size_t)stride;
}

static xfer_view lay_over(xfer_view bytes, xfer_view shape)
{
    xf_reach room;
    xf_reach needed;
    bytes = checked(&bytes, &room);
    shape = checked(&shape, &needed);
    if (bytes.fault || shape.fault)
        return bytes.fault ? bytes : shape;
    if (room.bytes && xf_view_run(&bytes) != room.bytes)
        return BAD(NOT_CONTIGUOUS, 0);
    if (needed.span > room.bytes)
        return BAD(NO_ROOM, needed.span, room.bytes);
    shape.buffer = bytes.buffer;
    shape.origin = bytes.origin;
    move_origin(&shape, needed.below, 1);
    return shape;
}

xfer_view xfer_view_as_2d(xfer_view bytes, size_t elem_size, xfer_dim2 extent, ptrdiff_t row_pitch)
{
    return lay_over(bytes, xfer_view_2d(NULL, elem_size, extent, row_pitch));
}

xfer_view xfer_view_as_3d(xfer_view bytes, size_t elem_size, xfer_dim3 extent, ptrdiff_t row_pitch,
                          ptrdiff_t slice_pitch)
{
    return lay_over(bytes, xfer_view_3d(NULL, elem_size, extent, row_pitch, slice_pitch));
}

/* For any axis of a good view, or beyond. Turns it bad if the range is. */
static void narrow(xfer_view *view, size_t axis, size_t first, size_t count)
{
    size_t whole = xf_view_extent(view, axis);
    if (first > whole || count > whole - first) {
        *view = BAD(CROP_RANGE, axis, first, count, whole);
    } else if (axis < view->axes) {
        view->extent[axis] = count;
        move_origin(view, first, view->stride[axis]);
    } else if (!count) {
        view->extent[0] = 0;
        view->axes += !view->axes;
    }
}

xfer_view xfer_view_crop(xfer_view view, xfer_dim3 origin, xfer_dim3 extent)
{
    if (is_good(&view) && extent.x && extent.y && !extent.z)
        return BAD(FLAT, extent.x, extent.y);
    const size_t first[] = {origin.x, origin.y, origin.z};
    const size_t count[] = {extent.x, extent.y, extent.z};
    for (size_t axis = 0; axis < XF_COUNT(first) && is_good(&view); axis++)
        narrow(&view, axis, first[axis], count[axis]);
    return view;
}

xfer_view xfer_view_crop_2d(xfer_view view, xfer_dim2 origin, xfer_dim2 extent)
{
    if (is_good(&view))
        narrow(&view, 0, origin.x, extent.x);
    if (is_good(&view))
        narrow(&view, 1, origin.y, extent.y);
    return view;
}

/* Whether the view is good and has the axis; if not, it now says why. */
static bool has_axis(xfer_view *view, size_t axis)
{
    xf_reach reach;
    *view = checked(view, &reach);
    if (!view->fault && axis >= view->axes)
        *view = BAD(NO_AXIS, axis, view->axes);
    return !view->fault;
}

/* It can wrap only for an axis of one position, whose stride is never used. */
static ptrdiff_t scaled(ptrdiff_t stride, size_t factor)
{
    return (ptrdiff_t)((size_t)stride * factor);
}

xfer_view xfer_view_slice(xfer_view view, unsigned axis, size_t first, size_t count)
{
    if (has_axis(&view, axis))
        narrow(&view, axis, first, count);
    return view;
}

xfer_view xfer_view_step(xfer_view view, unsigned axis, size_t step)
{
    if (!has_axis(&view, axis))
        return view;
    if (!step)
        return BAD(NO_STEP, axis);
    view.extent[axis] = xf_div_up(view.extent[axis], step);
    view.stride[axis] = scaled(view.stride[axis], step);
    return view;
}

xfer_view xfer_view_flip(xfer_view view, unsigned axis)
{
    if (has_axis(&view, axis) && view.extent[axis] > 1) {
        move_origin(&view, view.extent[axis] - 1, view.stride[axis]);
        view.stride[axis] = scaled(view.stride[axis], SIZE_MAX);
    }
    return view;
}

xfer_view xfer_view_permute(xfer_view view, const unsigned *order, size_t count)
{
    if (is_good(&view) && (!order || count != view.axes))
        return BAD(ORDER_COUNT, order ? count : 0, view.axes);
    xfer_view result = view;
    uint64_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_good(&view) || !has_axis(&view, order[i]))
            return view;
        if (seen & xf_bit(order[i]))
            return BAD(ORDER_REPEAT, order[i]);
        seen |= xf_bit(order[i]);
        result.extent[i] = view.extent[order[i]];
        result.stride[i] = view.stride[order[i]];
    }
    return result;
}

static xfer_view with_axis(xfer_view view, size_t at, size_t extent, ptrdiff_t stride)
{
    if (view.axes == XFER_MAX_AXES)
        return BAD(TOO_MANY_AXES, 0);
    for (size_t axis = view.axes++; axis > at; axis--) {
        view.extent[axis] = view.extent[axis - 1];
        view.stride[axis] = view.stride[axis - 1];
    }
    view.extent[at] = extent;
    view.stride[at] = stride;
    return view;
}

xfer_view xfer_view_split(xfer_view view, unsigned axis, size_t tile)
{
    if (!has_axis(&view, axis))
        return view;
    size_t whole = view.extent[axis];
    if (!tile || whole % tile)
        return BAD(TILE, axis, tile, whole);
    view.extent[axis] = tile;
    return with_axis(view, axis + 1, whole / tile, scaled(view.stride[axis], tile));
}

xfer_view xfer_view_channels(xfer_view view, size_t count)
{
    if (!is_good(&view))
        return view;
    if (!count || view.elem_size % count)
        return BAD(CHANNELS, count, view.elem_size);
    view.elem_size /= count;
    return with_axis(view, 0, count, (ptrdiff_t)view.elem_size);
}
