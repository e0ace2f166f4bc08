#include "core/memory/loan.h"

#include "core/memory/buffer.h"
#include "core/memory/pins.h"
#include "core/queue/queue.h"

#include <stdlib.h>
#include <xfer/buffer.h>

/* Addresses that stand for a native allocation, so that buffers which share its bytes are seen to
 * overlap. */
typedef struct {
    xf_link link;
    void *handle;
    xf_range addresses;
    size_t users;
} root;

typedef struct xf_loan {
    xf_slab slab;
    xf_block block;
    /* Each may be NULL. */
    xf_claim *claim;
    root *root;
    xf_return *due;
} xf_loan;

static pthread_mutex_t roots_lock = PTHREAD_MUTEX_INITIALIZER;
static xf_link roots = {&roots, &roots};

static root *find_or_add_root(const xf_wrapped *wrapped)
{
    for (xf_link *link = roots.next; link != &roots; link = link->next)
        if (XF_CONTAINER(link, root, link)->handle == wrapped->root)
            return XF_CONTAINER(link, root, link);
    root *added = malloc(sizeof *added);
    char *start = added ? xf_os_addresses(wrapped->root_bytes) : NULL;
    if (!start) {
        free(added);
        return NULL;
    }
    *added = (root){.handle = wrapped->root, .addresses = {(uintptr_t)start, wrapped->root_bytes}};
    xf_list_append(&roots, &added->link);
    return added;
}

static root *join_root(const xf_wrapped *wrapped)
{
    pthread_mutex_lock(&roots_lock);
    root *found = find_or_add_root(wrapped);
    if (found)
        found->users++;
    pthread_mutex_unlock(&roots_lock);
    return found;
}

static void leave_root(root *left)
{
    pthread_mutex_lock(&roots_lock);
    if (--left->users == 0) {
        xf_list_remove(&left->link);
        xf_os_release((char *)left->addresses.start, left->addresses.bytes);
        free(left);
    }
    pthread_mutex_unlock(&roots_lock);
}

xfer_status xf_loan_create(xfer_device *device, const xf_wrapped *wrapped, uintptr_t identity,
                           xfer_buffer **out)
{
    const xf_memory *memory = &wrapped->memory;
    size_t bytes = memory->bytes;
    xfer_buffer *buffer = malloc(sizeof *buffer);
    xf_loan *loan = malloc(sizeof *loan);
    if (!buffer || !loan) {
        free(buffer);
        free(loan);
        if (memory->handle)
            device->ops->window_destroy(memory->handle);
        return XF_NO_MEMORY();
    }
    *loan = (xf_loan){.slab = {.device = device, .memory = *memory, .range = {identity, bytes}},
                      .block = {.slab = &loan->slab, .bytes = bytes}};
    *buffer = (xfer_buffer){.device = device,
                            .kind = memory->kind,
                            .bytes = bytes,
                            .shape = {1, 1, {bytes, 1, 1}, bytes},
                            .refs = 1,
                            .loan = loan,
                            .bars = wrapped->bars,
                            .pageable = wrapped->pageable,
                            .block = bytes ? &loan->block : NULL,
                            .range = loan->slab.range,
                            .window = memory->handle};
    xf_device_ref(device);
    *out = buffer;
    return XFER_OK;
}

void xf_loan_owe(xfer_buffer *buffer, xf_return *due)
{
    buffer->loan->due = due;
}

/* A driver that keeps a copy brings the host's up to date for a mapping. */
static void make_current(const xfer_buffer *buffer, void *window)
{
    const xfer_device *device = buffer->device;
    void *mapped = NULL;
    if (device->ops->map(device->context, (xf_address){window, 0}, buffer->bytes, XFER_READ,
                         &mapped) == XFER_OK)
        (void)device->ops->unmap(device->context, window, mapped);
}

void xf_loan_end(xfer_buffer *buffer)
{
    xf_loan *loan = buffer->loan;
    void *window = loan->slab.memory.handle;
    xf_last_use use = {xf_clock_tick(), atomic_load(&buffer->queue), atomic_load(&buffer->exposed)};
    xf_error message;
    xf_error_save(&message, XFER_OK);
    if (loan->claim) {
        /* A capture on another backend stops the wait, but not the work on a window. */
        if (!xf_use_is_over(buffer->device, &use, true) && window)
            (void)xf_queues_wait(buffer->device, true);
        if (!loan->slab.memory.host)
            make_current(buffer, window);
    }
    if (loan->root)
        leave_root(loan->root);
    if (window)
        buffer->device->ops->window_destroy(window);
    if (loan->claim)
        xf_claim_drop(loan->claim);
    if (loan->due) {
        loan->due->use = use;
        xf_return_when_unused(buffer->device, loan->due);
    }
    free(loan);
    xf_error_restore(&message);
}

static xfer_status of_handle(xfer_backend backend, xfer_device *device, void *handle,
                             xfer_buffer **out)
{
    if (device->caps.info.backend != backend)
        return XF_FAIL(XFER_ERROR_INVALID, "%s is no %s device", device->caps.info.name,
                       xf_backends[backend].name);
    xf_wrapped wrapped = {.memory.kind = XFER_DEVICE};
    XF_TRY(device->ops->foreign->wrap_handle(device->context, handle, &wrapped));
    XF_TRY(xf_loan_create(device, &wrapped, 0, out));
    xf_loan *loan = (*out)->loan;
    uintptr_t start = xf_pools_address_of(device, wrapped.root);
    loan->root = start ? NULL : join_root(&wrapped);
    if (!start && !loan->root) {
        xfer_free(*out);
        *out = NULL;
        return XF_NO_MEMORY();
    }
    start = (start ? start : loan->root->addresses.start) + wrapped.offset;
    (*out)->range.start = loan->slab.range.start = start;
    return XFER_OK;
}

xfer_status xf_loan_of_handle(xfer_backend backend, xfer_device *device, void *handle,
                              xfer_buffer **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    if (!handle)
        return XF_FAIL(XFER_ERROR_INVALID, "the memory object is NULL");
    XF_TRY(xf_device_use(device, &device));
    xfer_status status = of_handle(backend, device, handle, out);
    xf_device_unref(device);
    return status;
}

static xfer_status show_to_driver(xfer_device *device, bool read_only, xf_wrapped *wrapped)
{
    const xf_foreign_ops *ops = device->ops->foreign;
    xf_memory *memory = &wrapped->memory;
    if (!ops)
        return XFER_OK;
    if (ops->address_of)
        return ops->address_of(device->context, (uintptr_t)memory->host, &memory->device_address);
    if (memory->bytes > device->caps.info.max_buffer_bytes)
        return XF_FAIL(XFER_ERROR_TOO_LARGE,
                       "%zu bytes is too large: the largest buffer on %s is %zu", memory->bytes,
                       device->caps.info.name, device->caps.info.max_buffer_bytes);
    return ops->wrap_host(device->context, &device->caps, read_only, wrapped);
}

static xfer_status of_host(xfer_device *device, const xfer_memory_desc *desc, xfer_buffer **out,
                           bool *shared)
{
    xf_wrapped wrapped = {{XFER_ZERO_COPY, desc->bytes, .host = (char *)desc->ptr}, .shared = true};
    xf_claim *claim = NULL;
    XF_TRY(desc->bytes ? xf_claim_take(device, desc, &claim) : XFER_OK);
    xfer_status status = claim ? show_to_driver(device, desc->read_only, &wrapped) : XFER_OK;
    if (status == XFER_OK)
        status = xf_loan_create(device, &wrapped, (uintptr_t)desc->ptr, out);
    if (status == XFER_OK) {
        (*out)->loan->claim = claim;
        (*out)->read_only = desc->read_only;
        if (shared)
            *shared = wrapped.shared;
    } else if (claim) {
        xf_claim_drop(claim);
    }
    return status;
}

static xfer_status wrap_host(const xfer_memory_desc *desc, xfer_buffer **out, bool *shared)
{
    xfer_device *device = NULL;
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    XF_TRY(xf_memory_desc_open(desc, &device));
    xfer_status status = of_host(device, desc, out, shared);
    xf_device_unref(device);
    return status;
}

xfer_status xfer_wrap_host(const xfer_memory_desc *desc, xfer_buffer **out, bool *shared)
{
    return XF_PUBLIC(wrap_host(desc, out, shared));
}
