/* One thread's part of a strided copy. */
#ifndef XF_CPU_WALK_H
#define XF_CPU_WALK_H

#include "core/staging/cpu_copy.h"
#include "core/view/layout.h"

/* Copies `bytes` of the layout's packed order, from `from`. The pointers are the sides' origins.
 * Needs xf_cpu_fence() afterwards. */
void xf_cpu_walk(const xf_layout *layout, char *dst, const char *src, size_t from, size_t bytes,
                 xf_stores stores);

#endif
