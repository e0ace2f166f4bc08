/* The copies that measure a device, and the figures that their times imply. Pure. */
#ifndef XF_PROBE_H
#define XF_PROBE_H

#include "core/policy/plan.h"

#define XF_PROBES 31
#define XF_PROBE_SPAN (4 * XF_MIB) /* Of either side, at most. */

typedef enum {
    XF_PROBE_PINNED, /* Or within the device. */
    XF_PROBE_STALE,  /* Pinned too. Every other upload has its source written just before. */
    XF_PROBE_PAGEABLE,
    XF_PROBE_FLIPPED, /* So that each row is a driver call. */
    XF_PROBE_SHARED   /* Too short to tell on a discrete GPU, whose driver states the rate. */
} xf_probe_sort;

typedef struct {
    xf_figure figure; /* The one that it settles, given those of the probes before it. */
    xfer_strategy strategy;
    xf_direction direction;
    xf_probe_sort sort;
    size_t run, rows; /* With more than one row, the device side has gaps. */
    size_t threads;
} xf_probe;

extern const xf_probe xf_probes[XF_PROBES];

/* Lays the probe out, at a fraction of its size for a device that is too slow for all of it, and
 * plans it. False where it has nothing to tell. */
bool xf_probe_plan(const xf_profile *profile, const xf_probe *probe, size_t divisor,
                   xf_layout *layout, xf_plan *plan);

/* The quickest of the passes, at the largest size tried. */
typedef struct {
    float ns; /* 0 if it has not run. */
    size_t divisor;
} xf_reading;

void xf_reading_add(xf_reading *reading, float ns, size_t divisor);

/* Moves each assumed figure as little as makes the model agree with its probe's reading. */
xf_figures xf_probes_fit(const xf_profile *profile, const xf_reading readings[XF_PROBES]);

#endif
