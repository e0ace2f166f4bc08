#include "core/copy/layout.h"
#include "core/memory/buffer.h"

xfer_view xfer_view_bytes(const void *ptr, size_t bytes)
{
    return (xfer_view){
        .origin = (uintptr_t)ptr, .elem_size = 1, .axes = 1, .extent = {bytes}, .stride = {1}};
}

xfer_view xfer_view_of(xfer_buffer *buffer)
{
    if (!buffer)
        return (xfer_view){.fault = XF_VIEW_NO_BUFFER};
    xfer_view view = xfer_view_bytes(NULL, buffer->bytes);
    view.buffer = buffer;
    return view;
}

xfer_view xfer_view_crop(xfer_view view, xfer_dim3 origin, xfer_dim3 extent)
{
    if (view.fault)
        return view;
    if (extent.x && extent.y && !extent.z)
        return (xfer_view){.fault = XF_VIEW_CROP_FLAT, .extent = {extent.x, extent.y}};

    const size_t from[] = {origin.x, origin.y, origin.z};
    const size_t count[] = {extent.x, extent.y, extent.z};
    bool null = !view.buffer && !view.origin;
    for (size_t axis = 0; axis < XF_COUNT(from); axis++) {
        size_t whole = xf_view_extent(&view, axis);
        if (from[axis] > whole || count[axis] > whole - from[axis])
            return (xfer_view){.fault = XF_VIEW_CROP_RANGE,
                               .extent = {axis, from[axis], count[axis], whole}};
        if (axis < view.axes) {
            view.extent[axis] = count[axis];
            /* A crop of NULL stays NULL, so that it is still refused. */
            view.origin += null ? 0 : from[axis] * (size_t)view.stride[axis];
        } else if (!count[axis]) {
            view.extent[0] = 0;
        }
    }
    return view;
}
