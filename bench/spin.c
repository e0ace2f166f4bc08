#include "spin.h"

#include "machine.h"
#include "problem.h"

#include <math.h>

enum { TRIAL_ROUNDS = 1 << 20, TRIALS = 3, MAX_ROUNDS = 1 << 27 };
#define START_SECONDS 1e-3

bool spin_prepare(bench_session *session, raw_memory out)
{
    const baseline *driver = session->driver;
    if (session->spin_rounds_per_second > 0)
        return true;
    if (!driver->load_spin) {
        problem_set(BENCH_NOT_RUN, "the device runs no kernels in the background");
        return false;
    }
    if (!driver->load_spin())
        return false;

    /* The fastest trial is the one without loading costs and clock ramps. */
    double fastest = INFINITY;
    for (int i = 0; i < TRIALS; i++) {
        double start = machine_now();
        driver->spin(false, out, TRIAL_ROUNDS);
        driver->wait();
        fastest = fmin(fastest, machine_now() - start);
    }
    if (problem_none())
        session->spin_rounds_per_second = TRIAL_ROUNDS / fastest;
    return problem_none();
}

uint32_t spin_rounds(const bench_session *session, double seconds)
{
    return (uint32_t)fmin(seconds * session->spin_rounds_per_second, MAX_ROUNDS);
}

void spin_start(bench_session *session, bool on_xfer_queue, raw_memory out, double seconds)
{
    session->driver->spin(on_xfer_queue, out, spin_rounds(session, seconds));
    /* Not a sleep, which would leave the core cold for the microseconds that are timed next. */
    for (double end = machine_now() + START_SECONDS; machine_now() < end;)
        continue;
}
