/* Start-up and first calls, as medians over fresh processes. */
#include "families.h"
#include "measure.h"
#include "problem.h"

enum { COLD_PROCESSES = 5, WARM_PROCESSES = 3 };

/* The driver's own start varies by more than libxfer adds to it. So libxfer's part is also timed by
 * itself, once the driver has started and made a copy. */
void run_cold_start(bench_session *session, const bench_case *which, bench_result *out)
{
    if (!session->driver->start_alone) {
        problem_set(BENCH_NOT_RUN, "the device has no driver to start");
        return;
    }
    double whole[FRESH_DRIVER + 1][COLD_PROCESSES], after_driver[COLD_PROCESSES];
    for (int i = 0; i < COLD_PROCESSES; i++) {
        for (fresh_job job = FRESH_XFER; job <= FRESH_DRIVER; job++) {
            fresh_request request = {job, session->machine.device, which->src, which->bytes};
            fresh_seconds found;
            if (!fresh_run(&request, &found))
                return;
            whole[job][i] = found.start_up;
            after_driver[i] = found.after_driver;
        }
    }
    out->seconds = (bench_pair){median_of(whole[FRESH_XFER], COLD_PROCESSES),
                                median_of(whole[FRESH_DRIVER], COLD_PROCESSES)};
    out->samples = COLD_PROCESSES;
    out->rivals[0] = (bench_rival){"libxfer in a context that has started",
                                   median_of(after_driver, COLD_PROCESSES)};
}

static bool time_first_calls(const fresh_request *request, warm_figures *out)
{
    double first[STEPS][WARM_PROCESSES], later[STEPS][WARM_PROCESSES];
    for (int i = 0; i < WARM_PROCESSES; i++) {
        fresh_seconds found;
        if (!fresh_run(request, &found))
            return false;
        for (warm_step step = 0; step < STEPS; step++) {
            first[step][i] = found.first[step];
            later[step][i] = found.later[step];
        }
    }
    *out = (warm_figures){.host = request->host, .bytes = request->bytes};
    for (warm_step step = 0; step < STEPS; step++) {
        out->seconds.first[step] = median_of(first[step], WARM_PROCESSES);
        out->seconds.later[step] = median_of(later[step], WARM_PROCESSES);
    }
    return true;
}

void run_after_warm_up(bench_session *session, const bench_case *which, bench_result *out)
{
    warm_step step = which->family == BENCH_WARM_ALLOC ? STEP_ALLOCATE
                     : which->dst == XFER_DEVICE       ? STEP_UP
                                                       : STEP_DOWN;
    fresh_request request = {FRESH_WARM, session->machine.device, bench_outer_kind(which),
                             which->bytes};
    warm_figures *known = &session->last_warm_up;
    if ((known->host != request.host || known->bytes != request.bytes) &&
        !time_first_calls(&request, known))
        return;
    out->seconds.xfer = known->seconds.first[step];
    out->samples = WARM_PROCESSES;
    result_refer(out, "later calls", known->seconds.later[step]);
}
