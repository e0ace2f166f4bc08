/* Every case has every key; a figure that does not apply is null. Units are bytes and seconds. */
#include "json.h"
#include "report.h"

#include <math.h>

void json_begin(FILE *out, const bench_machine *machine)
{
    begin_object(out, "device", machine->device.name);
    add_string(out, "model", machine->device.model);
    add_number(out, "cores", machine->cores);
    add_string(out, "huge_pages", machine->huge_pages);
    add_bool(out, "targets_apply", bench_has_targets(machine));
    add_literal(out, "cases", "[");
}

/* Opens an object with the members that cases and random shapes have in common. */
static void begin_timing(FILE *out, const bench_case *which, const bench_result *result)
{
    begin_object(out, "name", which->name);
    add_number(out, "bytes", (double)which->bytes);
    add_outcome(out, result->outcome);
    add_string(out, "reason", result->reason);
    add_number(out, "samples", (double)result->samples);
    add_number(out, "xfer_seconds", result->seconds.xfer);
    add_number(out, "driver_seconds", result->seconds.driver);
    add_number(out, "ratio", result->ratio);
    add_string(out, "route", result->route);
}

static void put_shape(FILE *out, const bench_shape *shape)
{
    const bench_case *which = &shape->which;
    const bench_box *box = &which->box;
    begin_timing(out, which, &shape->result);
    add_string(out, "direction", bench_direction(which));
    add_string(out, "kind", xfer_kind_name(bench_outer_kind(which)));
    add_string(out, "style", bench_style_name(which->style));
    add_number(out, "elem_size", (double)box->elem_size);
    add_number(out, "run_bytes", (double)(box->elem_size * box->extent.x));
    add_number(out, "rows", (double)box->extent.y);
    add_number(out, "slices", (double)box->extent.z);
    add_number(out, "src_offset", (double)box->src.offset);
    add_number(out, "src_row_pitch", (double)box->src.row_pitch);
    add_number(out, "src_slice_pitch", (double)box->src.slice_pitch);
    add_number(out, "dst_offset", (double)box->dst.offset);
    add_number(out, "dst_row_pitch", (double)box->dst.row_pitch);
    add_number(out, "dst_slice_pitch", (double)box->dst.slice_pitch);
    add_bool(out, "slower", shape->slower);
    add_bool(out, "remeasured", shape->remeasured);
    fputc('}', out);
}

static void add_survey(FILE *out, const bench_survey *survey)
{
    add_number(out, "seed", survey->shapes ? (double)survey->seed : NAN);
    add_number(out, "slower_shapes", survey->shapes ? (double)survey->slower : NAN);
    add_literal(out, "shapes", survey->shapes ? "[" : "null");
    if (!survey->shapes)
        return;
    for (size_t i = 0; i < survey->count; i++) {
        fputs(i == 0 ? "\n    " : ",\n    ", out);
        put_shape(out, &survey->shapes[i]);
    }
    fputs("\n  ]", out);
}

static void add_end(FILE *out, const char *name, choice_end end)
{
    fprintf(out, ", \"%s_offset\": %zu, \"%s_strides\": [%td, %td, %td]", name, end.offset, name,
            end.stride[0], end.stride[1], end.stride[2]);
}

static void add_stage(FILE *out, const choice_shape *shape, choice_stage stage)
{
    const xfer_plan *plan = &shape->plans[stage];
    choice_verdict verdict = choice_judge(shape, stage);
    add_literal(out, choice_stage_name(stage), "");
    begin_object(out, "strategy", xfer_strategy_name(plan->chosen.strategy));
    add_string(out, "reason", plan->reason);
    add_number(out, "seconds", verdict.seconds);
    add_number(out, "ratio", verdict.ratio);
    add_bool(out, "near", verdict.near);
    add_number(out, "error", verdict.error);
    add_literal(out, "routes", "[");
    const xfer_route *route;
    for (size_t i = 0; (route = plan_route(plan, i)); i++) {
        fputs(i == 0 ? "" : ", ", out);
        begin_object(out, "strategy", xfer_strategy_name(route->strategy));
        add_number(out, "predicted_seconds", route->seconds);
        add_number(out, "threads", (double)route->threads);
        add_number(out, "chunk_bytes", (double)route->chunk_bytes);
        add_bool(out, "timed", route->timed);
        fputc('}', out);
    }
    fputs("]}", out);
}

/* By strategy; "auto" is the unforced copy. */
static void add_timings(FILE *out, const choice_shape *shape)
{
    add_literal(out, "measured", "{");
    for (xfer_strategy each = XFER_STRATEGY_AUTO; each <= XFER_STRATEGY_CPU; each++) {
        fprintf(out, "%s\"%s\": {\"samples\": %zu", each == XFER_STRATEGY_AUTO ? "" : ", ",
                xfer_strategy_name(each), shape->timings[each].samples);
        add_number(out, "seconds", shape->timings[each].seconds);
        fputc('}', out);
    }
    fputc('}', out);
}

static void put_choice(FILE *out, const choice_shape *shape)
{
    const bench_case *which = &shape->copy.which;
    xfer_dim3 extent = which->box.extent;
    begin_object(out, "name", which->name);
    add_number(out, "bytes", (double)which->bytes);
    add_outcome(out, shape->outcome);
    add_string(out, "form", shape->copy.form);
    add_string(out, "direction", bench_direction(which));
    add_string(out, "kind", xfer_kind_name(bench_outer_kind(which)));
    add_number(out, "elem_size", (double)which->box.elem_size);
    fprintf(out, ", \"extent\": [%zu, %zu, %zu]", extent.x, extent.y, extent.z);
    add_end(out, "src", shape->copy.src);
    add_end(out, "dst", shape->copy.dst);
    for (choice_stage stage = 0; stage < CHOICE_STAGES; stage++)
        add_stage(out, shape, stage);
    add_timings(out, shape);
    add_string(out, "best", xfer_strategy_name(choice_best(shape)));
    add_bool(out, "remeasured", shape->remeasured);
    fputc('}', out);
}

static void add_choices(FILE *out, const choice_survey *survey)
{
    add_literal(out, "choices", survey ? "" : "null");
    if (!survey)
        return;
    begin_object(out, "profile", survey->profile.text);
    add_number(out, "probe_seconds", survey->profile.probe_seconds);
    add_number(out, "seed", survey->seed);
    for (choice_stage stage = 0; stage < CHOICE_STAGES; stage++) {
        const choice_score *score = &survey->scores[stage];
        add_literal(out, choice_stage_name(stage), "");
        begin_object(out, "target", CHOICE_TARGET);
        add_number(out, "near_share", score->near_share);
        add_number(out, "worst_ratio", score->worst_ratio);
        add_number(out, "median_error", score->median_error);
        add_bool(out, "met", score->met);
        fputc('}', out);
    }
    add_literal(out, "shapes", "[");
    for (size_t i = 0; i < survey->count; i++) {
        fputs(i == 0 ? "\n    " : ",\n    ", out);
        put_choice(out, &survey->shapes[i]);
    }
    fputs("\n  ]}", out);
}

static void add_rivals(FILE *out, const bench_rival *rivals)
{
    const char *joint = "";
    add_literal(out, "rivals", "[");
    for (const bench_rival *rival = rivals; rival < rivals + BENCH_MAX_RIVALS; rival++) {
        if (!rival->name)
            continue;
        fputs(joint, out);
        begin_object(out, "name", rival->name);
        add_number(out, "seconds", rival->seconds);
        fputc('}', out);
        joint = ", ";
    }
    fputc(']', out);
}

void json_row(FILE *out, const bench_case *which, const bench_result *result, bool first)
{
    fputs(first ? "\n  " : ",\n  ", out);
    begin_timing(out, which, result);
    add_number(out, "xfer_rate", result->rate.xfer);
    add_number(out, "driver_rate", result->rate.driver);
    add_number(out, "pinned_share", result->pinned_share);
    add_string(out, "reference", result->reference);
    add_number(out, "reference_seconds", result->reference_seconds);
    add_number(out, "reference_share", result->reference_share);
    add_number(out, "held_bytes", result->held_bytes);
    add_number(out, "scratch_bytes", result->scratch_bytes);
    add_number(out, "copied_bytes", result->copied_bytes);
    add_rivals(out, result->rivals);
    add_number(out, "xfer_device_bytes", result->device_bytes.xfer);
    add_number(out, "driver_device_bytes", result->device_bytes.driver);
    add_string(out, "driver_way", result->driver_way);
    add_string(out, "target", result->target);
    add_literal(out, "met", !result->target[0] ? "null" : result->met ? "true" : "false");
    add_survey(out, &result->survey);
    add_choices(out, result->choices);
    fputc('}', out);
    fflush(out);
}

void json_end(FILE *out, const report_summary *summary)
{
    fputs("\n]", out);
    add_number(out, "pinned_rate_up", summary->pinned_rate.up);
    add_number(out, "pinned_rate_down", summary->pinned_rate.down);
    add_number(out, "pinned_rate_bytes", (double)summary->pinned_rate.bytes);
    add_number(out, "measured", (double)summary->measured);
    add_number(out, "not_run", (double)summary->not_run);
    add_number(out, "failed", (double)summary->failed);
    add_number(out, "met", (double)summary->met);
    add_number(out, "missed", (double)summary->missed);
    fputs("}\n", out);
}

void json_names(FILE *out, const bench_case *cases, size_t count)
{
    fputc('[', out);
    for (size_t i = 0; i < count; i++) {
        fputs(i == 0 ? "\n  " : ",\n  ", out);
        put_string(out, cases[i].name);
    }
    fputs("\n]\n", out);
}
