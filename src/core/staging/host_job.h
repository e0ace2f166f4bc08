/* Work on host memory alone, shared with the workers and done on return. */
#ifndef XF_HOST_JOB_H
#define XF_HOST_JOB_H

#include "core/os/os.h"
#include "core/policy/plan.h"
#include "core/staging/cpu_copy.h"

#define XF_HOST_FEEDS 16

/* The pointers are the origins of the layout's sides. */
void xf_host_copy(char *dst, const char *src, const xf_layout *layout, const xf_plan *plan);
void xf_host_fill(char *dst, size_t bytes, const char *pattern, size_t pattern_bytes,
                  size_t threads);

/* Faults in fresh pages, which start at a huge page. */
void xf_host_touch(char *start, size_t bytes, size_t threads);

/* Whether a destination looks untouched, and is large enough for asking to pay. Faulting each
 * piece in with one call is then faster than taking a fault for each page. */
bool xf_host_untouched(const char *start, size_t bytes);

/* The piece size for such a destination: threads that fault within one page table take turns. */
static inline size_t xf_host_untouched_piece(size_t bytes, const xf_plan *plan)
{
    return xf_clamp((size_t)1 << xf_log2(bytes / plan->threads), plan->piece, XF_HUGE_PAGE);
}

#endif
