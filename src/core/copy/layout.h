/* A view, checked and reduced to its simplest form. Pure. */
#ifndef XF_LAYOUT_H
#define XF_LAYOUT_H

#include "core/error.h"

#include <xfer/view.h>

/* Runs of contiguous bytes, repeated along the axes that could not be merged into them. */
typedef struct {
    size_t bytes; /* In all. */
    size_t run;
    size_t axes; /* 0 for contiguous memory. */
    size_t extent[XFER_MAX_AXES];
    ptrdiff_t stride[XFER_MAX_AXES];
} xf_layout;

/* Refuses a bad view with its cause. */
xfer_status xf_layout_of(const xfer_view *view, xf_layout *out);

/* Refuses two good views that a copy cannot pair up. */
xfer_status xf_shapes_match(const xfer_view *dst, size_t dst_bytes, const xfer_view *src,
                            size_t src_bytes);

/* Why a view is bad. It then keeps the numbers in `extent`. */
typedef enum {
    XF_VIEW_GOOD,
    XF_VIEW_NO_BUFFER,
    XF_VIEW_CROP_RANGE,
    XF_VIEW_CROP_FLAT
} xf_view_fault;

/* Axes that a view lacks have extent 1. */
static inline size_t xf_view_extent(const xfer_view *view, size_t axis)
{
    return axis < view->axes ? view->extent[axis] : 1;
}

#endif
