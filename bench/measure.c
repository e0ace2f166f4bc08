#include "measure.h"

#include "machine.h"
#include "problem.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_SAMPLES = 1 << 16 };

static double samples[SIDE_COUNT][MAX_SAMPLES];

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Leaves the side's samples sorted. */
static double median(side who, size_t count)
{
    qsort(samples[who], count, sizeof(double), ascending);
    return (samples[who][(count - 1) / 2] + samples[who][count / 2]) / 2;
}

static side faster_driver_way(size_t count)
{
    return median(SIDE_DRIVER_ALT, count) < median(SIDE_DRIVER, count) ? SIDE_DRIVER_ALT
                                                                       : SIDE_DRIVER;
}

/* The side that starts changes from round to round. */
static void run_round(const measure_plan *plan, const bool *active, size_t round)
{
    for (size_t turn = 0; turn < SIDE_COUNT && problem_none(); turn++) {
        side who = (side)((round + turn) % SIDE_COUNT);
        if (active[who])
            plan->block(plan->context, who, &samples[who][round * plan->repeats]);
    }
}

bool measure(const measure_plan *plan, double budget, measurement *out)
{
    bool active[SIDE_COUNT] = {false};
    for (side who = plan->first; who <= plan->last; who++)
        active[who] = true;

    if (!plan->skip_warm_up)
        run_round(plan, active, 0);
    if (plan->one_driver_way && active[SIDE_DRIVER_ALT])
        active[faster_driver_way(plan->repeats) == SIDE_DRIVER ? SIDE_DRIVER_ALT : SIDE_DRIVER] =
            false;

    double end = machine_now() + budget;
    size_t rounds = 0;
    do
        run_round(plan, active, rounds++);
    while (problem_none() && (rounds + 1) * plan->repeats <= MAX_SAMPLES &&
           (rounds < plan->min_rounds || machine_now() < end));
    if (!problem_none())
        return false;

    size_t count = rounds * plan->repeats;
    *out = (measurement){.median = {NAN, NAN}, .driver_side = SIDE_DRIVER, .samples = count};
    if (active[SIDE_XFER]) {
        out->median.xfer = median(SIDE_XFER, count);
        out->xfer_worst = samples[SIDE_XFER][count - 1];
    }
    if (active[SIDE_DRIVER_ALT])
        out->driver_side = active[SIDE_DRIVER] ? faster_driver_way(count) : SIDE_DRIVER_ALT;
    out->median.driver = median(out->driver_side, count);
    return true;
}
