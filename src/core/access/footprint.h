/* From a view to the boxes that cover it, and back. Pure. The views are good, not empty, and within
 * the grid's buffer. */
#ifndef XF_FOOTPRINT_H
#define XF_FOOTPRINT_H

#include "core/access/box.h"

#include <xfer/view.h>

/* A range of bytes has a part of a row and of a slice at each end, and whole slices between. */
#define XF_FOOTPRINT_BOXES 5

typedef struct {
    size_t count;
    xf_box boxes[XF_FOOTPRINT_BOXES];
    xf_box hull;
    size_t bytes; /* In the boxes. */
    bool exact;   /* They hold only the view's bytes and padding, if it names no byte twice. */
    bool names_padding; /* Or it may, if it is not exact. */
} xf_footprint;

/* One row. */
static inline xf_grid xf_grid_linear(size_t bytes)
{
    return (xf_grid){bytes, bytes, 1, bytes};
}

/* The grid that a view's own strides suggest for a buffer that has no shape. */
xf_grid xf_grid_for(const xfer_view *view, size_t bytes);

void xf_footprint_of(const xf_grid *grid, const xfer_view *view, xf_footprint *out);

bool xf_footprint_meets(const xf_footprint *footprint, const xf_box *box);
bool xf_footprints_meet(const xf_footprint *a, const xf_footprint *b);

xfer_view xf_view_of_box(const xf_grid *grid, const xf_box *box, xfer_buffer *buffer);

/* The footprint in one grid of a box in another. */
void xf_box_regrid(const xf_grid *from, const xf_box *box, const xf_grid *to, xf_footprint *out);

#endif
