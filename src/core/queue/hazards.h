/* Host ranges that queued downloads have yet to write. Drivers read the source of a pageable upload
 * during the call, which is wrong if one of these overlaps it. The set is bounded and errs towards
 * overlap. */
#ifndef XF_HAZARDS_H
#define XF_HAZARDS_H

#include "core/memory/registry.h"

typedef struct {
    size_t count;
    xf_range ranges[8];
} xf_hazards;

void xf_hazards_add(xf_hazards *hazards, xf_range range);
void xf_hazards_add_all(xf_hazards *hazards, const xf_hazards *more);
bool xf_hazards_overlap(const xf_hazards *hazards, xf_range range);

#endif
