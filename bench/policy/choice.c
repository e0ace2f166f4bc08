/* Random copies, unforced and with each strategy forced. A shape that fails does not stop the
 * others. */
#include "families.h"
#include "policy/draw.h"
#include "problem.h"
#include "strided/contest.h"
#include "transfer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SLOT_BYTES (2 * MIB)
#define BLOCK_SECONDS 1.5e-3

/* Of the time that the options give a case. */
#define SHAPE_SHARE 0.3
#define SECOND_SHARE 1.0

#define CONTENDING_RATIO 1.5

enum { LESSONS = 16, SECOND_ROUNDS = 9 };

_Static_assert((int)CHOICE_STRATEGIES - 1 <= (int)BENCH_MAX_RIVALS, "each strategy is a rival");

typedef struct {
    choice_shape *shape;
    contest contest;
    xfer_copy_desc desc; /* Of the block that is running. */
} trial;

static side side_of(xfer_strategy strategy)
{
    return strategy == XFER_STRATEGY_AUTO ? SIDE_XFER
                                          : (side)(SIDE_RIVAL + strategy - XFER_STRATEGY_DIRECT);
}

static unsigned rival_bit(xfer_strategy strategy)
{
    return 1U << (strategy - XFER_STRATEGY_DIRECT);
}

static xfer_view view_at(const trial *t, choice_end end, region_site site)
{
    return view_of_end(&t->shape->copy, end, site_view(site));
}

static void move(const contest *c, const repeat *r)
{
    const trial *t = c->context;
    const choice_copy *copy = &t->shape->copy;
    succeeded(
        xfer_copy_with(&t->desc, view_at(t, copy->dst, r->dst), view_at(t, copy->src, r->src)));
}

static bool ask_plan(const trial *t, choice_stage stage)
{
    const choice_copy *copy = &t->shape->copy;
    const lane *l = &t->contest.lanes[SIDE_XFER];
    return succeeded(xfer_copy_plan(NULL, view_at(t, copy->dst, operand_slot(&l->dst, 0)),
                                    view_at(t, copy->src, operand_slot(&l->src, 0)),
                                    &t->shape->plans[stage]));
}

static size_t run_as(trial *t, xfer_strategy strategy, size_t most, double *seconds)
{
    t->desc.strategy = strategy;
    return contest_run_block(&t->contest, SIDE_XFER, most, seconds);
}

static void run_block(void *context, side who, double *seconds)
{
    xfer_strategy strategy = XFER_STRATEGY_AUTO;
    while (side_of(strategy) != who)
        strategy++;
    run_as(context, strategy, CONTEST_REPEATS, seconds);
}

/* Gives the planner its copies to learn from, and returns the time of the quickest. */
static double teach(trial *t)
{
    double seconds[LESSONS], quickest = INFINITY;
    size_t done = 0;
    while (done < LESSONS && problem_none())
        done += run_as(t, XFER_STRATEGY_AUTO, LESSONS - done, &seconds[done]);
    while (done > 0)
        quickest = fmin(quickest, seconds[--done]);
    return quickest;
}

/* Warms a strategy up, and tells whether it is worth measuring. A first copy may pay for set-up, so
 * it takes two slow ones to drop it. */
static bool try_out(trial *t, const xfer_route *route, bool chosen, double quickest)
{
    double hopeless = measure_hopeless(quickest), seconds = NAN;
    if (!chosen && route->seconds > hopeless)
        return false;
    for (int attempt = 0; attempt < 2; attempt++)
        if (run_as(t, route->strategy, 1, &seconds) == 1 && seconds <= hopeless)
            return true;
    t->shape->timings[route->strategy] = (choice_timing){seconds, 1};
    return false;
}

static bool measure_rivals(trial *t, unsigned rivals, unsigned min_rounds, double share)
{
    measure_plan plan = measure_among_rivals(run_block, t, rivals, CONTEST_REPEATS, min_rounds);
    measurement found;
    if (!measure(&plan, t->contest.session->options.seconds * share, &found))
        return false;
    for (xfer_strategy each = XFER_STRATEGY_AUTO; each <= XFER_STRATEGY_CPU; each++) {
        side who = side_of(each);
        if (found.taken[who] > 0)
            t->shape->timings[each] = (choice_timing){found.medians[who], found.taken[who]};
    }
    return true;
}

/* The first choice, and the strategies that a longer look could make the best. */
static unsigned contenders(const choice_shape *shape)
{
    double limit = CONTENDING_RATIO * shape->timings[choice_best(shape)].seconds;
    unsigned rivals = rival_bit(shape->plans[CHOICE_FIRST].chosen.strategy);
    for (xfer_strategy each = XFER_STRATEGY_DIRECT; each <= XFER_STRATEGY_CPU; each++)
        if (shape->timings[each].seconds <= limit)
            rivals |= rival_bit(each);
    return rivals;
}

static void measure_shape(bench_session *session, choice_shape *shape)
{
    const choice_copy *copy = &shape->copy;
    for (size_t i = 0; i < CHOICE_STRATEGIES; i++)
        shape->timings[i].seconds = NAN;
    trial t = {.shape = shape, .contest = contest_of(session, &copy->which)};
    t.contest.context = &t;
    t.contest.slot_bytes = SLOT_BYTES;
    t.contest.block_seconds = BLOCK_SECONDS;
    contest_enter(&t.contest, SIDE_XFER, move, region_of_end(copy, copy->dst),
                  region_of_end(copy, copy->src));
    if (!contest_prepare(&t.contest) || !ask_plan(&t, CHOICE_FIRST))
        return;
    double quickest = teach(&t);
    if (!problem_none() || !ask_plan(&t, CHOICE_SETTLED))
        return;

    unsigned rivals = 0;
    const xfer_route *route;
    for (size_t i = 0; (route = plan_route(&shape->plans[CHOICE_FIRST], i)); i++)
        if (try_out(&t, route, i == 0, quickest))
            rivals |= rival_bit(route->strategy);
    shape->remeasured =
        measure_rivals(&t, rivals, CONTEST_ROUNDS, SHAPE_SHARE) && choice_misses(shape);
    if (shape->remeasured)
        measure_rivals(&t, rivals & contenders(shape), SECOND_ROUNDS, SECOND_SHARE);
}

static void summarise(const choice_survey *survey, bench_result *out)
{
    bench_pair logs = {0, 0};
    for (const choice_shape *shape = survey->shapes; shape < survey->shapes + survey->count;
         shape++) {
        logs.xfer += log(shape->timings[XFER_STRATEGY_AUTO].seconds);
        logs.driver += log(shape->timings[choice_best(shape)].seconds);
        out->samples += shape->timings[XFER_STRATEGY_AUTO].samples;
    }
    double count = (double)survey->count;
    out->seconds.xfer = exp(logs.xfer / count);
    result_refer(out, "best forced", exp(logs.driver / count));
}

void run_choice(bench_session *session, const bench_case *which, bench_result *out)
{
    choice_survey *survey = &session->choices;
    free(survey->shapes);
    *survey = (choice_survey){.count = bench_shape_count(&session->options, which),
                              .seed = session->options.seed};
    survey->shapes = checked_calloc(survey->count, sizeof *survey->shapes);
    if (!survey->shapes || !succeeded(xfer_device_get_profile(session->device, &survey->profile)))
        return;

    char failure[sizeof out->reason] = "";
    size_t span = larger(transfer_working_set(session), which->spread_bytes);
    dice d = dice_from(survey->seed);
    for (size_t i = 0; i < survey->count; i++) {
        choice_shape *shape = &survey->shapes[i];
        shape->copy = draw_copy(&d, span, i);
        measure_shape(session, shape);
        shape->outcome = problem_outcome();
        if (!problem_none() && !failure[0])
            snprintf(failure, sizeof failure, "shape %s: %s", shape->copy.which.name,
                     bench_problem());
        problem_clear();
    }
    choice_summarise(survey);
    out->choices = survey;
    if (failure[0])
        problem_set(BENCH_FAILED, "%s", failure);
    else
        summarise(survey, out);
}
