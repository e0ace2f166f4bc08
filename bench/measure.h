/* Samples the sides of a comparison in alternating blocks, so that drift hits them all. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "bench.h"

/* SIDE_REFERENCE is an easier job to compare with. SIDE_DRIVER_ALT is a second way for the driver
 * to do the same job; its faster way counts. From SIDE_RIVAL on they are other ways for libxfer to
 * do it. */
typedef enum {
    SIDE_REFERENCE,
    SIDE_XFER,
    SIDE_DRIVER,
    SIDE_DRIVER_ALT,
    SIDE_RIVAL,
    SIDE_COUNT = SIDE_RIVAL + BENCH_MAX_RIVALS
} side;

/* Does `repeats` repeats on one side and stores the seconds that each took. A slow side may stop
 * after any of them. */
typedef void measure_block(void *context, side who, double *seconds);

typedef struct {
    measure_block *block;
    void *context;
    side first, last;
    unsigned rivals; /* Bit i: SIDE_RIVAL + i takes part too. */
    unsigned repeats;
    unsigned min_rounds;
    bool skip_warm_up;
    bool one_driver_way; /* Repeats are dear: keep only the way that was faster in the warm-up. */
} measure_plan;

typedef struct {
    bench_pair median;
    double reference_median;
    double xfer_worst;
    side driver_side;
    size_t samples;             /* Of the side that has the fewest. */
    double medians[SIDE_COUNT]; /* NAN for a side that took no part. */
    size_t taken[SIDE_COUNT];
} measurement;

/* A plan for libxfer and some rivals, all of which are warm. */
measure_plan measure_among_rivals(measure_block *block, void *context, unsigned rivals,
                                  unsigned repeats, unsigned min_rounds);

/* Beside a repeat that took `quickest`, a rival that takes longer than this is not worth the wait.
 */
double measure_hopeless(double quickest);

/* Runs rounds for `budget` seconds, and at least `min_rounds`. False if there was a problem. */
bool measure(const measure_plan *plan, double budget, measurement *out);

/* NAN if there are none. Leaves them sorted. */
double median_of(double *values, size_t count);

#endif
