/* Where an XFER_AUTO buffer goes. Pure. */
#ifndef XF_PLACEMENT_H
#define XF_PLACEMENT_H

#include "core/backend.h"

#include <xfer/placement.h>

typedef struct {
    size_t room;   /* The most that it can give without waiting or passing its limit. */
    size_t cached; /* What it holds unused. */
} xf_supply;

typedef struct {
    xfer_use use;
    size_t bytes;
    xf_supply pinned, zero_copy;
    size_t earlier_once; /* How many buffers for one pass the process has had. */
} xf_need;

/* The kinds are equal where one allocation serves both sides. */
xfer_placement xf_placement_for(const xf_caps *caps, const xf_need *need);

#endif
