#include "measure.h"

#include "machine.h"
#include "problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SAMPLES = 1 << 16 };

static double samples[SIDE_COUNT][MAX_SAMPLES];
static size_t taken[SIDE_COUNT];

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* NAN for a side that did not run. Leaves the side's samples sorted. */
static double median(side who)
{
    size_t count = taken[who];
    if (count == 0)
        return NAN;
    qsort(samples[who], count, sizeof(double), ascending);
    return (samples[who][(count - 1) / 2] + samples[who][count / 2]) / 2;
}

static side faster_driver_way(void)
{
    bool only_alt = taken[SIDE_DRIVER_ALT] > 0 && taken[SIDE_DRIVER] == 0;
    return only_alt || median(SIDE_DRIVER_ALT) < median(SIDE_DRIVER) ? SIDE_DRIVER_ALT
                                                                     : SIDE_DRIVER;
}

static void run_block(const measure_plan *plan, side who)
{
    double *seconds = &samples[who][taken[who]];
    for (unsigned i = 0; i < plan->repeats; i++)
        seconds[i] = NAN;
    plan->block(plan->context, who, seconds);
    for (unsigned i = 0; i < plan->repeats && !isnan(seconds[i]); i++)
        taken[who]++;
}

/* The side that starts changes from round to round. */
static void run_round(const measure_plan *plan, side dropped, size_t round)
{
    size_t sides = (size_t)(plan->last - plan->first) + 1;
    for (size_t turn = 0; turn < sides && problem_none(); turn++) {
        side who = (side)(plan->first + (round + turn) % sides);
        if (who != dropped)
            run_block(plan, who);
    }
}

bool measure(const measure_plan *plan, double budget, measurement *out)
{
    side dropped = SIDE_COUNT;
    memset(taken, 0, sizeof taken);
    if (!plan->skip_warm_up)
        run_round(plan, dropped, 0);
    if (plan->one_driver_way)
        dropped = faster_driver_way() == SIDE_DRIVER ? SIDE_DRIVER_ALT : SIDE_DRIVER;
    memset(taken, 0, sizeof taken);

    double end = machine_now() + budget;
    size_t rounds = 0;
    do
        run_round(plan, dropped, rounds++);
    while (problem_none() && (rounds + 1) * plan->repeats <= MAX_SAMPLES &&
           (rounds < plan->min_rounds || machine_now() < end));
    if (!problem_none())
        return false;

    side driver_side = faster_driver_way();
    *out = (measurement){.median = {median(SIDE_XFER), median(driver_side)},
                         .reference_median = median(SIDE_REFERENCE),
                         .driver_side = driver_side,
                         .samples = MAX_SAMPLES};
    if (taken[SIDE_XFER] > 0)
        out->xfer_worst = samples[SIDE_XFER][taken[SIDE_XFER] - 1];
    for (side who = plan->first; who <= plan->last; who++)
        if (who != dropped && taken[who] < out->samples)
            out->samples = taken[who];
    return true;
}
