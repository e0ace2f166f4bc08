/* From a raw pointer back to the buffer that it is in. */
#ifndef XF_REGISTRY_H
#define XF_REGISTRY_H

#include "core/error.h"

typedef struct {
    uintptr_t start;
    size_t bytes;
} xf_range;

struct xf_slab;

xfer_status xf_registry_add_slab(struct xf_slab *slab);
void xf_registry_remove_slab(struct xf_slab *slab);

/* Adding a buffer twice does no harm. */
xfer_status xf_registry_add(xfer_buffer *buffer);
void xf_registry_remove(xfer_buffer *buffer);

/* Sets *out to NULL for memory that is not libxfer's. Pool memory that no live buffer has handed
 * out is an error. */
xfer_status xf_registry_find(const void *ptr, xfer_buffer **out);

/* Whether any pool has memory in the range. */
bool xf_registry_overlaps(xf_range range);

/* Removes and returns the buffer from xfer_malloc that starts at `ptr`. Of two threads that free
 * one pointer, only one succeeds. */
xfer_status xf_registry_claim(const void *ptr, xfer_buffer **out);

#endif
