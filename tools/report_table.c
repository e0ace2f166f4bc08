#include "report.h"
#include "units.h"

#include <inttypes.h>
#include <math.h>

#define NAME_COLUMN "%-51s"
#define FIGURE_COLUMNS " %9s %9s %6s %6s %7s %6s %9s %6s  %-13s"

void table_machine(FILE *out, const bench_machine *machine)
{
    fprintf(out, "%s: %s; %u usable cores; huge pages: %s\n", machine->device.name,
            machine->device.model, machine->cores, machine->huge_pages);
}

void table_problem(FILE *out, bench_outcome outcome, const char *reason)
{
    fprintf(out, " %s: %s", outcome == BENCH_FAILED ? "FAILED" : "not run", reason);
}

void table_begin(FILE *out, const bench_machine *machine)
{
    table_machine(out, machine);
    if (!bench_has_targets(machine))
        fputs("Only the policy's targets apply: the others are for discrete GPUs.\n", out);
    else if (bench_has_few_cores(machine))
        fputs("With so few cores, a copy only has to be no slower than the driver.\n", out);
    fprintf(out, "\n" NAME_COLUMN FIGURE_COLUMNS " %s\n", "case", "libxfer", "driver", "GB/s",
            "driver", "ratio", "pinned", "plain", "share", "route", "target");
}

void table_seed(FILE *out, size_t shapes, uint32_t seed)
{
    fprintf(out, "Drawing %zu random shapes; --seed %" PRIu32 " repeats them.\n", shapes, seed);
    fflush(out);
}

static figure gigabytes(double rate)
{
    return figure_of(rate / 1e9, "");
}

static void print_figures(FILE *out, const bench_result *result)
{
    figure own = isnan(result->held_bytes) ? figure_of_seconds(result->seconds.xfer)
                                           : figure_of_bytes(result->held_bytes);
    fprintf(out, FIGURE_COLUMNS, own.text, figure_of_seconds(result->seconds.driver).text,
            gigabytes(result->rate.xfer).text, gigabytes(result->rate.driver).text,
            figure_of(result->ratio, "x").text, figure_of(result->pinned_share * 100, "%").text,
            figure_of_seconds(result->reference_seconds).text,
            figure_of(result->reference_share * 100, "%").text,
            result->route[0] ? result->route : "-");
}

static void print_bytes(FILE *out, const char *label, bench_pair bytes)
{
    if (!isnan(bytes.xfer))
        fprintf(out, "\n" NAME_COLUMN " %9s %9s", label, figure_of_bytes(bytes.xfer).text,
                figure_of_bytes(bytes.driver).text);
}

static void print_rivals(FILE *out, const bench_rival *rivals)
{
    const char *joint = "\n  beside";
    for (const bench_rival *rival = rivals; rival < rivals + BENCH_MAX_RIVALS; rival++) {
        if (!rival->name)
            continue;
        fprintf(out, "%s %s %s", joint, rival->name, figure_of_seconds(rival->seconds).text);
        joint = ",";
    }
}

static void print_verdict(FILE *out, const bench_result *result)
{
    if (result->target[0])
        fprintf(out, " %s: %s", result->target, result->met ? "met" : "MISSED");
    else
        fputs(" -", out);
    print_bytes(out, "  device pool, beside the rings above",
                (bench_pair){result->scratch_bytes, NAN});
    print_bytes(out, "  device memory taken", result->device_bytes);
    print_rivals(out, result->rivals);
    if (!isnan(result->copied_bytes))
        fprintf(out, "%s XFER_AUTO copied %s", result->rivals[0].name ? ";" : "\n ",
                figure_of_bytes(result->copied_bytes).text);
}

static void print_survey(FILE *out, const bench_survey *survey)
{
    fprintf(out,
            "  geometric means of %zu shapes; %zu slower by more than 10%% and 2 us. The worst:\n",
            survey->count, survey->slower);
    for (size_t i = 0; i < BENCH_WORST_SHAPES && survey->worst[i]; i++) {
        const bench_shape *shape = survey->worst[i];
        const bench_box *box = &shape->which.box;
        char label[sizeof shape->which.name + 2];
        snprintf(label, sizeof label, "  %s", shape->which.name);
        fprintf(out, NAME_COLUMN, label);
        print_figures(out, &shape->result);
        fprintf(out, " pitches %zu/%zu to %zu/%zu%s\n", box->src.row_pitch, box->src.slice_pitch,
                box->dst.row_pitch, box->dst.slice_pitch, shape->slower ? ": SLOWER" : "");
    }
}

static void print_choice(FILE *out, const choice_shape *shape)
{
    fprintf(out, "  " NAME_COLUMN, shape->copy.which.name);
    for (choice_stage stage = 0; stage < CHOICE_STAGES; stage++)
        fprintf(out, " %s %s %s,", choice_stage_name(stage),
                xfer_strategy_name(shape->plans[stage].chosen.strategy),
                figure_of(choice_judge(shape, stage).ratio, "x").text);
    xfer_strategy best = choice_best(shape);
    fprintf(out, " best %s %s\n", xfer_strategy_name(best),
            figure_of_seconds(shape->timings[best].seconds).text);
}

static void print_choices(FILE *out, const choice_survey *survey)
{
    fprintf(out, "  geometric means of %zu shapes; probes took %s. Target: %s.\n", survey->count,
            figure_of_seconds(survey->profile.probe_seconds).text, CHOICE_TARGET);
    for (choice_stage stage = 0; stage < CHOICE_STAGES; stage++) {
        const choice_score *score = &survey->scores[stage];
        fprintf(out, "  %s choice: %s near the best, worst %s, median prediction error %s: %s\n",
                choice_stage_name(stage), figure_of(score->near_share * 100, "%").text,
                figure_of(score->worst_ratio, "x").text,
                figure_of(score->median_error * 100, "%").text, score->met ? "met" : "MISSED");
    }
    for (size_t i = 0; i < BENCH_WORST_SHAPES && survey->worst[i]; i++)
        print_choice(out, survey->worst[i]);
}

void table_row(FILE *out, const bench_case *which, const bench_result *result)
{
    fprintf(out, NAME_COLUMN, which->name);
    if (result->outcome == BENCH_MEASURED) {
        print_figures(out, result);
        print_verdict(out, result);
    } else {
        table_problem(out, result->outcome, result->reason);
    }
    fputc('\n', out);
    if (result->survey.worst[0])
        print_survey(out, &result->survey);
    if (result->choices)
        print_choices(out, result->choices);
    fflush(out);
}

void table_end(FILE *out, const report_summary *summary)
{
    const bench_pinned_rate *rate = &summary->pinned_rate;
    fputc('\n', out);
    if (rate->bytes > 0)
        fprintf(out, "Pinned rate in GB/s, for copies of %s: %s up, %s down.\n",
                figure_of_bytes((double)rate->bytes).text, gigabytes(rate->up).text,
                gigabytes(rate->down).text);
    fprintf(out, "%zu measured, %zu not run, %zu failed.", summary->measured, summary->not_run,
            summary->failed);
    if (summary->met + summary->missed > 0)
        fprintf(out, " Targets: %zu met, %zu missed.", summary->met, summary->missed);
    fputc('\n', out);
}
