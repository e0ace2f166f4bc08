/* The arrays in libxfer's memory: the same code for CUDA and OpenCL. */
#include "report.h"
#include "variant.h"

static bool open_arrays(variant *v)
{
    if (!xfer_ok(xfer_device_warm_up(NULL, NULL)) || !xfer_ok(xfer_queue_create(NULL, &v->owner)) ||
        !v->backend->native_queue(v->owner, &v->queue))
        return false;

    xfer_dim3 extent = {v->size, v->size, v->size};
    for (int i = 0; i < ARRAYS; i++) {
        xfer_buffer_layout layout;
        if (!xfer_ok(xfer_alloc_3d(XFER_DEVICE, element_size(i), extent, &v->buffers[i])) ||
            !xfer_ok(xfer_buffer_get_layout(v->buffers[i], &layout)) ||
            !v->backend->native_array(v->buffers[i], &v->arrays[i]))
            return false;
        v->pitch[i] = layout.row_pitch;
    }
    return true;
}

static void close_arrays(variant *v)
{
    for (int i = 0; i < ARRAYS; i++)
        xfer_free(v->buffers[i]);
    xfer_queue_destroy(v->owner);
}

/* Plain bytes on one side of a copy count as packed. */
static bool upload(const variant *v, int array, const void *packed)
{
    xfer_view from = xfer_view_bytes(packed, row_bytes(v, array) * v->size * v->size);
    return xfer_ok(xfer_copy_async(v->owner, xfer_view_of(v->buffers[array]), from));
}

static bool copy_a2_to_a1(const variant *v)
{
    return xfer_ok(
        xfer_copy_async(v->owner, xfer_view_of(v->buffers[A1]), xfer_view_of(v->buffers[A2])));
}

static bool read_a1(const variant *v, const region *regions, size_t count)
{
    xfer_view to[MAX_REGIONS], from[MAX_REGIONS];
    for (size_t i = 0; i < count; i++) {
        const region *r = &regions[i];
        to[i] = xfer_view_3d(r->cells, sizeof *r->cells, r->extent, 0, 0);
        from[i] = xfer_view_crop(xfer_view_of(v->buffers[A1]), r->origin, r->extent);
    }
    return xfer_ok(xfer_copy_batch(v->owner, to, from, count));
}

static bool wait_for_queue(const variant *v)
{
    return xfer_ok(xfer_queue_wait(v->owner));
}

const memory_calls libxfer_calls = {
    .open = open_arrays,
    .close = close_arrays,
    .upload = upload,
    .copy_a2_to_a1 = copy_a2_to_a1,
    .read_a1 = read_a1,
    .wait = wait_for_queue,
};
