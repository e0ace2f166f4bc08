/* Boxes of bytes in a buffer, and sets of them. Pure. */
#ifndef XF_BOX_H
#define XF_BOX_H

#include "core/util.h"

#define XF_BOX_AXES 3

/* Bytes within a row, rows within a slice, and slices; each from `low` to just before `high`. */
typedef struct {
    size_t low[XF_BOX_AXES], high[XF_BOX_AXES];
} xf_box;

/* How a buffer is cut into rows and slices. Its last row and slice may be short. */
typedef struct {
    size_t bytes;
    size_t pitch, rows; /* Of a row, and in a slice. */
    size_t row_bytes;   /* The rest of the pitch is padding, which goes with a whole row. */
} xf_grid;

static inline size_t xf_grid_offset(const xf_grid *grid, size_t x, size_t y, size_t z)
{
    return x + (y + z * grid->rows) * grid->pitch;
}

static inline size_t xf_box_extent(const xf_box *box, size_t axis)
{
    return box->high[axis] - box->low[axis];
}

static inline size_t xf_box_bytes(const xf_box *box)
{
    return xf_box_extent(box, 0) * xf_box_extent(box, 1) * xf_box_extent(box, 2);
}

static inline bool xf_boxes_meet(const xf_box *a, const xf_box *b)
{
    for (size_t axis = 0; axis < XF_BOX_AXES; axis++)
        if (a->low[axis] >= b->high[axis] || b->low[axis] >= a->high[axis])
            return false;
    return true;
}

static inline bool xf_box_holds(const xf_box *outer, const xf_box *inner)
{
    for (size_t axis = 0; axis < XF_BOX_AXES; axis++)
        if (inner->low[axis] < outer->low[axis] || outer->high[axis] < inner->high[axis])
            return false;
    return true;
}

static inline xf_box xf_box_hull(const xf_box *a, const xf_box *b)
{
    xf_box hull;
    for (size_t axis = 0; axis < XF_BOX_AXES; axis++) {
        hull.low[axis] = xf_min(a->low[axis], b->low[axis]);
        hull.high[axis] = xf_max(a->high[axis], b->high[axis]);
    }
    return hull;
}

/* For boxes that meet. */
xf_box xf_box_common(const xf_box *a, const xf_box *b);

/* Boxes that are not empty and share no byte. Zeroed, it is empty. Whatever
 * returns false has run out of memory and has changed nothing. */
typedef struct {
    size_t count, capacity;
    xf_box *heap;
    xf_box first; /* Most sets never hold more, and so never allocate. */
} xf_box_set;

static inline const xf_box *xf_set_boxes(const xf_box_set *set)
{
    return set->heap ? set->heap : &set->first;
}

void xf_set_finish(xf_box_set *set);

bool xf_set_meets(const xf_box_set *set, const xf_box *box);
size_t xf_set_bytes_in(const xf_box_set *set, const xf_box *box);

/* For a box that meets none of the set's. */
bool xf_set_append(xf_box_set *set, const xf_box *box);
/* Joins it with the neighbours that it makes a box with. */
bool xf_set_add(xf_box_set *set, const xf_box *box);
bool xf_set_remove(xf_box_set *set, const xf_box *box);

/* Replaces boxes with their hulls, the least wasteful first, until there are `target` or none can
 * be merged. A hull is taken only if `allowed` says so. */
void xf_set_merge(xf_box_set *set, size_t target,
                  bool (*allowed)(const xf_box *hull, const void *context), const void *context);

#endif
