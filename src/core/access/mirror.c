/* An XFER_AUTO buffer's memory, and the grid that its boxes are counted in. */
#include "core/access/mirror.h"

#include "core/access/placement.h"
#include "core/trace/labels.h"

#include <stdlib.h>
#include <xfer/xfer.h>

/* Padding up to this much, or an eighth of the row, is moved to keep whole rows contiguous. */
#define MOVED_PADDING 128

static atomic_size_t once_buffers;

static xf_supply supply_of(xfer_device *device, xfer_kind kind)
{
    xfer_pool_stats pool = {0};
    (void)xfer_pool_get_stats(device, kind, &pool);
    size_t taken = pool.requested_bytes + pool.waiting_bytes;
    return (xf_supply){pool.limit_bytes - xf_min(pool.requested_bytes, pool.limit_bytes),
                       pool.reserved_bytes - xf_min(taken, pool.reserved_bytes)};
}

/* Places the buffer and allocates what the host will use, unless that is the device's memory; with
 * `paired`, kernels have theirs already. A pool that turns out to have no room after all is left
 * out of the next try. */
static xfer_status place(const xfer_buffer *buffer, xfer_use use, bool paired,
                         xfer_placement *placement, xfer_buffer **host)
{
    xfer_device *device = buffer->device;
    xf_need need = {use, buffer->bytes, supply_of(device, XFER_PINNED),
                    paired ? (xf_supply){0} : supply_of(device, XFER_ZERO_COPY),
                    use.once ? atomic_fetch_add(&once_buffers, 1) : 0};
    for (;;) {
        *placement = xf_placement_for(&device->caps, &need);
        xfer_buffer_desc desc = {.kind = placement->host, .bytes = buffer->bytes, .device = device};
        if (desc.kind == XFER_DEVICE)
            return XFER_OK;
        if (desc.kind == XFER_PAGEABLE)
            return xfer_buffer_create(&desc, host);
        xfer_status status = xf_buffer_try_create(&desc, host);
        if (status != XFER_ERROR_OUT_OF_MEMORY && status != XFER_ERROR_TOO_LARGE)
            return status;
        (desc.kind == XFER_PINNED ? &need.pinned : &need.zero_copy)->room = 0;
    }
}

static xf_grid grid_of(const xfer_buffer *buffer)
{
    const xf_shape *shape = &buffer->shape;
    size_t row = shape->elem_size * shape->extent.x;
    bool narrow = shape->row_pitch - row <= xf_max(MOVED_PADDING, row / 8);
    return (xf_grid){buffer->bytes, shape->row_pitch, shape->extent.y,
                     narrow ? row : shape->row_pitch};
}

/* The memory may be a block that earlier work on the queue still uses. */
static void start_on(xf_mirror *mirror, xfer_queue *queue)
{
    const xf_grid *grid = &mirror->grid;
    xf_box all = {{0}, {grid->pitch, grid->rows, mirror->buffer->shape.extent.z}};
    xf_kernels_were_queued(queue);
    xf_stamp stamp = xf_stamp_of(queue, false);
    unsigned side = (unsigned)xf_bit(XF_AT_DEVICE);
    pthread_mutex_lock(&mirror->lock);
    xf_history_add(&mirror->history, &mirror->lock, &stamp, &(xf_touch){&all, 1, side, 0, false});
    pthread_mutex_unlock(&mirror->lock);
}

static xfer_status allocate(xf_mirror *mirror, xfer_queue *queue)
{
    xfer_buffer *buffer = mirror->buffer;
    const xfer_device_info *info = &buffer->device->caps.info;
    if (buffer->bytes > info->max_buffer_bytes)
        return XF_FAIL(XFER_ERROR_TOO_LARGE,
                       "%zu bytes is too large: the largest buffer for kernels on %s is %zu",
                       buffer->bytes, info->name, info->max_buffer_bytes);
    xfer_buffer *memory = NULL;
    XF_TRY(place(buffer, mirror->use, false, &mirror->placement, &memory));
    mirror->paired = mirror->placement.device == XFER_DEVICE;
    atomic_init(&mirror->memory[mirror->paired ? XF_AT_HOST : XF_AT_DEVICE], memory);
    if (!mirror->paired)
        return XFER_OK;
    XF_TRY(xfer_buffer_create(
        &(xfer_buffer_desc){XFER_DEVICE, buffer->bytes, buffer->device, .queue = queue}, &memory));
    atomic_init(&mirror->memory[XF_AT_DEVICE], memory);
    if (queue && atomic_load(&memory->queue))
        start_on(mirror, queue);
    return XFER_OK;
}

xfer_status xf_mirror_create(xfer_buffer *buffer, const xfer_buffer_desc *desc)
{
    if ((unsigned)desc->use.host > XFER_HOST_READS)
        return XF_FAIL(XFER_ERROR_INVALID, "unknown host use %d", (int)desc->use.host);
    if ((unsigned)desc->use.device > XFER_DEVICE_WRITES_ONCE)
        return XF_FAIL(XFER_ERROR_INVALID, "unknown device use %d", (int)desc->use.device);
    if (!buffer->bytes)
        return XFER_OK;
    xf_mirror *mirror = malloc(sizeof *mirror);
    if (!mirror)
        return XF_NO_MEMORY();
    *mirror = (xf_mirror){buffer, desc->use, .grid = grid_of(buffer)};
    pthread_mutex_init(&mirror->lock, NULL);
    pthread_cond_init(&mirror->moved, NULL);
    xf_list_init(&mirror->moves);
    xf_history_init(&mirror->history, buffer->bytes, desc->use.once);
    xfer_status status = allocate(mirror, desc->queue);
    if (status == XFER_OK)
        buffer->mirror = mirror;
    else
        xf_mirror_destroy(mirror, NULL);
    return status;
}

void xf_mirror_destroy(xf_mirror *mirror, xfer_queue *queue)
{
    for (xf_where where = XF_AT_DEVICE; where <= XF_AT_HOST; where++) {
        xfer_buffer *memory = atomic_load(&mirror->memory[where]);
        if (!queue || xfer_free_async(queue, memory) != XFER_OK)
            xfer_free(memory);
        xf_set_finish(&mirror->stale[where]);
    }
    xf_history_finish(&mirror->history);
    xf_errands_finish(&mirror->errands);
    pthread_cond_destroy(&mirror->moved);
    pthread_mutex_destroy(&mirror->lock);
    free(mirror);
}

/* For a buffer that the host was said never to touch. */
static xfer_status add_host_side(xf_mirror *mirror)
{
    xfer_placement placement;
    xfer_buffer *made = NULL;
    xfer_buffer *none = NULL;
    XF_TRY(place(mirror->buffer, (xfer_use){.once = mirror->use.once}, true, &placement, &made));
    xf_label_share(made, mirror->buffer);
    if (!atomic_compare_exchange_strong(&mirror->memory[XF_AT_HOST], &none, made)) {
        xfer_free(made);
        return XFER_OK;
    }
    pthread_mutex_lock(&mirror->lock);
    mirror->placement.host = placement.host;
    mirror->placement.reason = "It was for the device alone, and got a copy on the host when the "
                               "host needed it after all.";
    pthread_mutex_unlock(&mirror->lock);
    return XFER_OK;
}

/* False if a box is no longer one of a few boxes, or memory ran out. */
static bool regrid_set(const xf_box_set *set, const xf_grid *from, const xf_grid *to,
                       xf_box_set *out)
{
    for (size_t i = 0; i < set->count; i++) {
        xf_footprint footprint;
        xf_box_regrid(from, &xf_set_boxes(set)[i], to, &footprint);
        if (!footprint.exact)
            return false;
        for (size_t part = 0; part < footprint.count; part++)
            if (!xf_set_append(out, &footprint.boxes[part]))
                return false;
    }
    return true;
}

static bool leases_fit(const xf_mirror *mirror, const xf_grid *grid)
{
    for (const xf_lease *held = atomic_load(&mirror->buffer->leases); held; held = held->next) {
        xf_footprint footprint;
        xf_footprint_of(grid, &held->view, &footprint);
        if (!footprint.exact || !held->footprint.exact)
            return false;
    }
    return true;
}

/* Changes the grid if all that is tracked can be said just as well in the new one. */
static bool regrid(xf_mirror *mirror, const xf_grid *grid)
{
    xf_box_set stale[2] = {{0}, {0}};
    bool fits = xf_list_empty(&mirror->moves) && leases_fit(mirror, grid) &&
                regrid_set(&mirror->stale[0], &mirror->grid, grid, &stale[0]) &&
                regrid_set(&mirror->stale[1], &mirror->grid, grid, &stale[1]) &&
                xf_history_regrid(&mirror->history, &mirror->grid, grid);
    for (size_t side = 0; side < XF_COUNT(stale); side++) {
        xf_set_finish(fits ? &mirror->stale[side] : &stale[side]);
        if (fits)
            mirror->stale[side] = stale[side];
    }
    if (!fits)
        return false;
    mirror->grid = *grid;
    for (xf_lease *held = atomic_load(&mirror->buffer->leases); held; held = held->next)
        xf_footprint_of(grid, &held->view, &held->footprint);
    return true;
}

void xf_mirror_measure(xf_mirror *mirror, xf_lease *lease)
{
    xf_footprint_of(&mirror->grid, &lease->view, &lease->footprint);
    /* From now on it may hold something, and no longer goes with the rows. */
    if (lease->footprint.names_padding)
        mirror->grid.row_bytes = mirror->grid.pitch;
    if (lease->footprint.exact || mirror->buffer->shape.axes > 1)
        return;
    /* A linear buffer takes its rows and slices from the shapes that are laid over it. */
    xf_grid grid = xf_grid_for(&lease->view, mirror->grid.bytes);
    xf_footprint better;
    xf_footprint_of(&grid, &lease->view, &better);
    if (better.bytes < lease->footprint.bytes && regrid(mirror, &grid))
        lease->footprint = better;
}

xfer_status xf_mirror_check_queue(xfer_queue *queue)
{
    if (!queue)
        return XFER_OK;
    XF_TRY(xf_queue_begin(queue));
    pthread_mutex_unlock(&queue->lock);
    return XFER_OK;
}

xfer_status xf_mirror_take(xf_lease *lease, xf_where where)
{
    xf_mirror *mirror = lease->view.buffer->mirror;
    const xfer_device *device = mirror->buffer->device;
    if (lease->queue && lease->queue->device != device)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "an XFER_AUTO buffer of %s cannot be used on a queue of %s",
                       device->caps.info.name, lease->queue->device->caps.info.name);
    lease->where = mirror->paired ? where : XF_AT_DEVICE;
    xfer_buffer *memory = xf_memory_under(lease);
    lease->maps = !lease->queue && !lease->call && memory && xf_buffer_driver_maps(memory);
    pthread_mutex_lock(&mirror->lock);
    xf_mirror_measure(mirror, lease);
    xfer_status status = xf_lease_take(lease);
    pthread_mutex_unlock(&mirror->lock);
    if (status == XFER_OK && !memory && (status = add_host_side(mirror)) != XFER_OK)
        xf_mirror_end(lease, NULL);
    return status;
}

xfer_status xfer_buffer_get_placement(xfer_buffer *buffer, xfer_placement *out)
{
    if (!buffer || !out)
        return XF_PUBLIC(buffer ? XF_NULL(out) : XF_NULL(buffer));
    XF_TRY(XF_PUBLIC(xf_check_process()));
    xf_mirror *mirror = buffer->mirror;
    if (mirror) {
        pthread_mutex_lock(&mirror->lock);
        *out = mirror->placement;
        pthread_mutex_unlock(&mirror->lock);
    } else if (buffer->kind == XFER_AUTO) {
        *out = (xfer_placement){XFER_PAGEABLE, XFER_PAGEABLE, .reason = "It is empty."};
    } else {
        *out = (xfer_placement){buffer->kind, buffer->kind, .reason = "Its kind was given."};
    }
    return XFER_OK;
}
