#include "core/access/footprint.h"

#include "core/view/view.h"

/* Narrower gaps between a view's runs are cheaper to move than to leave out. */
#define MIN_GAP 64

/* The quotient and the rest, mostly without dividing. */
typedef struct {
    size_t units, rest;
} parts;

static parts split(size_t value, size_t unit)
{
    if (value <= unit)
        return value == unit ? (parts){1, 0} : (parts){0, value};
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a grid has no empty rows or slices. */
    return (parts){value / unit, value % unit};
}

/* A view that runs upwards from its lowest byte. */
typedef struct {
    size_t start, run, axes;
    size_t stride[XFER_MAX_AXES], steps[XFER_MAX_AXES];
} lattice;

static size_t reach_of(const lattice *l)
{
    size_t reach = l->run;
    for (size_t axis = 0; axis < l->axes; axis++)
        reach += l->stride[axis] * l->steps[axis];
    return reach;
}

static void lattice_of(const xfer_view *view, lattice *out)
{
    out->start = view->origin;
    out->run = view->elem_size;
    out->axes = 0;
    for (size_t axis = 0; axis < view->axes; axis++) {
        size_t stride = xf_magnitude(view->stride[axis]);
        size_t steps = view->extent[axis] - 1;
        out->start -= view->stride[axis] < 0 ? stride * steps : 0;
        if (stride == out->run) {
            out->run += stride * steps;
        } else if (steps) {
            out->stride[out->axes] = stride;
            out->steps[out->axes++] = steps;
        }
    }
}

/* Where the lattice stays within one `unit` apart from whole strides of units, gives that part of
 * it and the units that it passes through. */
static bool fold(const lattice *l, size_t unit, lattice *within, size_t *first, size_t *end)
{
    parts start = split(l->start, unit);
    *within = *l;
    within->start = start.rest;
    *first = start.units;
    *end = start.units + 1;
    for (size_t axis = 0; axis < l->axes; axis++) {
        parts stride = split(l->stride[axis], unit);
        within->stride[axis] = stride.rest;
        *end += stride.units * l->steps[axis];
    }
    return reach_of(within) <= unit - start.rest;
}

/* Adds `box`, whose range on `axis` runs on past the end of `unit`, as a head, a body and a tail
 * along the next axis. */
static void add_wrapped(xf_footprint *out, xf_box box, size_t axis, size_t unit)
{
    parts low = split(box.low[axis], unit);
    parts high = split(box.high[axis], unit);
    const size_t pieces[][4] = {
        {low.rest, low.units == high.units ? high.rest : unit, low.units, low.units + !!low.rest},
        {0, unit, low.units + !!low.rest, high.units},
        {0, high.rest, high.units, high.units + (low.units != high.units || !low.rest)}};
    for (size_t i = 0; i < XF_COUNT(pieces); i++) {
        const size_t *piece = pieces[i];
        box.low[axis] = piece[0];
        box.high[axis] = piece[1];
        box.low[axis + 1] = piece[2];
        box.high[axis + 1] = piece[3];
        if (piece[0] < piece[1] && piece[2] < piece[3])
            out->boxes[out->count++] = box;
    }
}

/* As if the rows never ended. */
static void add_rows(xf_footprint *out, const lattice *l, size_t pitch)
{
    lattice row;
    xf_box box = {{l->start, 0, 0}, {l->start + reach_of(l), 1, 1}};
    if (!fold(l, pitch, &row, &box.low[1], &box.high[1])) {
        add_wrapped(out, box, 0, pitch);
        return;
    }
    box.low[0] = row.start;
    box.high[0] = row.start + reach_of(&row);
    out->boxes[out->count++] = box;
}

static void cover(const xf_grid *grid, const lattice *l, xf_footprint *out)
{
    lattice slice;
    size_t first = 0;
    size_t end = 0;
    out->count = 0;
    if (fold(l, grid->pitch * grid->rows, &slice, &first, &end)) {
        add_rows(out, &slice, grid->pitch);
        for (size_t i = 0; i < out->count; i++) {
            out->boxes[i].low[2] = first;
            out->boxes[i].high[2] = end;
        }
        return;
    }
    xf_footprint flat;
    flat.count = 0;
    add_rows(&flat, l, grid->pitch);
    for (size_t i = 0; i < flat.count; i++)
        add_wrapped(out, flat.boxes[i], 1, grid->rows);
}

void xf_footprint_of(const xf_grid *grid, const xfer_view *view, xf_footprint *out)
{
    if (grid->row_bytes == grid->bytes && xf_view_is_plain_bytes(view)) {
        out->count = 1;
        out->bytes = view->extent[0];
        out->hull = out->boxes[0] = (xf_box){{view->origin}, {view->origin + out->bytes, 1, 1}};
        out->exact = true;
        out->names_padding = false;
        return;
    }
    lattice l;
    lattice_of(view, &l);
    size_t named = l.run;
    for (size_t axis = 0; axis < l.axes; axis++)
        named *= l.steps[axis] + 1;
    cover(grid, &l, out);

    size_t covered = 0;
    out->bytes = 0;
    out->names_padding = false;
    out->hull = out->boxes[0];
    for (xf_box *box = out->boxes; box < out->boxes + out->count; box++) {
        covered += xf_box_bytes(box);
        out->names_padding |= box->high[0] > grid->row_bytes;
        if (box->low[0] == 0 && box->high[0] == grid->row_bytes)
            box->high[0] = grid->pitch;
        out->bytes += xf_box_bytes(box);
        out->hull = xf_box_hull(&out->hull, box);
    }
    out->exact = covered == named;
}

/* The smallest multiple of `unit` among the strides that leaves a gap above the smaller ones. */
static size_t stride_with_gap(const lattice *l, size_t unit)
{
    size_t found = 0;
    for (size_t axis = 0; axis < l->axes; axis++) {
        size_t stride = l->stride[axis];
        size_t below = l->run;
        for (size_t other = 0; other < l->axes; other++)
            below += l->stride[other] < stride ? l->stride[other] * l->steps[other] : 0;
        if (stride > unit && stride % unit == 0 && stride >= below + xf_max(MIN_GAP, unit) &&
            (!found || stride < found))
            found = stride;
    }
    return found;
}

xf_grid xf_grid_for(const xfer_view *view, size_t bytes)
{
    lattice l;
    lattice_of(view, &l);
    size_t pitch = stride_with_gap(&l, 1);
    if (!pitch)
        return xf_grid_linear(bytes);
    size_t slice = stride_with_gap(&l, pitch);
    return (xf_grid){bytes, pitch, xf_div_up(slice ? slice : bytes, pitch), pitch};
}

bool xf_footprint_meets(const xf_footprint *footprint, const xf_box *box)
{
    for (size_t i = 0; i < footprint->count; i++)
        if (xf_boxes_meet(&footprint->boxes[i], box))
            return true;
    return false;
}

bool xf_footprints_meet(const xf_footprint *a, const xf_footprint *b)
{
    for (size_t i = 0; i < b->count; i++)
        if (xf_footprint_meets(a, &b->boxes[i]))
            return true;
    return false;
}

xfer_view xf_view_of_box(const xf_grid *grid, const xf_box *box, xfer_buffer *buffer)
{
    xfer_view view = {
        .buffer = buffer,
        .origin = xf_grid_offset(grid, box->low[0], box->low[1], box->low[2]),
        .elem_size = 1,
        .axes = XF_BOX_AXES,
        .extent = {xf_box_extent(box, 0), xf_box_extent(box, 1), xf_box_extent(box, 2)},
        .stride = {1, (ptrdiff_t)grid->pitch, (ptrdiff_t)(grid->pitch * grid->rows)}};
    /* Plain bytes take the quickest road through a copy. */
    if (xf_view_run(&view) == xf_box_bytes(box)) {
        view.axes = 1;
        view.extent[0] = xf_box_bytes(box);
    }
    return view;
}

void xf_box_regrid(const xf_grid *from, const xf_box *box, const xf_grid *to, xf_footprint *out)
{
    xfer_view view = xf_view_of_box(from, box, NULL);
    xf_footprint_of(to, &view, out);
}
