/* Remembers the memory that a batch has named so far, so that most entries need neither a driver
 * call nor the full checks. It only ever says yes: anything doubtful takes the ordinary road. */
#ifndef XF_LOCATOR_H
#define XF_LOCATOR_H

#include "core/copy/operand.h"
#include "core/util.h"

#define XF_MOST_RECALLED XF_MIB

/* A byte of memory. */
typedef struct {
    xf_address address; /* Where it is `in_reach` of kernels, as all device memory is. */
    uintptr_t host;     /* Unless it is on the device. */
    uintptr_t identity;
    bool on_device, pinned, in_reach;
} xf_place;

xf_place xf_place_of(const xf_operand *operand, const xfer_device *device);

/* `bytes` wraps around to go down. */
static inline void xf_place_move(xf_place *place, size_t bytes)
{
    place->address.offset += place->in_reach ? bytes : 0;
    place->host += bytes;
    place->identity += bytes;
}

typedef struct {
    const xfer_buffer *buffer; /* As views name it. */
    xf_range origins;
    xf_place first;
} xf_known_allocation;

typedef struct {
    const xfer_device *device;
    unsigned granule_log2;
    uintptr_t ordinary[1024]; /* Aligned blocks with only pageable memory, by number plus one. */
    xf_known_allocation known[4];
    size_t next;
} xf_locator;

void xf_locator_init(xf_locator *locator, const xfer_device *device);

/* Takes a view of plain bytes that passed every check, and its operand as the device sees it. */
void xf_locator_learn(xf_locator *locator, const xfer_view *view, const xf_operand *operand);

/* Finds a view of up to XF_MOST_RECALLED plain bytes, if they are certain to pass the same checks.
 */
static inline bool xf_locator_recall(const xf_locator *locator, const xfer_view *view,
                                     xf_place *out)
{
    uintptr_t granule = view->origin >> locator->granule_log2;
    if (!view->buffer && locator->ordinary[granule % XF_COUNT(locator->ordinary)] == granule + 1) {
        *out = (xf_place){.host = view->origin, .identity = view->origin};
        return true;
    }
    for (size_t i = 0; i < XF_COUNT(locator->known); i++) {
        const xf_known_allocation *known = &locator->known[i];
        size_t offset = view->origin - known->origins.start;
        if (known->buffer == view->buffer && offset < known->origins.bytes &&
            view->extent[0] <= known->origins.bytes - offset) {
            *out = known->first;
            xf_place_move(out, offset);
            return true;
        }
    }
    return false;
}

#endif
