/* What the cases of one run share. */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include "arena.h"
#include "policy/choice.h"
#include "trace/fresh.h"

struct bench_session {
    bench_options options;
    bench_machine machine;
    xfer_device *device;
    xfer_queue *queue; /* Its stream is handed out, as in a program that launches kernels. */
    xfer_queue *private_queue;
    const baseline *driver;
    arena_set arenas;
    bench_pinned_rate pinned_rate;
    double spin_rounds_per_second; /* 0 until the spin kernel has been timed. */
    bench_shape *shapes;           /* Of the last random case. */
    choice_survey choices;
    warm_figures last_warm_up;
};

/* NULL, which is a problem, if this command was built without it. */
const baseline *session_baseline_of(const xfer_device_info *device);

/* Whether the device has such buffers. If not, the case is not run. */
bool session_can_hold(const bench_session *session, bool zero_copy, size_t bytes);

/* Device memory in use, by anyone; NAN if the driver does not tell. */
double session_used_bytes(const bench_session *session);

/* What a lease on a queue stands for. */
raw_memory session_leased_memory(const bench_session *session, const xfer_lease *lease);

#endif
