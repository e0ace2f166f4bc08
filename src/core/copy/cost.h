/* Predicted nanoseconds for each way of moving a layout, beyond the latency that all share. Pure.
 */
#ifndef XF_COST_H
#define XF_COST_H

#include "core/copy/plan.h"

#define XF_CALL_NS 2500 /* Of one more driver copy. */

/* For scratch memory, and for one more operation that waits for another. */
#define XF_RELAY_NS 10000

/* The contiguous bytes that one thread could copy in the time it takes to walk a side. */
size_t xf_cost_work(const xf_layout *layout, xf_side side);

uint64_t xf_cost_direct(const xf_profile *profile, xf_request request);
uint64_t xf_cost_staged(xf_request request, const xf_plan *plan, size_t work);
uint64_t xf_cost_kernel(xf_request request);

#endif
