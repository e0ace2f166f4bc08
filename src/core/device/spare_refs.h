/* References that a lane has dropped and may take again, without touching the count that all
 * threads share. They are kept only while something else holds the object open. */
#ifndef XF_SPARE_REFS_H
#define XF_SPARE_REFS_H

#include "core/os/lane.h"

typedef struct {
    atomic_bool kept;
    struct {
        char gap[XF_APART - sizeof(atomic_size_t)];
        atomic_size_t count;
    } lanes[XF_LANES];
    char gap[XF_APART];
} xf_spare_refs;

static inline bool xf_spare_take(xf_spare_refs *spare)
{
    atomic_size_t *count = &spare->lanes[xf_lane()].count;
    size_t seen = atomic_load(count);
    while (seen && !atomic_compare_exchange_weak(count, &seen, seen - 1)) {
    }
    return seen != 0;
}

/* If this gives false, the reference is still the caller's. */
static inline bool xf_spare_keep(xf_spare_refs *spare)
{
    if (!atomic_load(&spare->kept))
        return false;
    atomic_fetch_add(&spare->lanes[xf_lane()].count, 1);
    /* xf_spare_end() may have passed this lane in between. */
    return atomic_load(&spare->kept) || !xf_spare_take(spare);
}

/* Stops keeping them, and drops them from `refs`. The caller holds another. */
static inline void xf_spare_end(xf_spare_refs *spare, atomic_size_t *refs)
{
    atomic_store(&spare->kept, false);
    for (size_t lane = 0; lane < XF_LANES; lane++)
        atomic_fetch_sub(refs, atomic_exchange(&spare->lanes[lane].count, 0));
}

#endif
