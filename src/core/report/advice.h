/* What a program could have done better, and what that would have saved. Pure. */
#ifndef XF_ADVICE_H
#define XF_ADVICE_H

#include "core/report/summary.h"

typedef enum {
    XF_ADVISE_BATCH,   /* `count` small copies of `bytes` in all came in `groups` streaks. */
    XF_ADVISE_PIN,     /* `groups` ranges of `bytes` in all were copied `count` times. */
    XF_ADVISE_OVERLAP, /* `count` blocking copies took turns with kernels `groups` times. */
    XF_ADVISE_POOL,    /* Pools grew `count` times, and `bytes` of that they had held before. */
    XF_ADVISE_WARM_UP, /* `count` calls that moved data paid one-time costs. */
    XF_ADVISE_FREE,    /* `count` buffers of `bytes` in all are still live. It saves no time. */
    XF_ADVICE_SORTS
} xf_advice_sort;

typedef struct {
    xf_advice_sort sort;
    double saving_ns;
    uint64_t count, groups, bytes;
    bool needs_new_memory; /* xfer_pin() does not work on a device that would gain by it. */
    uint64_t kinds;        /* The pools, as a mask. */
} xf_advice;

/* From a finished summary: at most one piece of each sort, over all devices, the largest saving
 * first. Returns how many. */
size_t xf_advise(const xf_summary *summary, xf_advice out[XF_ADVICE_SORTS]);

/* Whether the device's uploads and downloads cross a link. */
bool xf_has_link(const xf_device_facts *facts);

#endif
