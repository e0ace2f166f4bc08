#include "core/memory/buffer.h"

#include "core/access/lease.h"
#include "core/access/mirror.h"
#include "core/memory/loan.h"
#include "core/memory/poison.h"
#include "core/memory/remains.h"
#include "core/queue/queue.h"
#include "core/trace/labels.h"

#include <stdlib.h>
#include <xfer/buffer.h>

static xfer_status check_desc(const xfer_buffer_desc *desc)
{
    if (!desc)
        return XF_NULL(desc);
    XF_TRY(xf_check_reserved(desc->reserved, XF_COUNT(desc->reserved)));
    if ((unsigned)desc->kind >= XF_KINDS)
        return XF_FAIL(XFER_ERROR_INVALID, "unknown kind %d", (int)desc->kind);

    if (desc->queue && desc->device && desc->queue->device != desc->device)
        return XF_FAIL(XFER_ERROR_INVALID, "the queue is on %s but the device is %s",
                       desc->queue->device->caps.info.name, desc->device->caps.info.name);
    return XFER_OK;
}

static xfer_status take_block(xfer_buffer *buffer, const xfer_buffer_desc *desc, xf_taking how)
{
    xfer_device *device = buffer->device;
    xfer_queue *queue = desc->queue;
    XF_TRY(xf_shape_of(desc, &device->caps, &buffer->shape, &buffer->bytes));
    if (buffer->kind == XFER_AUTO)
        return xf_mirror_create(buffer, desc);
    if (device->caps.source[buffer->kind] == XF_SOURCE_NONE)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "%s has no %s memory: its kernels cannot address the host's",
                       device->caps.info.name, xfer_kind_name(buffer->kind));
    if (!buffer->bytes)
        return XFER_OK;
    bool in_use = false;
    XF_TRY(xf_pool_take(&device->pools[buffer->kind], buffer->bytes, queue, how, &buffer->block,
                        &in_use));
    buffer->range =
        (xf_range){buffer->block->slab->range.start + buffer->block->offset, buffer->bytes};
    if (queue && in_use)
        xf_buffer_note_use(buffer, queue);
    return XFER_OK;
}

static xfer_status make(const xfer_buffer_desc *desc, xf_taking how, xfer_buffer **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    XF_TRY(check_desc(desc));
    xfer_device *device = NULL;
    XF_TRY(xf_device_use(desc->queue ? desc->queue->device : desc->device, &device));

    xfer_buffer *buffer = malloc(sizeof *buffer);
    if (buffer)
        *buffer = (xfer_buffer){.device = device, .kind = desc->kind, .refs = 1};
    xfer_status status = buffer ? take_block(buffer, desc, how) : XF_NO_MEMORY();
    if (status != XFER_OK) {
        free(buffer);
        xf_device_unref(device);
        return status;
    }
    *out = buffer;
    return XFER_OK;
}

static xfer_status make_or_wait(const xfer_buffer_desc *desc, xfer_buffer **out)
{
    return make(desc, XF_TAKE_OR_WAIT, out);
}

static xfer_status create(const xfer_buffer_desc *desc, xfer_buffer **out)
{
    if (desc && out && (desc->name || xf_tracing(XF_FOR_CALLS)))
        return xf_label_create(make_or_wait, desc, out);
    return make_or_wait(desc, out);
}

xfer_status xf_buffer_borrow(const xfer_buffer_desc *desc, xfer_buffer **out)
{
    if (desc->queue)
        return make(desc, XF_TAKE_SCRATCH, out);
    /* An exact pool reuses a block only for the same size, so it is asked for few sizes. */
    xfer_buffer_desc rounded = *desc;
    if (desc->device->pools[desc->kind].exact)
        rounded.bytes = xf_round_up_to_power(desc->bytes);
    return make(&rounded, XF_TAKE_OR_WAIT, out);
}

xfer_status xf_buffer_try_create(const xfer_buffer_desc *desc, xfer_buffer **out)
{
    return make(desc, XF_TAKE_OR_FAIL, out);
}

static void dismantle(xfer_buffer *buffer, xfer_queue *queue)
{
    xfer_device *device = buffer->device;
    if (atomic_load(&buffer->exposed) && !buffer->claimed && !buffer->loan)
        xf_registry_remove(buffer);
    if (atomic_load(&buffer->exposed) && !queue)
        xf_horizon_cover_caller(device);
    xf_leases_drop(buffer);
    if (buffer->mirror)
        xf_mirror_destroy(buffer->mirror, queue);
    if (buffer->loan) {
        xf_loan_end(buffer);
    } else if (buffer->block) {
        void *window = atomic_load(&buffer->window);
        if (window)
            device->ops->window_destroy(window);
        uint64_t used_by = atomic_load(&buffer->queue);
        if (queue && (queue->device != device || (used_by && used_by != queue->id)))
            queue = NULL;
        xf_pool *pool = &device->pools[buffer->kind];
        bool exposed = atomic_load(&buffer->exposed);
        if (pool->poisons && exposed)
            xf_poison_retire_if_idle(pool, buffer->block, queue);
        xf_pool_put(pool, buffer->block, buffer->bytes, used_by || exposed, queue);
    }
}

static void discard(xfer_buffer *buffer)
{
    if (buffer->device->config.debug) {
        xf_remains_keep(buffer);
        return;
    }
    if (buffer->label)
        free(buffer->label);
    free(buffer);
}

/* Drops a reference. `queue` is where the application says its work is. */
static void destroy(xfer_buffer *buffer, xfer_queue *queue)
{
    xfer_device *device = buffer->device;
    if (atomic_load(&buffer->refs) > 1 && atomic_fetch_sub(&buffer->refs, 1) > 1)
        return;
    xf_call call;
    call.open = false;
    if (buffer->label)
        xf_label_begin_free(buffer, &call);
    dismantle(buffer, queue);
    /* Events know a buffer by its address, so this one comes before that can be reused. */
    (void)xf_call_end(&call, XFER_OK);
    discard(buffer);
    xf_device_unref(device);
}

static xfer_status release(xfer_buffer *buffer, xfer_queue *queue)
{
    if (!buffer || xf_os_forked())
        return XFER_OK;
    if (xf_is_remains(buffer))
        return xf_remains_report(buffer);
    destroy(buffer, queue);
    return XFER_OK;
}

xfer_status xf_buffer_device_address(xfer_buffer *buffer, xf_address *out)
{
    const xf_backend *ops = buffer->device->ops;
    const xf_block *block = buffer->block;
    if (!ops->window_create) {
        *out = (xf_address){NULL, block->slab->memory.device_address + block->offset};
        return XFER_OK;
    }
    void *window = atomic_load(&buffer->window);
    if (!window && buffer->device->caps.windows_race) {
        *out = (xf_address){block->slab->memory.handle, block->offset};
        return XFER_OK;
    }
    if (!window) {
        void *made = NULL;
        XF_TRY(ops->window_create(&block->slab->memory, block->offset, buffer->bytes, &made));
        if (atomic_compare_exchange_strong(&buffer->window, &window, made))
            window = made;
        else
            ops->window_destroy(made);
    }
    *out = (xf_address){window, 0};
    return XFER_OK;
}

xfer_status xf_buffer_expose(xfer_buffer *buffer)
{
    if (!atomic_load(&buffer->exposed)) {
        XF_TRY(buffer->loan ? XFER_OK : xf_registry_add(buffer));
        atomic_store_explicit(&buffer->exposed, true, memory_order_release);
    }
    return XFER_OK;
}

void xf_buffer_note_use(xfer_buffer *buffer, const xfer_queue *queue)
{
    uint64_t seen = atomic_load(&buffer->queue);
    if (seen != queue->id &&
        (seen || !atomic_compare_exchange_strong(&buffer->queue, &seen, queue->id)))
        atomic_store(&buffer->queue, XF_MANY_QUEUES);
}

xfer_status xfer_buffer_create(const xfer_buffer_desc *desc, xfer_buffer **out)
{
    return XF_PUBLIC(create(desc, out));
}

xfer_status xfer_alloc(xfer_kind kind, size_t bytes, xfer_buffer **out)
{
    return XF_PUBLIC(create(&(xfer_buffer_desc){.kind = kind, .bytes = bytes}, out));
}

static xfer_status create_pitched(xfer_kind kind, size_t elem_size, uint32_t axes, xfer_dim3 extent,
                                  xfer_buffer **out)
{
    XF_TRY(
        create(&(xfer_buffer_desc){.kind = kind, .elem_size = elem_size, .extent = extent}, out));
    (*out)->shape.axes = axes;
    return XFER_OK;
}

xfer_status xfer_alloc_2d(xfer_kind kind, size_t elem_size, xfer_dim2 extent, xfer_buffer **out)
{
    return XF_PUBLIC(create_pitched(kind, elem_size, 2, (xfer_dim3){extent.x, extent.y, 1}, out));
}

xfer_status xfer_alloc_3d(xfer_kind kind, size_t elem_size, xfer_dim3 extent, xfer_buffer **out)
{
    return XF_PUBLIC(create_pitched(kind, elem_size, 3, extent, out));
}

xfer_status xfer_buffer_get_layout(xfer_buffer *buffer, xfer_buffer_layout *out)
{
    if (!buffer || !out)
        return XF_PUBLIC(buffer ? XF_NULL(out) : XF_NULL(buffer));
    const xf_shape *shape = &buffer->shape;
    *out = (xfer_buffer_layout){shape->elem_size, shape->extent, shape->row_pitch,
                                shape->row_pitch * shape->extent.y, .bytes = buffer->bytes};
    return XFER_OK;
}

void xfer_free(xfer_buffer *buffer)
{
    (void)XF_PUBLIC(release(buffer, NULL));
}

static xfer_status release_on(xfer_queue *queue, xfer_buffer *buffer)
{
    XF_TRY(xf_os_forked() ? XFER_OK : xf_queue_check(queue));
    return release(buffer, queue);
}

xfer_status xfer_free_async(xfer_queue *queue, xfer_buffer *buffer)
{
    return XF_PUBLIC(release_on(queue, buffer));
}

static xfer_status check_lasting_pointer(const xfer_buffer *buffer)
{
    if (xf_buffer_driver_maps(buffer))
        return XF_FAIL(
            XFER_ERROR_UNSUPPORTED,
            "zero-copy memory on %s has no lasting host pointer: use a buffer and xfer_acquire",
            buffer->device->caps.info.name);
    return XFER_OK;
}

static xfer_status prepare_host_ptr(xfer_buffer *buffer)
{
    if (!buffer)
        return XF_NULL(buffer);
    XF_TRY(xf_check_process());
    if (buffer->kind == XFER_AUTO)
        return XF_FAIL(XFER_ERROR_INVALID, XF_NO_LASTING_POINTER);
    if (buffer->kind == XFER_DEVICE)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "device memory has no host pointer: use xfer_copy or xfer_acquire");
    if (!buffer->bytes)
        return XF_FAIL(XFER_ERROR_INVALID, "the buffer is empty");
    XF_TRY(check_lasting_pointer(buffer));
    return xf_buffer_expose(buffer);
}

void *xfer_host_ptr(xfer_buffer *buffer)
{
    return XF_PUBLIC(prepare_host_ptr(buffer)) == XFER_OK ? xf_buffer_host(buffer) : NULL;
}

static xfer_status create_raw(xfer_device *device, xfer_kind kind, size_t bytes, void **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    if (kind == XFER_AUTO)
        return XF_FAIL(XFER_ERROR_INVALID, XF_NO_LASTING_POINTER);
    xfer_buffer *buffer = NULL;
    XF_TRY(create(&(xfer_buffer_desc){.kind = kind, .bytes = bytes, .device = device}, &buffer));
    buffer->raw = true;
    xfer_status status = bytes ? check_lasting_pointer(buffer) : XFER_OK;
    if (bytes && status == XFER_OK)
        status = xf_buffer_expose(buffer);
    if (bytes && status == XFER_OK)
        *out = (void *)buffer->range.start;
    else
        destroy(buffer, NULL);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): the registry has the buffer. */
}

xfer_status xfer_malloc(xfer_kind kind, size_t bytes, void **out)
{
    return XF_PUBLIC(create_raw(NULL, kind, bytes, out));
}

xfer_status xfer_malloc_on(xfer_device *device, xfer_kind kind, size_t bytes, void **out)
{
    return XF_PUBLIC(create_raw(device, kind, bytes, out));
}

static xfer_status release_raw(void *ptr)
{
    if (!ptr || xf_os_forked())
        return XFER_OK;
    xfer_buffer *buffer = NULL;
    XF_TRY(xf_registry_claim(ptr, &buffer));
    destroy(buffer, NULL);
    return XFER_OK;
}

xfer_status xfer_free_ptr(void *ptr)
{
    return XF_PUBLIC(release_raw(ptr));
}

static xfer_status find_buffer(const void *ptr, xfer_buffer **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    if (!ptr)
        return XF_NULL(ptr);
    XF_TRY(xf_check_process());
    XF_TRY(xf_registry_find(ptr, out));
    return *out ? XFER_OK
                : XF_FAIL(XFER_ERROR_INVALID, "%p is a foreign pointer: no libxfer buffer holds it",
                          ptr);
}

xfer_status xfer_buffer_of(const void *ptr, xfer_buffer **out)
{
    return XF_PUBLIC(find_buffer(ptr, out));
}
