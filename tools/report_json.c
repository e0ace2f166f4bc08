/* Every case has every key; a figure that does not apply is null. Units are bytes and seconds. */
#include "report.h"

#include <math.h>

static const char *const outcome_names[] = {
    [BENCH_MEASURED] = "measured",
    [BENCH_NOT_RUN] = "not run",
    [BENCH_FAILED] = "failed",
};

/* Drivers promise no encoding, so bytes outside ASCII are escaped one by one. */
static void put_string(FILE *out, const char *text)
{
    if (!text || !text[0]) {
        fputs("null", out);
        return;
    }
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            fprintf(out, "\\u%04x", *c);
        else
            fputc(*c, out);
    }
    fputc('"', out);
}

/* The add functions write a member that is not its object's first. */
static void add_string(FILE *out, const char *key, const char *text)
{
    fprintf(out, ", \"%s\": ", key);
    put_string(out, text);
}

static void add_literal(FILE *out, const char *key, const char *literal)
{
    fprintf(out, ", \"%s\": %s", key, literal);
}

static void add_number(FILE *out, const char *key, double value)
{
    char text[32] = "null";
    if (isfinite(value))
        snprintf(text, sizeof text, value == floor(value) ? "%.15g" : "%.6g", value);
    add_literal(out, key, text);
}

static void add_bool(FILE *out, const char *key, bool value)
{
    add_literal(out, key, value ? "true" : "false");
}

void json_begin(FILE *out, const bench_machine *machine)
{
    fputs("{\"device\": ", out);
    put_string(out, machine->device.name);
    add_string(out, "model", machine->device.model);
    add_number(out, "cores", machine->cores);
    add_string(out, "huge_pages", machine->huge_pages);
    add_bool(out, "targets_apply", bench_has_targets(machine));
    add_literal(out, "cases", "[");
}

/* Opens an object with the members that cases and random shapes have in common. */
static void begin_timing(FILE *out, const bench_case *which, const bench_result *result)
{
    fputs("{\"name\": ", out);
    put_string(out, which->name);
    add_number(out, "bytes", (double)which->bytes);
    add_string(out, "outcome", outcome_names[result->outcome]);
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
    add_number(out, "xfer_device_bytes", result->device_bytes.xfer);
    add_number(out, "driver_device_bytes", result->device_bytes.driver);
    add_string(out, "driver_way", result->driver_way);
    add_string(out, "target", result->target);
    add_literal(out, "met", !result->target[0] ? "null" : result->met ? "true" : "false");
    add_survey(out, &result->survey);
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
