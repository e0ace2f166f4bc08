#include "families.h"
#include "problem.h"

#include <math.h>
#include <stdio.h>

static family_runner *const runners[] = {
    [BENCH_COPY] = run_transfer,           [BENCH_FILL] = run_transfer,
    [BENCH_STAGING] = run_staging,         [BENCH_IDLE] = run_idle,
    [BENCH_FIRST_ALLOC] = run_first_alloc, [BENCH_REUSE] = run_reuse,
    [BENCH_BUSY_FREE] = run_busy_free,     [BENCH_EXCESS] = run_excess,
};

static const bench_result no_figures = {
    .seconds = {NAN, NAN},
    .rate = {NAN, NAN},
    .device_bytes = {NAN, NAN},
    .held_bytes = NAN,
    .ratio = NAN,
    .pinned_share = NAN,
};

static bool device_can(const xfer_device_info *device, const bench_case *which)
{
    if ((which->src == XFER_ZERO_COPY || which->dst == XFER_ZERO_COPY) &&
        !(device->features & XFER_FEATURE_ZERO_COPY))
        problem_set(BENCH_NOT_RUN, "the device has no zero-copy memory");
    if (which->bytes > device->max_buffer_bytes)
        problem_set(BENCH_NOT_RUN, "larger than the device's largest buffer");
    return problem_none();
}

void bench_run(bench_session *session, const bench_case *which, bench_result *out)
{
    problem_clear();
    *out = no_figures;
    if (device_can(&session->machine.device, which))
        runners[which->family](session, which, out);

    if (problem_none()) {
        out->ratio = out->seconds.driver / out->seconds.xfer;
        bench_judge(&session->machine, which, out);
    } else {
        *out = no_figures;
        out->outcome = problem_outcome();
        snprintf(out->reason, sizeof out->reason, "%s", bench_problem());
    }
}
