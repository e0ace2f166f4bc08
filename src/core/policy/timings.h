/* What the application's own copies took, as a multiple of what the model said.
 *
 * Copies of one sort (direction, memory, and roughly size and shape) share a record. Nothing is
 * locked: a race can lose or misfile a sample, which costs only speed, and only until the next. */
#ifndef XF_TIMINGS_H
#define XF_TIMINGS_H

#include "core/policy/plan.h"

typedef struct {
    _Alignas(XF_CACHE_LINE) _Atomic uint64_t sort; /* 0 in an unused record. */
    _Atomic uint32_t copies, excuses;
    _Atomic uint64_t samples[XF_STRATEGIES]; /* The latest four, of 16 bits each. */
} xf_record;

typedef struct {
    xf_record records[1024];
} xf_timings;

void xf_timings_clear(xf_timings *timings);

/* NULL for a new sort, unless it may `displace` a less used one. */
xf_record *xf_timings_find(xf_timings *timings, const xf_request *request, bool displace);

void xf_record_add(xf_record *record, xfer_strategy strategy, float ratio);

/* For a copy that had to wake the workers, and so says little about those that follow it: whether
 * to leave it out. Where they always have to be woken, that soon stops. */
bool xf_record_excuse(xf_record *record);

/* Scales the routes' times, and gives a mask of those that it had samples for. */
uint64_t xf_record_correct(const xf_record *record, xf_routes *routes);

/* Counts a copy that can be timed, and gives the route to time, or XFER_STRATEGY_AUTO to run `best`
 * untimed. `routes` are corrected. `favourite` is worth a trial however slow it seems. */
xfer_strategy xf_record_next(xf_record *record, const xf_routes *routes, xfer_strategy best,
                             xfer_strategy favourite);

/* Whether the next copy is one of the few after which the losers have been given another chance. */
bool xf_record_in_review(const xf_record *record);

#endif
