/* Buffers: a block from a pool, and what is known about who may be using it. */
#ifndef XF_BUFFER_H
#define XF_BUFFER_H

#include "core/device/device.h"
#include "core/memory/foreign.h"
#include "core/memory/shape.h"

struct xfer_buffer {
    xfer_device *device;
    xfer_kind kind;
    size_t bytes;
    xf_shape shape;
    bool raw;           /* From xfer_malloc. */
    atomic_size_t refs; /* The handle, and whatever has to outlast it. */
    bool claimed;       /* By xfer_free_ptr, which has taken it out of the registry. */
    bool read_only;
    bool pageable;            /* Wrapped memory that is not page-locked, whatever its kind. */
    unsigned bars;            /* XF_BARS_* bits; only a wrapped buffer has any. */
    struct xf_loan *loan;     /* For memory that is not from a pool. */
    struct xf_mirror *mirror; /* Of an XFER_AUTO buffer that is not empty. */
    xf_label *label;          /* If it has a name, or was made while tracing was on. */
    xf_block *block;          /* NULL in an empty buffer, and with a mirror. */
    xf_range range;

    _Atomic(void *) window; /* Made at first need, since that costs more than the allocation. */
    atomic_bool exposed;    /* The application has a pointer or handle, and it is registered. */
    _Atomic uint64_t queue; /* The id of the one queue that has used it, XF_MANY_QUEUES, or 0. */
    /* Changed under the lock of its mirror, or else its device. */
    _Atomic(struct xf_lease *) leases;
};

#define XF_MANY_QUEUES UINT64_MAX

#define XF_NO_LASTING_POINTER "XFER_AUTO memory has no lasting pointer: use xfer_acquire"

/* For libxfer's own use within a call: `desc` names a queue or a device, and the block may be
 * larger than it asks for. With a queue it never waits, since the work that it would wait for may
 * be the application's. */
xfer_status xf_buffer_borrow(const xfer_buffer_desc *desc, xfer_buffer **out);

/* xfer_buffer_create() that gives XFER_ERROR_OUT_OF_MEMORY where that would wait or trim. */
xfer_status xf_buffer_try_create(const xfer_buffer_desc *desc, xfer_buffer **out);

/* Keeps the buffer whole until a matching xfer_free(), before or after the application's own. Call
 * that with no lock held. */
static inline void xf_buffer_ref(xfer_buffer *buffer)
{
    atomic_fetch_add(&buffer->refs, 1);
}

/* These take a buffer that has a block. */

/* NULL where there is no lasting one. */
static inline char *xf_buffer_host(const xfer_buffer *buffer)
{
    char *host = buffer->block->slab->memory.host;
    return host ? host + buffer->block->offset : NULL;
}

/* Whether the host reaches it only through the driver's map call. */
static inline bool xf_buffer_driver_maps(const xfer_buffer *buffer)
{
    return buffer->kind == XFER_ZERO_COPY && !xf_buffer_host(buffer);
}

/* Whether the application's kernels may be given its address or window. Pinned memory's window
 * never leaves the library, since it may be all of a slab. */
static inline bool xf_buffer_serves_kernels(const xfer_buffer *buffer)
{
    const xf_memory *memory = &buffer->block->slab->memory;
    return memory->device_address || (memory->handle && buffer->kind != XFER_PINNED);
}

/* A window starts at the buffer, except for pinned memory where `windows_race`. */
xfer_status xf_buffer_device_address(xfer_buffer *buffer, xf_address *out);

/* Call before a pointer or handle leaves the library. */
xfer_status xf_buffer_expose(xfer_buffer *buffer);

/* Call when work on the buffer is left on a queue. */
void xf_buffer_note_use(xfer_buffer *buffer, const xfer_queue *queue);

static inline xfer_status xf_buffer_check_span(const xfer_buffer *buffer, size_t offset,
                                               size_t span)
{
    if (offset > buffer->bytes || span > buffer->bytes - offset)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "%zu bytes at offset %td run past the end of a buffer of %zu", span,
                       (ptrdiff_t)offset, buffer->bytes);
    return XFER_OK;
}

#endif
