/* From a copy to its route: the model's routes, corrected by the device's timings, and the
 * caller's wishes. Each function takes a copy that is not empty and has been seen from `device`. */
#ifndef XF_DECIDE_H
#define XF_DECIDE_H

#include "core/copy/copy.h"
#include "core/policy/timings.h"

typedef struct {
    xf_plan plan;
    xf_record *record; /* If set, the copy is to be timed. */
    float model_ns;    /* What its time is then a multiple of. */
} xf_decision;

typedef enum {
    XF_ALONE,   /* A blocking copy. It may be timed, and sent on a route to try that. */
    XF_CROWDED, /* One beside other threads', whose routes would show in its time. */
    XF_UNSEEN   /* The call does not see when it starts and ends. */
} xf_setting;

/* Fails only for a forced strategy. */
xfer_status xf_decide(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                      xf_setting setting, xf_decision *out);

/* The quickest of the `allowed` strategies, a mask that has XF_DIRECT or XF_CPU. No driver call. */
xf_plan xf_decide_among(xfer_device *device, const xf_copy *copy, uint64_t allowed);

#endif
