#include "core/queue/hazards.h"

#include "core/util.h"

static xf_range hull(xf_range a, xf_range b)
{
    uintptr_t start = xf_min(a.start, b.start);
    return (xf_range){start, xf_max(a.start + a.bytes, b.start + b.bytes) - start};
}

void xf_hazards_add(xf_hazards *hazards, xf_range range)
{
    xf_range *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < hazards->count; i++) {
        size_t growth = hull(hazards->ranges[i], range).bytes - hazards->ranges[i].bytes;
        if (growth < least) {
            least = growth;
            nearest = &hazards->ranges[i];
        }
    }
    if (nearest && (least <= range.bytes || hazards->count == XF_COUNT(hazards->ranges)))
        *nearest = hull(*nearest, range);
    else
        hazards->ranges[hazards->count++] = range;
}

void xf_hazards_add_all(xf_hazards *hazards, const xf_hazards *more)
{
    for (size_t i = 0; i < more->count; i++)
        xf_hazards_add(hazards, more->ranges[i]);
}

bool xf_hazards_overlap(const xf_hazards *hazards, xf_range range)
{
    for (size_t i = 0; i < hazards->count; i++)
        if (xf_ranges_overlap(hazards->ranges[i].start, hazards->ranges[i].bytes, range.start,
                              range.bytes))
            return true;
    return false;
}
