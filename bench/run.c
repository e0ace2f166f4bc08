#include "families.h"
#include "problem.h"

#include <math.h>
#include <stdio.h>

static family_runner *const runners[] = {
    [BENCH_COPY] = run_transfer,
    [BENCH_FILL] = run_transfer,
    [BENCH_STAGING] = run_staging,
    [BENCH_IDLE] = run_idle,
    [BENCH_FIRST_ALLOC] = run_first_alloc,
    [BENCH_REUSE] = run_reuse,
    [BENCH_BUSY_FREE] = run_busy_free,
    [BENCH_EXCESS] = run_excess,
    [BENCH_BOX] = run_box,
    [BENCH_NARROW] = run_box,
    [BENCH_SPARSE] = run_box,
    [BENCH_WIDE] = run_box,
    [BENCH_VOLUME] = run_volume,
    [BENCH_LAYOUT] = run_layout,
    [BENCH_BOX_FILL] = run_box_fill,
    [BENCH_BATCH] = run_batch,
    [BENCH_SCRATCH] = run_scratch,
    [BENCH_RANDOM] = run_random,
    [BENCH_CHOICE] = run_choice,
    [BENCH_PLANNING] = run_planning,
    [BENCH_PLACEMENT] = run_placement,
    [BENCH_EDITS] = run_edits,
    [BENCH_WRAPPED] = run_wrapped,
    [BENCH_DROP_IN] = run_drop_in,
    [BENCH_BEHIND_KERNEL] = run_behind_kernel,
    [BENCH_ACROSS] = run_across,
    [BENCH_MANY_BUFFERS] = run_many_buffers,
    [BENCH_MANY_THREADS] = run_many_threads,
    [BENCH_BUSY_CORES] = run_busy_cores,
    [BENCH_REFUSAL] = run_refusal,
    [BENCH_IDLE_CALL] = run_overhead,
    [BENCH_CHEAP_ALLOC] = run_overhead,
    [BENCH_CHEAP_COPY] = run_overhead,
    [BENCH_SPAN] = run_span,
    [BENCH_COLD_START] = run_cold_start,
    [BENCH_WARM_ALLOC] = run_after_warm_up,
    [BENCH_WARM_COPY] = run_after_warm_up,
};

static const bench_result no_figures = {
    .seconds = {NAN, NAN},
    .rate = {NAN, NAN},
    .device_bytes = {NAN, NAN},
    .held_bytes = NAN,
    .ratio = NAN,
    .pinned_share = NAN,
    .reference_seconds = NAN,
    .reference_share = NAN,
    .scratch_bytes = NAN,
    .copied_bytes = NAN,
};

void result_begin(bench_result *out)
{
    problem_clear();
    *out = no_figures;
}

void result_end(bench_result *out)
{
    if (problem_none()) {
        out->ratio = out->seconds.driver / out->seconds.xfer;
        return;
    }
    bench_result spoiled = *out;
    *out = no_figures;
    out->survey = spoiled.survey;
    out->choices = spoiled.choices;
    out->outcome = problem_outcome();
    snprintf(out->reason, sizeof out->reason, "%s", bench_problem());
}

void result_refer(bench_result *out, const char *reference, double seconds)
{
    out->reference = reference;
    out->reference_seconds = seconds;
    out->reference_share = seconds / out->seconds.xfer;
}

void bench_run(bench_session *session, const bench_case *which, bench_result *out)
{
    result_begin(out);
    if (session_can_hold(session, which->dst == XFER_ZERO_COPY || which->src == XFER_ZERO_COPY,
                         bench_span(which)))
        runners[which->family](session, which, out);
    result_end(out);
    if (problem_none())
        bench_judge(&session->machine, which, out);
}
