#include "core/copy/slots.h"

#include "core/memory/buffer.h"
#include "core/memory/foreign.h"
#include "core/queue/queue.h"
#include "core/view/layout.h"

#include <stdlib.h>
#include <xfer/xfer.h>

/* To each driver, another's pinned memory is pageable. So one supplies a slab and the other locks
 * it, which is too slow to repeat for each copy. */
typedef struct xf_doubly_pinned {
    struct xf_doubly_pinned *next;
    xf_slab *slab;
    xfer_device *locker;
    bool locked;
} doubly_pinned;

static struct {
    pthread_mutex_t lock;
    pthread_mutex_t trimming; /* Keeps the other device from closing under a release. */
    doubly_pinned *first;
} idle = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, NULL};

static bool involves(const doubly_pinned *entry, const xfer_device *device)
{
    return entry->slab->device == device || entry->locker == device;
}

static doubly_pinned *take_idle(const xfer_device *a, const xfer_device *b)
{
    pthread_mutex_lock(&idle.lock);
    doubly_pinned **link = &idle.first;
    while (*link && !(involves(*link, a) && involves(*link, b)))
        link = &(*link)->next;
    doubly_pinned *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&idle.lock);
    return found;
}

static xfer_status pin_doubly(xfer_device *supplier, xfer_device *locker, doubly_pinned **out)
{
    xf_slab *slab = NULL;
    XF_TRY(xf_slab_create(supplier, XFER_PINNED, XF_SLOTS_BYTES, &slab));
    *out = malloc(sizeof **out);
    if (!*out) {
        xf_slab_destroy(slab);
        return XF_NO_MEMORY();
    }
    /* If it cannot be locked, that side's copies are only slower. */
    bool locked = locker->ops->foreign->lock(locker->context, slab->range, true) == XFER_OK;
    **out = (doubly_pinned){NULL, slab, locker, locked};
    return XFER_OK;
}

static xfer_status take_doubly_pinned(xfer_device *const devices[2], xf_side supplier,
                                      xf_slots *out)
{
    xf_side locker = xf_other_side(supplier);
    out->doubly_pinned = take_idle(devices[supplier], devices[locker]);
    if (!out->doubly_pinned)
        XF_TRY(pin_doubly(devices[supplier], devices[locker], &out->doubly_pinned));
    const xf_slab *slab = out->doubly_pinned->slab;
    out->seen[supplier] = out->seen[locker] =
        (xf_operand){XF_SLOTS_BYTES, .span = slab->range, .host = slab->memory.host, .pinned = true,
                     .home = {XF_ANY, XF_ANY}};
    out->seen[locker].pinned = out->doubly_pinned->locked;
    return XFER_OK;
}

/* Each copy on a queue starts after the last has ended, so however many wait there, one set of
 * slots serves them all. */
static xfer_status take_queues_own(xfer_queue *queue, xfer_buffer **out)
{
    *out = atomic_load(&queue->bounce);
    if (!*out) {
        xfer_buffer *made = NULL;
        XF_TRY(xf_buffer_borrow(&(xfer_buffer_desc){XFER_PINNED, XF_SLOTS_BYTES, .queue = queue},
                                &made));
        if (atomic_compare_exchange_strong(&queue->bounce, out, made))
            *out = made;
        else
            xfer_free(made);
    }
    xf_buffer_ref(*out);
    return XFER_OK;
}

xfer_status xf_slots_take(xfer_device *const devices[2], xfer_queue *queue, size_t bytes,
                          xf_slots *out)
{
    /* The one that is more particular about where its pinned memory comes from. */
    xf_source wants[] = {devices[XF_DST]->caps.source[XFER_PINNED],
                         devices[XF_SRC]->caps.source[XFER_PINNED]};
    xf_side supplier = wants[XF_SRC] > wants[XF_DST] ? XF_SRC : XF_DST;
    *out = (xf_slots){0};
    if (devices[XF_DST]->ops != devices[XF_SRC]->ops && wants[supplier] == XF_SOURCE_DRIVER &&
        wants[xf_other_side(supplier)] == XF_SOURCE_ADOPTED)
        return take_doubly_pinned(devices, supplier, out);

    xfer_buffer_desc desc = {XFER_PINNED, bytes, .device = devices[supplier]};
    XF_TRY(queue && xf_devices_share_events(devices[XF_DST], devices[XF_SRC])
               ? take_queues_own(queue, &out->buffer)
               : xf_buffer_borrow(&desc, &out->buffer));
    xfer_view view = xfer_view_of(out->buffer);
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        XF_TRY(xf_operand_of(&view, &out->seen[side]));
        XF_TRY(xf_operand_seen_from(&out->seen[side], devices[side]));
    }
    return XFER_OK;
}

void xf_slots_give_back(xf_slots *slots)
{
    xfer_free(slots->buffer);
    if (slots->doubly_pinned) {
        pthread_mutex_lock(&idle.lock);
        slots->doubly_pinned->next = idle.first;
        idle.first = slots->doubly_pinned;
        pthread_mutex_unlock(&idle.lock);
    }
}

void xf_slots_trim(const xfer_device *device)
{
    pthread_mutex_lock(&idle.trimming);
    for (doubly_pinned *gone; (gone = take_idle(device, device)); free(gone)) {
        if (gone->locked)
            gone->locker->ops->foreign->unlock(gone->locker->context, gone->slab->range.start);
        xf_slab_destroy(gone->slab);
    }
    pthread_mutex_unlock(&idle.trimming);
}
