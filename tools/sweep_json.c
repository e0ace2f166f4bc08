/* Units are bytes and seconds; a figure that does not apply is null. */
#include "json.h"
#include "sweep_report.h"

static void add_placement(FILE *out, const char *key, bench_placement place)
{
    fprintf(out, ", \"%s\": {\"offset\": %zu, \"row_pitch\": %zu, \"slice_pitch\": %zu}", key,
            place.offset, place.row_pitch, place.slice_pitch);
}

static void begin_case(FILE *out, const sweep_case *which, bool first)
{
    xfer_dim3 extent = which->box.extent;
    fputs(first ? "\n  " : ",\n  ", out);
    begin_object(out, "name", which->name);
    add_string(out, "kind", xfer_kind_name(which->kind));
    add_string(out, "direction", sweep_direction_name(which->direction));
    add_string(out, "style", sweep_style_name(which->style));
    add_number(out, "bytes", (double)which->bytes);
    add_number(out, "threads", which->threads);
    add_number(out, "copies", (double)sweep_copies(which));
    add_number(out, "entries", (double)sweep_entries(which));
    add_bool(out, "strided", which->strided);
    add_bool(out, "odd", which->odd);
    add_bool(out, "cold", which->cold);
    add_bool(out, "anchor", which->anchor);
    add_number(out, "elem_size", (double)which->box.elem_size);
    fprintf(out, ", \"extent\": [%zu, %zu, %zu]", extent.x, extent.y, extent.z);
    add_placement(out, "host", which->box.src);
    add_placement(out, "device", which->box.dst);
}

static void add_plan(FILE *out, const xfer_route *plan)
{
    add_literal(out, "plan", plan->strategy == XFER_STRATEGY_AUTO ? "null" : "");
    if (plan->strategy == XFER_STRATEGY_AUTO)
        return;
    begin_object(out, "strategy", xfer_strategy_name(plan->strategy));
    add_number(out, "threads", (double)plan->threads);
    add_number(out, "chunk_bytes", (double)plan->chunk_bytes);
    add_number(out, "predicted_seconds", plan->seconds);
    fputc('}', out);
}

static void add_contenders(FILE *out, const sweep_row *row)
{
    const char *joint = "";
    add_literal(out, "contenders", "{");
    for (sweep_contender who = 0; who < SWEEP_CONTENDERS; who++) {
        const sweep_timing *timing = &row->result.timings[who];
        if (!timing->entered)
            continue;
        fprintf(out, "%s\n    \"%s\": ", joint, sweep_contender_name(who));
        begin_object(out, "reason", timing->reason);
        add_outcome(out, timing->outcome);
        add_number(out, "samples", (double)timing->samples);
        add_number(out, "seconds", timing->seconds);
        add_number(out, "cpu_seconds", timing->cpu_seconds);
        add_number(out, "cpu_seconds_per_gb", sweep_cpu_seconds_per_gb(row, who));
        fputc('}', out);
        joint = ",";
    }
    fputc('}', out);
}

void sweep_json_row(FILE *out, const sweep_row *row, bool first)
{
    const sweep_result *result = &row->result;
    sweep_standing is = sweep_standing_of(result);
    bool measured = result->outcome == BENCH_MEASURED;
    begin_case(out, &row->which, first);
    add_outcome(out, result->outcome);
    add_string(out, "reason", result->reason);
    add_string(out, "route", result->route);
    add_plan(out, &result->plan);
    add_string(out, "best_peer", measured ? sweep_contender_name(is.best_peer) : NULL);
    add_string(out, "driver_way", measured ? sweep_contender_name(is.driver) : NULL);
    add_number(out, "over_peer", is.over_peer);
    add_number(out, "over_driver", is.over_driver);
    add_number(out, "limit_share", is.limit_share);
    add_number(out, "cpu_ratio", is.cpu_ratio);
    add_bool(out, "behind_peer", is.behind_peer);
    add_bool(out, "behind_driver", is.behind_driver);
    add_bool(out, "remeasured", result->remeasured);
    add_number(out, "spent_seconds", result->spent_seconds);
    add_contenders(out, row);
    fputc('}', out);
    fflush(out);
}

void sweep_json_end(FILE *out, const sweep_summary *summary)
{
    fputs("\n]", out);
    add_number(out, "seed", summary->seed);
    add_number(out, "seconds", summary->seconds);
    add_number(out, "failed_peers", (double)summary->failed_peers);
    add_literal(out, "targets", "[");
    for (size_t i = 0; i < SWEEP_TARGETS; i++) {
        const sweep_verdict *verdict = &summary->verdicts[i];
        fputs(i == 0 ? "\n  " : ",\n  ", out);
        begin_object(out, "name", verdict->name);
        add_string(out, "text", verdict->text);
        add_string(out, "figure_name", verdict->figure_name);
        add_number(out, "figure", verdict->figure);
        add_number(out, "cases", (double)verdict->cases);
        add_number(out, "short_of_it", (double)verdict->short_of_it);
        add_bool(out, "met", verdict->met);
        fputc('}', out);
    }
    json_end(out, &summary->totals);
}

void sweep_json_list(FILE *out, const sweep_row *rows, size_t count, uint32_t seed)
{
    fprintf(out, "{\"seed\": %u, \"cases\": [", (unsigned)seed);
    for (size_t i = 0; i < count; i++) {
        begin_case(out, &rows[i].which, i == 0);
        fputc('}', out);
    }
    fputs("\n]}\n", out);
}
