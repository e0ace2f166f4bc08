#include "core/access/lease.h"

#include "core/view/overlap.h"

#include <string.h>

/* How far to look for a shadow to share. */
#define RECENT_LEASES 16

static void init(xf_lease *lease, const xfer_view *view, xf_range span, xfer_access access)
{
    lease->view = *view;
    lease->span = span;
    lease->access = access;
    lease->queue = NULL;
    lease->call = NULL;
    lease->where = XF_AT_DEVICE;
    lease->maps = false;
    lease->exclusive = access != XFER_READ;
    lease->footprint.count = 0;
    atomic_init(&lease->shadow, NULL);
}

xfer_status xf_lease_init(xf_lease *lease, const xfer_view *view, const xf_reach *reach,
                          xfer_access access, xfer_queue *queue)
{
    size_t offset = view->origin - reach->below;
    XF_TRY(xf_buffer_check_span(view->buffer, offset, reach->span));
    if (access != XFER_READ && !xf_view_is_plain_bytes(view))
        XF_TRY(xf_check_distinct(view));
    init(lease, view, (xf_range){offset, reach->span}, access);
    lease->queue = queue;
    return XFER_OK;
}

/* Why `wanted` cannot be had beside `held`, as the end of a sentence, or NULL. */
static const char *objection(const xf_lease *held, const xf_lease *wanted)
{
    if (wanted->call && wanted->call == held->call)
        return NULL;
    bool writes = held->access != XFER_READ || wanted->access != XFER_READ;
    if (held->maps != wanted->maps || (held->maps && !held->exclusive))
        return held->exclusive || writes ? ", and the driver maps this buffer as a whole" : NULL;
    if (!writes ||
        (held->footprint.count && !xf_footprints_meet(&held->footprint, &wanted->footprint)))
        return NULL;
    if (xf_ranges_overlap(held->span.start, held->span.bytes, wanted->span.start,
                          wanted->span.bytes) &&
        xf_check_disjoint(&held->view, held->span.start, &wanted->view, wanted->span.start) !=
            XFER_OK)
        return "";
    return held->where != wanted->where
               ? ", and interleaved views cannot be on the host and the device at once"
               : NULL;
}

static const char *holder_of(const xf_lease *lease)
{
    if (lease->call)
        return "by another thread's call";
    return lease->queue ? "on a queue" : "on the host";
}

static xfer_status check_against_held(const xf_lease *lease)
{
    const xf_lease *held = atomic_load_explicit(&lease->view.buffer->leases, memory_order_relaxed);
    for (; held && (held->exclusive || lease->access != XFER_READ); held = held->next) {
        const char *why = objection(held, lease);
        if (why)
            return XF_FAIL(XFER_ERROR_BUSY,
                           "a view of %zu bytes at offset %zu is acquired for %s %s%s: release it "
                           "first",
                           held->span.bytes, (size_t)held->span.start,
                           held->access == XFER_READ ? "reading" : "writing", holder_of(held), why);
    }
    return XFER_OK;
}

static void put_after(xfer_buffer *buffer, xf_lease *previous, xf_lease *lease)
{
    if (previous)
        previous->next = lease;
    else
        atomic_store_explicit(&buffer->leases, lease, memory_order_release);
    if (lease)
        lease->previous = previous;
}

xfer_status xf_lease_take(xf_lease *lease)
{
    XF_TRY(check_against_held(lease));
    xfer_buffer *buffer = lease->view.buffer;
    xf_lease *previous = NULL;
    xf_lease *next = atomic_load_explicit(&buffer->leases, memory_order_relaxed);
    lease->exclusive |= lease->maps && next && next->exclusive;
    for (; !lease->exclusive && next && next->exclusive; next = next->next)
        previous = next;
    put_after(buffer, lease, next);
    put_after(buffer, previous, lease);
    return XFER_OK;
}

void xf_lease_end(xf_lease *lease)
{
    put_after(lease->view.buffer, lease->previous, lease->next);
}

static bool same_view(const xfer_view *a, const xfer_view *b)
{
    return a->origin == b->origin && a->elem_size == b->elem_size && a->axes == b->axes &&
           memcmp(a->extent, b->extent, a->axes * sizeof *a->extent) == 0 &&
           memcmp(a->stride, b->stride, a->axes * sizeof *a->stride) == 0;
}

xfer_buffer *xf_lease_shadow_to_share(const xf_lease *lease)
{
    const xf_lease *other = lease->exclusive ? NULL : lease->next;
    for (size_t i = 0; other && i < RECENT_LEASES; i++, other = other->next) {
        xfer_buffer *shadow = atomic_load(&other->shadow);
        if (shadow && other->queue == lease->queue && same_view(&other->view, &lease->view))
            return shadow;
    }
    return NULL;
}

xfer_status xf_leases_allow(xfer_buffer *buffer, const xfer_view *view, xf_range span, bool writes)
{
    if (!atomic_load(&buffer->leases))
        return XFER_OK;
    xf_lease wanted;
    span.start -= buffer->range.start;
    init(&wanted, view, span, writes ? XFER_WRITE : XFER_READ);
    wanted.view.buffer = buffer;
    pthread_mutex_lock(&buffer->device->lock);
    xfer_status status = check_against_held(&wanted);
    pthread_mutex_unlock(&buffer->device->lock);
    return status;
}
