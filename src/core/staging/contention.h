/* How a worker tells that other threads want its core: over a stretch of its waking time, it was
 * preempted and got much less CPU time than that. These functions only do the sums. */
#ifndef XF_CONTENTION_H
#define XF_CONTENTION_H

#include "core/os/os.h"

/* Several of the scheduler's time slices, so that a passing collision does not count. */
#define XF_STRETCH (24 * XF_MS)
#define XF_MAX_RETREAT (500 * XF_MS)
#define XF_WARY (100 * XF_MS)

typedef struct {
    uint64_t start;      /* Of the stretch. Add to it the time spent asleep. */
    xf_usage used;       /* At its start. */
    unsigned strikes;    /* Contended stretches in a row. */
    uint64_t wary_until; /* Until then, spinning would take time from others. */
} xf_contention;

static inline bool xf_contention_due(const xf_contention *c, uint64_t now)
{
    return now - c->start >= XF_STRETCH;
}

/* Judges the stretch and starts the next. Returns how long worker `index` should stay away. That is
 * always 0 for worker 0, on which queued copies depend, and the lower ones come back first. */
static inline uint64_t xf_contention_judge(xf_contention *c, size_t index, uint64_t now,
                                           xf_usage used)
{
    /* Time can also go to page faults or to a hypervisor, which standing back would not help. */
    bool contended = used.preemptions - c->used.preemptions >= 2 &&
                     used.cpu_time - c->used.cpu_time < (now - c->start) / 3 * 2;
    unsigned strikes = (unsigned)xf_min(c->strikes + 1, 8);
    *c = (xf_contention){.start = now, .used = used};
    if (!contended)
        return 0;
    uint64_t retreat = xf_min((2 * XF_MS * index) << strikes, XF_MAX_RETREAT);
    c->strikes = strikes;
    c->wary_until = now + retreat + XF_WARY;
    return retreat;
}

#endif
