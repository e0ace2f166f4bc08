/* Checking a view. Pure. */
#ifndef XF_VIEW_H
#define XF_VIEW_H

#include "core/error.h"

#include <xfer/view.h>

typedef struct {
    size_t bytes; /* That the view names. */
    size_t below; /* From its lowest byte up to its origin. */
    size_t span;  /* From its lowest byte to just past its highest. */
} xf_reach;

/* Refuses a bad view with its cause. In a good one, no offset overflows a ptrdiff_t. */
xfer_status xf_view_check(const xfer_view *view, xf_reach *out);

/* "x", "y", "z", then numbers. */
const char *xf_axis_name(size_t axis);

/* Axes that a view lacks have extent 1. */
static inline size_t xf_view_extent(const xfer_view *view, size_t axis)
{
    return axis < view->axes ? view->extent[axis] : 1;
}

static inline bool xf_view_is_plain_bytes(const xfer_view *view)
{
    return view->elem_size == 1 && view->axes == 1 && view->stride[0] == 1;
}

/* The bytes of the element and of the leading axes that are packed, for a good view. */
size_t xf_view_run(const xfer_view *view);

static inline size_t xf_magnitude(ptrdiff_t stride)
{
    return stride < 0 ? -(size_t)stride : (size_t)stride;
}

#endif
