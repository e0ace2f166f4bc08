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

double median_of(double *values, size_t count)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double median(side who)
{
    return median_of(samples[who], taken[who]);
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

/* The side that starts changes from round to round. Rivals share libxfer's workers and rings, so
 * among them the direction changes too, and no side always follows the same one. */
static void run_round(const measure_plan *plan, side dropped, size_t round)
{
    side order[SIDE_COUNT];
    size_t sides = 0;
    for (side who = plan->first; who < SIDE_COUNT; who++)
        if (who <= plan->last || (who >= SIDE_RIVAL && plan->rivals & 1U << (who - SIDE_RIVAL)))
            order[sides++] = who;
    bool backwards = plan->rivals && round % 2 == 1;
    for (size_t turn = 0; turn < sides && problem_none(); turn++) {
        side who = order[(round + (backwards ? sides - 1 - turn : turn)) % sides];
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
    for (side who = 0; who < SIDE_COUNT; who++) {
        out->medians[who] = median(who);
        out->taken[who] = taken[who];
    }
    if (taken[SIDE_XFER] > 0)
        out->xfer_worst = samples[SIDE_XFER][taken[SIDE_XFER] - 1];
    for (side who = plan->first; who <= plan->last; who++)
        if (who != dropped && taken[who] < out->samples)
            out->samples = taken[who];
    return true;
}

measure_plan measure_among_rivals(measure_block *block, void *context, unsigned rivals,
                                  unsigned repeats, unsigned min_rounds)
{
    return (measure_plan){.block = block,
                          .context = context,
                          .first = SIDE_XFER,
                          .last = SIDE_XFER,
                          .rivals = rivals,
                          .repeats = repeats,
                          .min_rounds = min_rounds,
                          .skip_warm_up = true};
}

double measure_hopeless(double quickest)
{
    return fmax(30e-3, 5 * quickest);
}
