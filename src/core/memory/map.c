/* Host memory is mapped in place, zero-copy memory without a lasting pointer by its driver, and
 * other device memory through a pinned shadow. */
#include "core/memory/map.h"

#include "core/copy/copy.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"
#include "core/view/overlap.h"

#include <stdlib.h>
#include <xfer/xfer.h>

typedef struct xf_mapping {
    struct xf_mapping *next;
    xf_range span;
    xfer_access access;
    xfer_view view; /* Of the first map, which for writing is the only one. */
    size_t count;   /* Equal read maps share one mapping. 0 while it is being opened or closed. */
    void *low;      /* Where the host sees the span. */
    xfer_buffer *shadow;
} xf_mapping;

static bool driver_maps(const xfer_buffer *buffer)
{
    return buffer->device->pools[buffer->kind].whole_slabs;
}

/* The next three run under the device's lock. */

static xfer_status check_conflicts(xfer_buffer *buffer, xf_range span, bool writes)
{
    for (const xf_mapping *m = atomic_load(&buffer->mappings); m; m = m->next)
        if ((writes || m->access != XFER_READ) &&
            (driver_maps(buffer) ||
             xf_ranges_overlap(span.start, span.bytes, m->span.start, m->span.bytes)))
            return XF_FAIL(XFER_ERROR_BUSY,
                           "%zu bytes at offset %zu are mapped for %s: unmap them first",
                           m->span.bytes, m->span.start - buffer->range.start,
                           m->access == XFER_READ ? "reading" : "writing");
    return XFER_OK;
}

static xf_mapping *find_open(const xf_operand *at)
{
    xf_mapping *m = atomic_load(&at->buffer->mappings);
    while (m && !(m->count && m->span.start == at->span.start && m->span.bytes == at->span.bytes))
        m = m->next;
    return m;
}

static void unlink_mapping(xfer_buffer *buffer, const xf_mapping *mapping)
{
    xf_mapping *m = atomic_load(&buffer->mappings);
    if (m == mapping) {
        atomic_store(&buffer->mappings, mapping->next);
        return;
    }
    while (m->next != mapping)
        m = m->next;
    m->next = mapping->next;
}

xfer_status xf_mappings_allow(xfer_buffer *buffer, xf_range span, bool writes)
{
    if (!atomic_load(&buffer->mappings))
        return XFER_OK;
    pthread_mutex_lock(&buffer->device->lock);
    xfer_status status = check_conflicts(buffer, span, writes);
    pthread_mutex_unlock(&buffer->device->lock);
    return status;
}

/* From the span's start to the view's origin. */
static size_t lead_of(const xfer_view *view)
{
    xf_reach reach;
    (void)xf_view_check(view, &reach);
    return reach.below;
}

static xfer_status fetch(xfer_buffer *buffer, const xf_mapping *m)
{
    xfer_view span = xfer_view_bytes(NULL, m->span.bytes);
    span.buffer = buffer;
    span.origin = m->span.start - buffer->range.start;
    return xf_copy_views(xfer_view_of(m->shadow), span);
}

static xfer_status write_back(const xf_mapping *m)
{
    xfer_view shadow = m->view;
    shadow.buffer = m->shadow;
    shadow.origin = lead_of(&m->view);
    return xf_copy_views(m->view, shadow);
}

static xfer_status open_mapping(const xf_operand *at, xf_mapping *m)
{
    xfer_device *device = at->buffer->device;
    size_t lead = lead_of(&m->view);
    if (at->host) {
        m->low = at->host - lead;
        XF_TRY(xf_buffer_expose(at->buffer));
        return xf_device_order(device);
    }
    if (driver_maps(at->buffer)) {
        /* The driver would discard what lies between the rows too. */
        xfer_access access =
            m->access == XFER_DISCARD && at->bytes != at->span.bytes ? XFER_WRITE : m->access;
        XF_TRY(xf_device_order(device));
        return device->ops->map(device->context, xf_address_plus(at->address, -lead), m->span.bytes,
                                access, &m->low);
    }
    xfer_buffer_desc desc = {.kind = XFER_PINNED, .bytes = m->span.bytes, .device = device};
    if (xfer_buffer_create(&desc, &m->shadow) != XFER_OK) {
        desc.kind = XFER_PAGEABLE;
        XF_TRY(xfer_buffer_create(&desc, &m->shadow));
    }
    m->low = xfer_host_ptr(m->shadow);
    if (!m->low)
        return XFER_ERROR_OUT_OF_MEMORY;
    return m->access == XFER_DISCARD ? xf_device_order(device) : fetch(at->buffer, m);
}

static xfer_status undo_driver_map(xfer_buffer *buffer, const xf_mapping *m)
{
    xfer_device *device = buffer->device;
    return driver_maps(buffer)
               ? device->ops->unmap(device->context, atomic_load(&buffer->window), m->low)
               : XFER_OK;
}

/* Ends the opening or closing of a mapping. */
static void settle(xfer_buffer *buffer, xf_mapping *m, bool open)
{
    pthread_mutex_lock(&buffer->device->lock);
    if (open)
        m->count = 1;
    else
        unlink_mapping(buffer, m);
    pthread_mutex_unlock(&buffer->device->lock);
    if (!open) {
        xfer_free(m->shadow);
        free(m);
    }
}

void xf_mappings_drop(xfer_buffer *buffer)
{
    for (xf_mapping *m; (m = atomic_load(&buffer->mappings));) {
        (void)undo_driver_map(buffer, m);
        settle(buffer, m, false);
    }
}

static xfer_status locate(xfer_view view, xf_operand *out)
{
    XF_TRY(xf_check_process());
    XF_TRY(xf_operand_of(&view, out));
    if (out->bytes && !out->buffer)
        return XF_FAIL(XFER_ERROR_INVALID, "the view is not of a libxfer buffer");
    return XFER_OK;
}

static xfer_status map(xfer_view view, xfer_access access, void **out)
{
    if (!out)
        return XF_NULL(out);
    *out = NULL;
    if ((unsigned)access > XFER_DISCARD)
        return XF_FAIL(XFER_ERROR_INVALID, "unknown access %d", (int)access);
    xf_operand at;
    XF_TRY(locate(view, &at));
    if (!at.bytes)
        return XFER_OK;
    if (access != XFER_READ)
        XF_TRY(xf_check_distinct(&view));
    xfer_buffer *buffer = at.buffer;
    xf_mapping *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return XF_NO_MEMORY();

    pthread_mutex_lock(&buffer->device->lock);
    xfer_status status = check_conflicts(buffer, at.span, access != XFER_READ);
    xf_mapping *shared = status == XFER_OK ? find_open(&at) : NULL;
    if (shared) {
        shared->count++;
        *out = (char *)shared->low + lead_of(&view);
    } else if (status == XFER_OK) {
        *fresh = (xf_mapping){atomic_load(&buffer->mappings), at.span, access, .view = view};
        atomic_store(&buffer->mappings, fresh);
    }
    pthread_mutex_unlock(&buffer->device->lock);
    if (shared || status != XFER_OK) {
        free(fresh);
        return status;
    }

    status = open_mapping(&at, fresh);
    if (status == XFER_OK)
        *out = (char *)fresh->low + lead_of(&view);
    settle(buffer, fresh, status == XFER_OK);
    return status;
}

static xfer_status unmap(xfer_view view)
{
    xf_operand at;
    XF_TRY(locate(view, &at));
    if (!at.bytes)
        return XFER_OK;
    pthread_mutex_lock(&at.buffer->device->lock);
    xf_mapping *m = find_open(&at);
    bool last = m && --m->count == 0;
    pthread_mutex_unlock(&at.buffer->device->lock);
    if (!m)
        return XF_FAIL(XFER_ERROR_INVALID, "the %zu bytes at offset %zu are not mapped as one view",
                       at.span.bytes, at.span.start - at.buffer->range.start);
    if (!last)
        return XFER_OK;

    xfer_status status =
        m->shadow && m->access != XFER_READ ? write_back(m) : undo_driver_map(at.buffer, m);
    settle(at.buffer, m, status != XFER_OK);
    return status;
}

xfer_status xfer_map(xfer_view view, xfer_access access, void **out)
{
    return XF_PUBLIC(map(view, access, out));
}

xfer_status xfer_unmap(xfer_view view)
{
    return XF_PUBLIC(unmap(view));
}
