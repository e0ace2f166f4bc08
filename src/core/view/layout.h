/* The two sides of a copy, reduced to their simplest common form. Pure. */
#ifndef XF_LAYOUT_H
#define XF_LAYOUT_H

#include "core/view/view.h"

typedef enum { XF_DST, XF_SRC } xf_side;

static inline xf_side xf_other_side(xf_side side)
{
    return side == XF_DST ? XF_SRC : XF_DST;
}

/* Runs of bytes that are contiguous on both sides, repeated along axes of more than one position.
 * Its "packed order" takes axis 0 fastest. */
typedef struct {
    size_t bytes; /* In all. */
    size_t run;
    size_t axes;        /* 0 for a linear copy. */
    ptrdiff_t start[2]; /* Of the first run, from each side's origin. */
    size_t extent[XFER_MAX_AXES];
    ptrdiff_t stride[2][XFER_MAX_AXES];
} xf_layout;

static inline xf_layout xf_layout_linear(size_t bytes)
{
    return (xf_layout){.bytes = bytes, .run = bytes};
}

static inline size_t xf_layout_runs(const xf_layout *layout)
{
    return layout->bytes / layout->run;
}

/* Pairs two good views of the given sizes, normalised for the destination, or refuses shapes that
 * disagree. */
xfer_status xf_layout_of(const xfer_view *dst, size_t dst_bytes, const xfer_view *src,
                         size_t src_bytes, xf_layout *out);

/* Reorders, flips and merges axes so that the packed order runs upwards through `leader`. */
void xf_layout_normalise(xf_layout *layout, xf_side leader);

/* Whether the side is one contiguous range in packed order. */
bool xf_layout_is_packed(const xf_layout *layout, xf_side side);

/* Replaces a side with a packed one that starts at its origin. */
void xf_layout_pack(xf_layout *layout, xf_side side);

/* The same as a new layout, normalised for the destination. */
xf_layout xf_layout_packed(const xf_layout *layout, xf_side side);

/* `count` positions of an axis from `first`. Axis XF_RUN_AXIS is the bytes of the run. */
#define XF_RUN_AXIS XFER_MAX_AXES
xf_layout xf_layout_part(const xf_layout *whole, size_t axis, size_t first, size_t count);

static inline size_t xf_layout_extent(const xf_layout *layout, size_t axis)
{
    return axis == XF_RUN_AXIS ? layout->run : layout->extent[axis];
}

static inline size_t xf_layout_outer_axis(const xf_layout *layout)
{
    return layout->axes ? layout->axes - 1 : XF_RUN_AXIS;
}

/* The lower or the upper half along an axis of more than one position. */
xf_layout xf_layout_half(const xf_layout *whole, size_t axis, bool upper);

/* Where each side's run number `index` starts. With `digits`, also its position on each axis. */
void xf_layout_locate(const xf_layout *layout, size_t index, ptrdiff_t at[2], size_t *digits);

/* The bytes from a side's lowest to its highest; *low is the offset of the lowest. */
size_t xf_layout_span(const xf_layout *layout, xf_side side, ptrdiff_t *low);

#endif
