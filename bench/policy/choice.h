/* The planner's choices for random copies, held against every strategy that it could have chosen.
 */
#ifndef BENCH_CHOICE_H
#define BENCH_CHOICE_H

#include "bench.h"

/* Where the elements of a random copy lie in one of its arrays, in bytes. */
typedef struct {
    size_t offset; /* Of the lowest byte. */
    ptrdiff_t stride[3];
} choice_end;

typedef struct {
    bench_case which; /* Its box gives the element size and the extent only. */
    const char *form; /* "linear", "box", "flip", "step" or "transpose". */
    choice_end dst, src;
} choice_copy;

/* The choice before any copy of a shape, and after the planner has had some to learn from. */
typedef enum { CHOICE_FIRST, CHOICE_SETTLED, CHOICE_STAGES } choice_stage;

enum { CHOICE_STRATEGIES = XFER_STRATEGY_CPU + 1 };

typedef struct {
    double seconds; /* The median; NAN if it does not apply, or was skipped as hopeless. */
    size_t samples;
} choice_timing;

typedef struct {
    choice_copy copy;
    bench_outcome outcome;
    xfer_plan plans[CHOICE_STAGES];
    choice_timing timings[CHOICE_STRATEGIES]; /* XFER_STRATEGY_AUTO is the unforced copy. */
    bool remeasured; /* A choice seemed to miss; the contenders were measured again, for longer. */
} choice_shape;

/* One choice beside the best forced strategy. */
typedef struct {
    double seconds, ratio;
    bool near;    /* Within 10% or 2 us. */
    double error; /* Of the prediction, as a share of `seconds`. */
} choice_verdict;

typedef struct {
    double near_share;
    double worst_ratio;  /* Among the choices that are over 2 us off; 1 if there is none. */
    double median_error; /* From 64 KiB; NAN if no shape is so large. */
    bool met;
} choice_score;

struct choice_survey {
    choice_shape *shapes;
    size_t count;
    uint32_t seed;
    xfer_profile profile; /* Before the first shape. */
    choice_score scores[CHOICE_STAGES];
    const choice_shape *worst[BENCH_WORST_SHAPES]; /* Those that miss, by ratio; NULL ends it. */
};

#define CHOICE_TARGET "95% near, none 1.3x, error < 20%"

const char *choice_stage_name(choice_stage stage);

/* These are pure functions of measured shapes. */
xfer_strategy choice_best(const choice_shape *shape);
choice_verdict choice_judge(const choice_shape *shape, choice_stage stage);
bool choice_misses(const choice_shape *shape);

/* Sets `scores` and `worst`, from the shapes that were measured. */
void choice_summarise(choice_survey *survey);

/* The chosen route is number 0, and the runners-up follow. NULL past the last. */
const xfer_route *plan_route(const xfer_plan *plan, size_t number);

#endif
