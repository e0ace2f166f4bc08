/* Why a route was taken, in one sentence. Pure. */
#ifndef XF_REASON_H
#define XF_REASON_H

#include "core/policy/plan.h"

/* For a route that the model alone prefers. */
const char *xf_reason_for(const xf_profile *profile, const xf_request *request,
                          const xf_routes *routes, xfer_strategy strategy);

/* Why a strategy is not among the possible routes, as a clause. */
const char *xf_reason_against(const xf_profile *profile, const xf_request *request,
                              xfer_strategy strategy);

#endif
