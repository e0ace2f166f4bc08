/* What was measured, and the report of it. */
#ifndef VOLUME_STEP_RESULTS_H
#define VOLUME_STEP_RESULTS_H

#include "variant.h"

/* EARLY and LATE are the first and last tenth of the rounds, and at least one. */
enum { WHOLE_RUN, EARLY, LATE, WINDOWS };

typedef enum {
    KERNEL = 1 << 0,
    COPY = 1 << 1,
    STEP = KERNEL | COPY,
    READ_BACK,
    ACTIVITY_END
} activity;

typedef struct {
    double seconds;
    unsigned steps; /* That the seconds are spread over. */
} tally;

typedef struct {
    tally spent[WINDOWS][ACTIVITY_END];
} timings;

/* The target is a GPU's, so only there is it judged. */
void print_results(const variant variants[VARIANTS], const timings times[VARIANTS], bool gpu);

#endif
