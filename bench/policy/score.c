#include "policy/choice.h"

#include "measure.h"
#include "problem.h"

#include <math.h>
#include <stdlib.h>

#define SLACK_SECONDS 2e-6
#define PREDICTED_FROM (64 * KIB)

const xfer_route *plan_route(const xfer_plan *plan, size_t number)
{
    if (number > plan->runner_up_count)
        return NULL;
    return number == 0 ? &plan->chosen : &plan->runners_up[number - 1];
}

const char *choice_stage_name(choice_stage stage)
{
    return stage == CHOICE_FIRST ? "first" : "settled";
}

xfer_strategy choice_best(const choice_shape *shape)
{
    xfer_strategy best = shape->plans[CHOICE_FIRST].chosen.strategy;
    for (xfer_strategy each = XFER_STRATEGY_DIRECT; each <= XFER_STRATEGY_CPU; each++)
        if (shape->timings[each].seconds < shape->timings[best].seconds)
            best = each;
    return best;
}

static double best_seconds(const choice_shape *shape)
{
    return shape->timings[choice_best(shape)].seconds;
}

/* The first choice cannot be repeated unforced, so its strategy's forced time stands for it. */
choice_verdict choice_judge(const choice_shape *shape, choice_stage stage)
{
    const xfer_route *chosen = &shape->plans[stage].chosen;
    xfer_strategy timed_as = stage == CHOICE_FIRST ? chosen->strategy : XFER_STRATEGY_AUTO;
    double seconds = shape->timings[timed_as].seconds, best = best_seconds(shape);
    return (choice_verdict){.seconds = seconds,
                            .ratio = seconds / best,
                            .near = !bench_shape_is_slower((bench_pair){seconds, best}),
                            .error = fabs(chosen->seconds - seconds) / seconds};
}

bool choice_misses(const choice_shape *shape)
{
    return !choice_judge(shape, CHOICE_FIRST).near || !choice_judge(shape, CHOICE_SETTLED).near;
}

static choice_score score(const choice_survey *survey, choice_stage stage, double *errors)
{
    choice_score out = {.worst_ratio = 1};
    size_t measured = 0, near = 0, predicted = 0;
    for (const choice_shape *shape = survey->shapes; shape < survey->shapes + survey->count;
         shape++) {
        if (shape->outcome != BENCH_MEASURED)
            continue;
        choice_verdict verdict = choice_judge(shape, stage);
        measured++;
        near += verdict.near;
        if (verdict.seconds > best_seconds(shape) + SLACK_SECONDS)
            out.worst_ratio = fmax(out.worst_ratio, verdict.ratio);
        if (shape->copy.which.bytes >= PREDICTED_FROM)
            errors[predicted++] = verdict.error;
    }
    out.near_share = (double)near / (double)measured;
    out.median_error = median_of(errors, predicted);
    out.met = out.near_share >= 0.95 && out.worst_ratio < 1.3 && !(out.median_error >= 0.2);
    return out;
}

/* 0 for a shape with no miss. */
static double badness(const choice_shape *shape)
{
    double most = 0;
    for (choice_stage stage = 0; shape->outcome == BENCH_MEASURED && stage < CHOICE_STAGES;
         stage++) {
        choice_verdict verdict = choice_judge(shape, stage);
        most = fmax(most, verdict.near ? 0 : verdict.ratio);
    }
    return most;
}

static bool is_listed(const choice_survey *survey, const choice_shape *shape)
{
    for (size_t i = 0; i < BENCH_WORST_SHAPES; i++)
        if (survey->worst[i] == shape)
            return true;
    return false;
}

static const choice_shape *worst_unlisted(const choice_survey *survey)
{
    const choice_shape *worst = NULL;
    for (const choice_shape *shape = survey->shapes; shape < survey->shapes + survey->count;
         shape++)
        if (badness(shape) > (worst ? badness(worst) : 0) && !is_listed(survey, shape))
            worst = shape;
    return worst;
}

void choice_summarise(choice_survey *survey)
{
    double *errors = checked_calloc(survey->count, sizeof *errors);
    for (choice_stage stage = 0; errors && stage < CHOICE_STAGES; stage++)
        survey->scores[stage] = score(survey, stage, errors);
    free(errors);
    for (size_t i = 0; i < BENCH_WORST_SHAPES; i++)
        survey->worst[i] = worst_unlisted(survey);
}
