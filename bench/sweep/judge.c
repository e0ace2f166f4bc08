/* How libxfer stands in a sweep, and what it aims for. Pure functions. */
#include "sweep/sweep.h"

#include <math.h>

static sweep_contender fastest(const sweep_result *result, sweep_contender last)
{
    const sweep_timing *timings = result->timings;
    sweep_contender best = SWEEP_DRIVER;
    for (sweep_contender who = best; who <= last; who++)
        if (timings[who].seconds < fmin(timings[best].seconds, INFINITY))
            best = who;
    return best;
}

static bool is_behind(double own, double other)
{
    return own > other && !bench_is_no_slower((bench_pair){own, other});
}

sweep_standing sweep_standing_of(const sweep_result *result)
{
    sweep_standing out = {.best_peer = fastest(result, SWEEP_CONTENDERS - 1),
                          .driver = fastest(result, SWEEP_DRIVER_BLOCKING)};
    const sweep_timing *own = &result->timings[SWEEP_XFER];
    const sweep_timing *peer = &result->timings[out.best_peer];
    const sweep_timing *driver = &result->timings[out.driver];
    out.over_peer = peer->seconds / own->seconds;
    out.over_driver = driver->seconds / own->seconds;
    out.limit_share = result->limit_seconds / own->seconds;
    out.cpu_ratio = own->cpu_seconds / driver->cpu_seconds;
    out.behind_peer = is_behind(own->seconds, peer->seconds);
    out.behind_driver = is_behind(own->seconds, driver->seconds);
    return out;
}

double sweep_cpu_seconds_per_gb(const sweep_row *row, sweep_contender who)
{
    double gigabytes = 1e-9 * (double)(sweep_copies(&row->which) * row->which.bytes);
    return row->which.direction == SWEEP_ALLOC ? NAN
                                               : row->result.timings[who].cpu_seconds / gigabytes;
}

bool sweep_can_gain(const sweep_case *which)
{
    return which->bytes >= MIB &&
           (which->kind == XFER_PAGEABLE || which->strided || which->style == SWEEP_BATCHED);
}

static bool is_plain_pageable(const sweep_case *which)
{
    return which->kind == XFER_PAGEABLE && which->direction <= SWEEP_DOWN && !which->strided &&
           which->style != SWEEP_BATCHED;
}

/* Counts a case towards a target whose figure is its worst case's. `worse` is fmin or fmax. */
static void count_case(sweep_verdict *verdict, double figure, double (*worse)(double, double),
                       bool holds)
{
    if (isnan(figure))
        return;
    verdict->figure = worse(verdict->figure, figure);
    verdict->cases++;
    verdict->short_of_it += !holds;
}

void sweep_judge(const sweep_row *rows, size_t count, sweep_verdict out[SWEEP_TARGETS])
{
    enum { PEERS, LARGE, MEDIUM, NEVER_SLOWER, CPU };
    out[PEERS] =
        (sweep_verdict){"peers", "Pageable, strided and batched from 1 MiB: 2x the best peer",
                        "geometric mean", .figure = NAN};
    out[LARGE] =
        (sweep_verdict){"large", "Pageable from 64 MiB: 0.9 of the limit", "worst", .figure = NAN};
    out[MEDIUM] =
        (sweep_verdict){"medium", "Pageable, 4 MiB: 0.6 of the limit", "worst", .figure = NAN};
    out[NEVER_SLOWER] = (sweep_verdict){
        "never-slower", "Every case: within 5% or 1 us of the driver", "worst", .figure = NAN};
    out[CPU] = (sweep_verdict){"cpu", "Pageable from 64 MiB: at most 2x the driver's CPU time",
                               "worst", .figure = NAN};

    double logs = 0;
    for (const sweep_row *row = rows; row < rows + count; row++) {
        const sweep_case *which = &row->which;
        sweep_standing is = sweep_standing_of(&row->result);
        if (sweep_can_gain(which) && !isnan(is.over_peer)) {
            count_case(&out[PEERS], is.over_peer, fmin, is.over_peer >= 2);
            logs += log(is.over_peer);
        }
        if (is_plain_pageable(which) && which->bytes >= 64 * MIB) {
            count_case(&out[LARGE], is.limit_share, fmin, is.limit_share >= 0.9);
            count_case(&out[CPU], is.cpu_ratio, fmax, is.cpu_ratio <= 2);
        }
        if (is_plain_pageable(which) && which->bytes == 4 * MIB)
            count_case(&out[MEDIUM], is.limit_share, fmin, is.limit_share >= 0.6);
        count_case(&out[NEVER_SLOWER], is.over_driver, fmin, !is.behind_driver);
    }

    for (sweep_verdict *verdict = out; verdict < out + SWEEP_TARGETS; verdict++)
        verdict->met = verdict->cases > 0 && verdict->short_of_it == 0;
    out[PEERS].figure = exp(logs / (double)out[PEERS].cases);
    out[PEERS].met = out[PEERS].figure >= 2;
}
