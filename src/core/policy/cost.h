/* Predicted nanoseconds, from call to return, for each way of moving a layout. Pure. */
#ifndef XF_COST_H
#define XF_COST_H

#include "core/policy/plan.h"

/* The writes across the link that a run with ragged ends comes to, at the most. */
#define XF_RAGGED_WRITES 5

/* The contiguous bytes that one thread could copy in the time it takes to walk a side. */
size_t xf_cost_work(const xf_layout *layout, xf_side side);

float xf_cost_direct(const xf_figures *figures, const xf_caps *caps, const xf_request *request);
float xf_cost_kernel(const xf_figures *figures, const xf_caps *caps, const xf_request *request);

/* These two take the threads and the chunk from the plan. */
float xf_cost_staged(const xf_figures *figures, const xf_request *request, const xf_plan *plan,
                     size_t work);
float xf_cost_cpu(const xf_figures *figures, const xf_request *request, const xf_plan *plan,
                  size_t work);

/* `dma` is the driver's part of it. */
float xf_cost_parcel(const xf_figures *figures, const xf_caps *caps, const xf_request *request,
                     const xf_layout *dma, size_t work);

/* From the two legs' own times. */
float xf_cost_relayed(const xf_figures *figures, float link_ns, float within_ns);

#endif
