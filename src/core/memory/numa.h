/* Keeps a GPU's pinned slabs on the NUMA node nearest to it, and the workers on the nodes of the
 * GPUs that have such slabs. Where that cannot be done, everything works as on one node. */
#ifndef XF_NUMA_H
#define XF_NUMA_H

#include "core/backend.h"

/* One slab's place. All zero for a slab that has none. */
typedef struct {
    struct xf_site *site;
    const char *failure; /* Why its pages are not on the node. */
    bool by_thread;
} xf_numa_claim;

/* Comes before a slab's pages exist. They are `memory`'s, if it has a host address already, and
 * otherwise those that the driver allocates on this thread before xf_numa_settle(). */
void xf_numa_aim(xfer_device *device, const xf_memory *memory, xf_numa_claim *claim);

/* Follows each aim, with NULL if the slab could not be made. */
void xf_numa_settle(xf_numa_claim *claim, const xf_memory *memory);

void xf_numa_release(xf_numa_claim *claim);

typedef struct {
    int node;
    bool memory, workers; /* Whether they are on it now. */
    const char *detail;   /* Why one of them is not, or "". */
} xf_numa_report;

xf_numa_report xf_numa_describe(xfer_device *device);

#endif
