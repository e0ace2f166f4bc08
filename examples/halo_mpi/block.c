/* The halo exchange through libxfer: the same code for CUDA and OpenCL. */
#include "block.h"

#include "report.h"

/* The plane of `b` at a position along an axis. */
static box plane(box b, int axis, size_t at)
{
    b.origin[axis] = at;
    b.extent[axis] = 1;
    return b;
}

/* Takes the outermost plane, if there is one left, off a face of `rest`. */
static box peel(box *rest, int face)
{
    int axis = face / 2;
    if (!rest->extent[axis])
        return *rest;
    rest->extent[axis]--;
    return plane(*rest, axis,
                 face % 2 ? rest->origin[axis] + rest->extent[axis] : rest->origin[axis]++);
}

static void lay_out(block *b, const size_t extent[AXES])
{
    b->interior = b->owned = (box){{1, 1, 1}, {extent[0], extent[1], extent[2]}};
    for (int face = 0; face < FACES; face++) {
        int axis = face / 2;
        b->edges.boxes[face] = plane(b->owned, axis, face % 2 ? extent[axis] : 1);
        b->ghosts.boxes[face] = plane(b->owned, axis, face % 2 ? extent[axis] + 1 : 0);
        b->shell[face] = peel(&b->interior, face);
    }
}

static bool allocate_field(xfer_device *device, xfer_dim3 extent, xfer_buffer **out)
{
    xfer_buffer_desc desc = {
        .kind = XFER_DEVICE, .device = device, .elem_size = sizeof(float), .extent = extent};
    return xfer_ok(xfer_buffer_create(&desc, out));
}

static bool allocate_faces(xfer_device *device, face_set *set)
{
    for (int face = 0; face < FACES; face += 2) {
        size_t cells = cells_in(set->boxes[face].extent);
        xfer_buffer_desc desc = {
            .kind = XFER_PINNED, .device = device, .bytes = 2 * cells * sizeof(float)};
        if (!xfer_ok(xfer_buffer_create(&desc, &set->pinned[face / 2])))
            return false;
        set->host[face] = xfer_host_ptr(set->pinned[face / 2]);
        set->host[face + 1] = set->host[face] + cells;
    }
    return true;
}

bool block_open(block *out, const grid *g, const backend *kernels, xfer_device *device)
{
    *out = (block){.grid = g, .backend = kernels};
    box mine = grid_block_of(g, g->rank);
    lay_out(out, mine.extent);

    xfer_dim3 with_ghosts = {mine.extent[0] + 2, mine.extent[1] + 2, mine.extent[2] + 2};
    return xfer_ok(xfer_device_warm_up(device, NULL)) &&
           xfer_ok(xfer_queue_create(device, &out->compute)) &&
           xfer_ok(xfer_queue_create(device, &out->transfer)) &&
           allocate_field(device, with_ghosts, &out->present) &&
           allocate_field(device, with_ghosts, &out->other) &&
           xfer_ok(xfer_buffer_get_layout(out->present, &out->layout)) &&
           allocate_faces(device, &out->edges) && allocate_faces(device, &out->ghosts);
}

void block_close(block *b)
{
    for (int axis = 0; axis < AXES; axis++) {
        xfer_free(b->edges.pinned[axis]);
        xfer_free(b->ghosts.pinned[axis]);
    }
    xfer_free(b->present);
    xfer_free(b->other);
    xfer_queue_destroy(b->compute);
    xfer_queue_destroy(b->transfer);
}

static xfer_view view_of_box(xfer_buffer *field, const box *where)
{
    return xfer_view_crop(xfer_view_of(field), dim3_of(where->origin), dim3_of(where->extent));
}

static xfer_view view_of_packed(const block *b, const float *cells)
{
    return xfer_view_3d(cells, sizeof *cells, dim3_of(b->owned.extent), 0, 0);
}

bool block_load(block *b, const float *cells)
{
    return xfer_ok(xfer_copy(view_of_box(b->present, &b->owned), view_of_packed(b, cells))) &&
           xfer_ok(xfer_copy(view_of_box(b->other, &b->owned), view_of_box(b->present, &b->owned)));
}

bool block_store(const block *b, float *cells)
{
    return xfer_ok(xfer_copy(view_of_packed(b, cells), view_of_box(b->present, &b->owned)));
}

/* Two opposite faces as one view, which moves faster than two. The axis that leads from one to the
 * other comes last, so each face is contiguous when packed. A block that is one cell thick has both
 * edges in one place, and that stride is then 0. */
static xfer_view view_of_pair(xfer_buffer *field, const box faces[2], unsigned axis)
{
    static const unsigned order[AXES][AXES] = {{1, 2, 0}, {0, 2, 1}, {0, 1, 2}};
    xfer_view pair = view_of_box(field, &faces[0]);
    pair.extent[axis] = 2;
    pair.stride[axis] *= (ptrdiff_t)(faces[1].origin[axis] - faces[0].origin[axis]);
    return xfer_view_permute(pair, order[axis], AXES);
}

static void view_faces(const block *b, const face_set *set, xfer_view in_field[AXES],
                       xfer_view pinned[AXES])
{
    for (unsigned axis = 0; axis < AXES; axis++) {
        in_field[axis] = view_of_pair(b->present, &set->boxes[2 * axis], axis);
        pinned[axis] = xfer_view_of(set->pinned[axis]);
    }
}

bool block_download_edges(const block *b, xfer_queue *queue)
{
    xfer_view in_field[AXES], pinned[AXES];
    view_faces(b, &b->edges, in_field, pinned);
    return xfer_ok(xfer_copy_batch(queue, pinned, in_field, AXES));
}

bool block_upload_ghosts(const block *b, xfer_queue *queue)
{
    xfer_view in_field[AXES], pinned[AXES];
    view_faces(b, &b->ghosts, in_field, pinned);
    return xfer_ok(xfer_copy_batch(queue, in_field, pinned, AXES));
}

static bool launch(const block *b, xfer_queue *queue, const box *where)
{
    size_t row = b->layout.row_pitch / sizeof(float), slice = b->layout.slice_pitch / sizeof(float);
    step_arguments arguments = {
        .row = (unsigned)row,
        .slice = (unsigned)slice,
        .first = (unsigned)(where->origin[2] * slice + where->origin[1] * row + where->origin[0]),
        .width = (unsigned)where->extent[0],
        .height = (unsigned)where->extent[1],
        .cells = (unsigned)cells_in(where->extent),
    };
    return !arguments.cells || b->backend->launch(queue, b->present, b->other, &arguments);
}

static bool finish_step(block *b)
{
    xfer_buffer *next = b->other;
    b->other = b->present;
    b->present = next;
    return xfer_ok(xfer_queue_wait(b->compute)) && xfer_ok(xfer_queue_wait(b->transfer));
}

bool block_step(block *b)
{
    /* The interior starts once the edges are out. It fills the device, and can hold up the kernel
     * that gathers the x-faces while the neighbours wait for them. */
    if (!block_download_edges(b, b->transfer) || !xfer_ok(xfer_queue_wait(b->transfer)) ||
        !launch(b, b->compute, &b->interior))
        return false;

    grid_exchange(b->grid, b->edges.boxes, b->edges.host, b->ghosts.host);

    /* OpenCL forbids writing to a buffer that another queue is using, so there the rest of the step
     * lines up behind the interior. */
    xfer_queue *queue = b->backend->queues_share_buffers ? b->transfer : b->compute;
    bool ok = block_upload_ghosts(b, queue);
    for (int face = 0; ok && face < FACES; face++)
        ok = launch(b, queue, &b->shell[face]);
    return ok && finish_step(b);
}

bool block_step_with_ghosts_in_place(block *b)
{
    return launch(b, b->compute, &b->owned) && finish_step(b);
}
