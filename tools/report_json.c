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

void json_begin(FILE *out, const bench_machine *machine)
{
    fputs("{\"device\": ", out);
    put_string(out, machine->device.name);
    add_string(out, "model", machine->device.model);
    add_number(out, "cores", machine->cores);
    add_string(out, "huge_pages", machine->huge_pages);
    add_literal(out, "targets_apply", bench_has_targets(machine) ? "true" : "false");
    add_literal(out, "cases", "[");
}

void json_row(FILE *out, const bench_case *which, const bench_result *result, bool first)
{
    fputs(first ? "\n  {\"name\": " : ",\n  {\"name\": ", out);
    put_string(out, which->name);
    add_number(out, "bytes", (double)which->bytes);
    add_string(out, "outcome", outcome_names[result->outcome]);
    add_string(out, "reason", result->reason);
    add_number(out, "samples", (double)result->samples);
    add_number(out, "xfer_seconds", result->seconds.xfer);
    add_number(out, "driver_seconds", result->seconds.driver);
    add_number(out, "xfer_rate", result->rate.xfer);
    add_number(out, "driver_rate", result->rate.driver);
    add_number(out, "ratio", result->ratio);
    add_number(out, "pinned_share", result->pinned_share);
    add_number(out, "held_bytes", result->held_bytes);
    add_number(out, "xfer_device_bytes", result->device_bytes.xfer);
    add_number(out, "driver_device_bytes", result->device_bytes.driver);
    add_string(out, "route", result->route);
    add_string(out, "driver_way", result->driver_way);
    add_string(out, "target", result->target);
    add_literal(out, "met", !result->target[0] ? "null" : result->met ? "true" : "false");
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
