/* Random boxes, each timed beside the driver. A shape that fails does not stop the others. */
#include "families.h"
#include "problem.h"
#include "strided/box.h"
#include "strided/shape.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A small shape still gets full blocks, and so some fifty samples a side or more. A large or slow
 * one gets a single repeat a block. */
#define SLOT_BYTES (2 * MIB)
#define BLOCK_SECONDS 1e-3

/* Of the time that the options give a case. */
#define SHAPE_SHARE 0.1
#define SECOND_SHARE 0.3
enum { SECOND_ROUNDS = 5 };

static void measure_shape(bench_session *session, bench_shape *shape)
{
    bench_result *result = &shape->result;
    double seconds = session->options.seconds;
    contest c = box_contest(session, &shape->which);
    c.slot_bytes = SLOT_BYTES;
    c.block_seconds = BLOCK_SECONDS;
    result_begin(result);
    shape->remeasured = contest_prepare(&c) &&
                        contest_measure(&c, CONTEST_ROUNDS, seconds * SHAPE_SHARE, result) &&
                        bench_shape_is_slower(result->seconds);
    if (shape->remeasured)
        contest_measure(&c, SECOND_ROUNDS, seconds * SECOND_SHARE, result);
    result_end(result);
    shape->slower = bench_shape_is_slower(result->seconds);
}

static bool is_worse(const bench_shape *a, const bench_shape *b)
{
    return a->slower != b->slower ? a->slower : a->result.ratio < b->result.ratio;
}

static void rank(bench_survey *survey, const bench_shape *shape)
{
    for (size_t i = 0; i < BENCH_WORST_SHAPES && shape; i++) {
        const bench_shape *held = survey->worst[i];
        if (!held || is_worse(shape, held)) {
            survey->worst[i] = shape;
            shape = held;
        }
    }
}

static void summarise(bench_result *out)
{
    bench_survey *survey = &out->survey;
    bench_pair logs = {0, 0};
    for (const bench_shape *shape = survey->shapes; shape < survey->shapes + survey->count;
         shape++) {
        const bench_result *result = &shape->result;
        if (result->outcome != BENCH_MEASURED) {
            problem_set(result->outcome, "shape %s: %s", shape->which.name, result->reason);
            continue;
        }
        logs.xfer += log(result->seconds.xfer);
        logs.driver += log(result->seconds.driver);
        out->samples += result->samples;
        survey->slower += shape->slower;
        rank(survey, shape);
    }
    double count = (double)survey->count;
    out->seconds = (bench_pair){exp(logs.xfer / count), exp(logs.driver / count)};
}

void run_random(bench_session *session, const bench_case *which, bench_result *out)
{
    const bench_options *options = &session->options;
    size_t count = bench_shape_count(options, which);
    free(session->shapes);
    session->shapes = checked_calloc(count, sizeof *session->shapes);
    if (!session->shapes)
        return;
    dice d = dice_from(options->seed);
    for (size_t i = 0; i < count; i++) {
        bench_shape *shape = &session->shapes[i];
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        shape->which = draw_box(&d, larger(options->max_bytes, which->spread_bytes));
        case_take_name(&shape->which, number, NULL);
        measure_shape(session, shape);
    }
    problem_clear();
    out->survey = (bench_survey){.shapes = session->shapes, .count = count, .seed = options->seed};
    summarise(out);
}
