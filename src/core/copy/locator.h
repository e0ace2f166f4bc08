/* Remembers the memory that a batch has named so far, so that most entries need neither a driver
 * call nor the full checks. It only ever says yes: anything doubtful takes the ordinary road. */
#ifndef XF_LOCATOR_H
#define XF_LOCATOR_H

#include "core/copy/operand.h"
#include "core/util.h"

/* A byte of memory. A host address is an offset with no window. */
typedef struct {
    xf_address address;
    uintptr_t identity;
    bool on_device, pinned;
} xf_place;

static inline xf_place xf_place_of(const xf_operand *operand)
{
    xf_address host = {NULL, (uintptr_t)operand->host};
    return (xf_place){operand->on_device ? operand->address : host, operand->span.start,
                      operand->on_device, operand->pinned};
}

typedef struct {
    const xfer_buffer *buffer; /* As views name it. */
    xf_range origins;
    xf_place first;
} xf_known_allocation;

typedef struct {
    unsigned granule_log2;
    uintptr_t ordinary[1024]; /* Aligned blocks with only pageable memory, by number plus one. */
    xf_known_allocation known[4];
    size_t next;
} xf_locator;

void xf_locator_init(xf_locator *locator, const xfer_device *device);

/* Takes a view of plain bytes that has passed every check, and its operand as the device sees it.
 */
void xf_locator_learn(xf_locator *locator, const xfer_view *view, const xf_operand *operand);

/* Finds a view of plain bytes, which are few, if they are certain to pass the same checks. */
static inline bool xf_locator_recall(const xf_locator *locator, const xfer_view *view,
                                     xf_place *out)
{
    uintptr_t granule = view->origin >> locator->granule_log2;
    if (!view->buffer && locator->ordinary[granule % XF_COUNT(locator->ordinary)] == granule + 1) {
        *out = (xf_place){{NULL, view->origin}, view->origin, false, false};
        return true;
    }
    for (size_t i = 0; i < XF_COUNT(locator->known); i++) {
        const xf_known_allocation *known = &locator->known[i];
        size_t offset = view->origin - known->origins.start;
        if (known->buffer == view->buffer && offset < known->origins.bytes &&
            view->extent[0] <= known->origins.bytes - offset) {
            *out = known->first;
            out->address.offset += offset;
            out->identity += offset;
            return true;
        }
    }
    return false;
}

#endif
