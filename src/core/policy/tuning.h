/* How a device's profile comes to match the machine: probes first, then the timings of the
 * application's own copies. */
#ifndef XF_TUNING_H
#define XF_TUNING_H

#include "core/policy/probe.h"
#include "core/policy/timings.h"

/* The probes are repeated much later, so that a busy moment does not decide the figures. */
#define XF_PASSES 3

/* Values of `due_ns`. */
#define XF_FIRST_PROBE_NS 20000000
#define XF_NO_MORE_PROBES UINT64_MAX

typedef struct {
    xf_figures figures[1 + XF_PASSES]; /* As assumed or fixed, then after each pass. */
    xf_timings *timings;               /* NULL with a fixed profile. */
    /* Times on the clock. */
    _Atomic uint64_t pause_at; /* From then on, a copy that could use the workers is cold. */
    _Atomic uint64_t workers_up_at, workers_sleep_at;
    _Atomic uint64_t ringless_copies; /* Pageable ones, while the process had no ring. */

    /* Probes are paid for by the time of the copies that they could speed up. */
    _Atomic uint64_t earned_ns, due_ns, spent_ns;
    atomic_bool probing; /* Held for the rest. */
    size_t next;         /* Counts probes across passes. */
    xf_reading readings[XF_PROBES];
} xf_tuning;

/* Sets the device's profile too. */
void xf_tuning_open(xfer_device *device);
void xf_tuning_close(xfer_device *device);

/* probing.c. A probe that fails is left out, and the thread's message stays. */

/* The application has just waited for a blocking copy or for a queue, and holds none of libxfer's
 * locks, so this is the moment for the probes that are due. */
void xf_tuning_after_copy(xfer_device *device, const xf_plan *plan);
void xf_tuning_after_wait(xfer_device *device);

/* Finishes the first pass. */
void xf_tuning_warm_up(xfer_device *device);

#endif
