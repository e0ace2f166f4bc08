#include "core/access/reach.h"

#include "core/copy/copy.h"
#include "core/queue/queue.h"
#include "core/view/overlap.h"

#include <stdlib.h>
#include <xfer/xfer.h>

/* A view with less than this part of its span is fetched alone, and others with their gaps. */
#define SPARSE_FRACTION 4

/* Drivers refuse overlapping maps for writing, and the spans of two rectangles may overlap. So all
 * host leases on a buffer share one map of all of it. */
typedef struct {
    xf_link link;
    const xfer_buffer *memory;
    size_t shares;
    void *start;
} driver_map;

static pthread_mutex_t maps_lock = PTHREAD_MUTEX_INITIALIZER;
static xf_link maps = {&maps, &maps};

static driver_map *find_map(const xfer_buffer *memory)
{
    for (xf_link *link = maps.next; link != &maps; link = link->next)
        if (XF_CONTAINER(link, driver_map, link)->memory == memory)
            return XF_CONTAINER(link, driver_map, link);
    return NULL;
}

static xfer_status add_map(xfer_buffer *memory, xfer_access access, driver_map **out)
{
    xfer_device *device = memory->device;
    xf_address address;
    XF_TRY(xf_buffer_device_address(memory, &address));
    driver_map *map = malloc(sizeof *map);
    if (!map)
        return XF_NO_MEMORY();
    *map = (driver_map){.memory = memory};
    xfer_status status =
        device->ops->map(device->context, address, memory->bytes, access, &map->start);
    if (status != XFER_OK) {
        free(map);
        return status;
    }
    xf_list_append(&maps, &map->link);
    *out = map;
    return XFER_OK;
}

static size_t bytes_of(const xf_lease *lease)
{
    xf_reach reach;
    (void)xf_view_check(&lease->view, &reach);
    return reach.bytes;
}

static xfer_status map_for(const xf_lease *lease, xfer_buffer *memory, xfer_lease *out)
{
    xfer_access access = lease->exclusive ? XFER_WRITE : XFER_READ;
    if (lease->access == XFER_DISCARD && bytes_of(lease) == memory->bytes)
        access = XFER_DISCARD;
    pthread_mutex_lock(&maps_lock);
    driver_map *map = find_map(memory);
    xfer_status status = map ? XFER_OK : add_map(memory, access, &map);
    if (status == XFER_OK) {
        map->shares++;
        out->ptr = (char *)map->start + lease->view.origin;
    }
    pthread_mutex_unlock(&maps_lock);
    return status;
}

xfer_status xf_reach_unmap(const xf_lease *lease, xfer_buffer *memory)
{
    if (!lease->maps)
        return XFER_OK;
    xfer_device *device = memory->device;
    xf_address address;
    XF_TRY(xf_buffer_device_address(memory, &address));
    xfer_status status = XFER_OK;
    pthread_mutex_lock(&maps_lock);
    driver_map *map = find_map(memory);
    if (--map->shares == 0) {
        status = device->ops->unmap(device->context, address.window, map->start);
        xf_list_remove(&map->link);
        free(map);
    }
    pthread_mutex_unlock(&maps_lock);
    return status;
}

/* Where the host, or the kernels of `device`, can work on the memory itself. */
static bool is_in_place(const xfer_buffer *memory, const xfer_device *device)
{
    if (!device || !xf_has_driver(&device->caps))
        return xf_buffer_host(memory) != NULL;
    return memory->device == device && xf_buffer_serves_kernels(memory);
}

static xfer_status point_at(xfer_buffer *memory, size_t offset, xfer_queue *queue, xfer_lease *out)
{
    XF_TRY(xf_buffer_expose(memory));
    if (!queue || !xf_has_driver(&queue->device->caps)) {
        out->ptr = xf_buffer_host(memory) + offset;
        return XFER_OK;
    }
    xf_address address;
    XF_TRY(xf_buffer_device_address(memory, &address));
    xf_buffer_note_use(memory, queue);
    out->handle = address.window;
    if (address.window)
        out->offset = address.offset + offset;
    else
        out->ptr = (void *)(address.offset + offset);
    return XFER_OK;
}

/* A shadow starts at this offset of its buffer, so that the view is aligned alike in both. */
static size_t shadow_start(const xf_lease *lease)
{
    return lease->span.start - lease->span.start % XF_ALIGNMENT;
}

/* Copies between `view` and the same bytes of the shadow, whatever is acquired. */
static xfer_status copy_shadow(const xf_lease *lease, xfer_buffer *shadow, const xfer_view *view,
                               xf_side side, xfer_queue *queue)
{
    xfer_view views[2] = {*view, *view};
    views[side].buffer = shadow;
    views[side].origin -= shadow_start(lease);
    xf_copy copy;
    XF_TRY(xf_operand_of(&views[XF_DST], &copy.side[XF_DST]));
    XF_TRY(xf_operand_of(&views[XF_SRC], &copy.side[XF_SRC]));
    size_t bytes = copy.side[XF_DST].bytes;
    XF_TRY(xf_layout_of(&views[XF_DST], bytes, &views[XF_SRC], bytes, &copy.layout));
    return xf_copy_submit(&(xfer_copy_desc){.queue = queue}, &copy);
}

static xfer_status fill_shadow(const xf_lease *lease, xfer_buffer *shadow)
{
    if (lease->access == XFER_DISCARD)
        return lease->queue ? XFER_OK : xf_device_order(lease->view.buffer->device);
    xfer_view view = lease->view;
    if (bytes_of(lease) >= lease->span.bytes / SPARSE_FRACTION ||
        xf_check_distinct(&view) != XFER_OK) {
        view = xfer_view_bytes(NULL, lease->span.bytes);
        view.buffer = lease->view.buffer;
        view.origin = lease->span.start;
    }
    return copy_shadow(lease, shadow, &view, XF_DST, lease->queue);
}

static xfer_status create_shadow(const xf_lease *lease, xfer_buffer **out)
{
    xfer_buffer_desc desc = {.kind = XFER_DEVICE,
                             .bytes = lease->span.start + lease->span.bytes - shadow_start(lease),
                             .queue = lease->queue};
    if (lease->queue)
        return xfer_buffer_create(&desc, out);
    desc.kind = XFER_PINNED;
    desc.device = lease->view.buffer->device;
    if (xf_buffer_try_create(&desc, out) == XFER_OK)
        return XFER_OK;
    desc.kind = XFER_PAGEABLE;
    return xfer_buffer_create(&desc, out);
}

static xfer_status open_shadow(xf_lease *lease, xfer_lease *out)
{
    xfer_device *device = lease->view.buffer->device;
    XF_TRY(lease->queue ? xf_queue_check(lease->queue) : XFER_OK);
    pthread_mutex_lock(&device->lock);
    xfer_buffer *shadow = xf_lease_shadow_to_share(lease);
    if (shadow)
        xf_buffer_ref(shadow);
    pthread_mutex_unlock(&device->lock);
    bool shared = shadow != NULL;
    if (!shared)
        XF_TRY(create_shadow(lease, &shadow));
    xfer_status status =
        point_at(shadow, lease->view.origin - shadow_start(lease), lease->queue, out);
    if (status == XFER_OK && !shared)
        status = fill_shadow(lease, shadow);
    if (status == XFER_OK)
        atomic_store(&lease->shadow, shadow);
    else
        xfer_free(shadow);
    return status;
}

xfer_status xf_reach_open(xf_lease *lease, xfer_buffer *memory, xfer_lease *out)
{
    xfer_queue *queue = lease->queue;
    if (!lease->maps && !is_in_place(memory, queue ? queue->device : NULL))
        return open_shadow(lease, out);
    if (!queue && memory == lease->view.buffer)
        XF_TRY(xf_device_order(memory->device));
    return lease->maps ? map_for(lease, memory, out)
                       : point_at(memory, lease->view.origin, queue, out);
}

xfer_status xf_reach_write_back(const xf_lease *lease)
{
    xfer_buffer *shadow = atomic_load(&lease->shadow);
    xfer_queue *queue = lease->queue;
    if (!shadow || lease->access == XFER_READ)
        return XFER_OK;
    if (!queue || !xf_queue_borrow(queue)) {
        XF_TRY(queue ? xf_queue_status(queue) : XFER_OK);
        return copy_shadow(lease, shadow, &lease->view, XF_SRC, NULL);
    }
    xfer_status status = xf_queue_check(queue);
    if (status == XFER_OK)
        status = copy_shadow(lease, shadow, &lease->view, XF_SRC, queue);
    xf_queue_give_back(queue);
    return status;
}

void xf_reach_free_shadow(const xf_lease *lease)
{
    xfer_buffer *shadow = atomic_load(&lease->shadow);
    if (shadow && lease->queue && xf_queue_borrow(lease->queue)) {
        if (xfer_free_async(lease->queue, shadow) == XFER_OK)
            shadow = NULL;
        xf_queue_give_back(lease->queue);
    }
    xfer_free(shadow);
}
