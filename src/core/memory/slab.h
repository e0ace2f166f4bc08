/* Slabs: whole allocations from the driver or the system, which pools and rings are made of. */
#ifndef XF_SLAB_H
#define XF_SLAB_H

#include "core/backend.h"
#include "core/memory/heap.h"
#include "core/memory/numa.h"
#include "core/memory/registry.h"

typedef struct xf_slab {
    xfer_device *device;
    xf_memory memory;
    /* The addresses that stand for it: the host's, else the device's, else reserved ones. */
    xf_range range;
    char *mapping; /* What core mapped, if anything. */
    xf_numa_claim place;

    /* The pool's. */
    xf_link link;
    xf_block *first;
    bool kept;             /* Reserved by a warm-up. */
    struct xf_zone *zones; /* The registry's: the buffers whose pointers were handed out. */
} xf_slab;

xfer_status xf_slab_create(xfer_device *device, xfer_kind kind, size_t bytes, xf_slab **out);

/* May wait for running kernels, unless the slab's source is XF_SOURCE_PAGES. */
void xf_slab_destroy(xf_slab *slab);

#endif
