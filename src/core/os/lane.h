/* Threads are dealt into lanes, so that what they write often can be kept apart. */
#ifndef XF_LANE_H
#define XF_LANE_H

#include "core/util.h"

#define XF_LANES 16

/* Data this far apart shares neither a cache line nor the pair that is fetched with it. */
#define XF_APART (2 * XF_CACHE_LINE)

/* Below XF_LANES, and the same for the thread's life. Other threads may have it too. */
size_t xf_lane(void);

#endif
