#include "json.h"

#include <math.h>

static const char *const outcome_names[] = {
    [BENCH_MEASURED] = "measured",
    [BENCH_NOT_RUN] = "not run",
    [BENCH_FAILED] = "failed",
};

/* Drivers promise no encoding, so bytes outside ASCII are escaped one by one. */
void put_string(FILE *out, const char *text)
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

void begin_object(FILE *out, const char *key, const char *text)
{
    fprintf(out, "{\"%s\": ", key);
    put_string(out, text);
}

void add_string(FILE *out, const char *key, const char *text)
{
    fprintf(out, ", \"%s\": ", key);
    put_string(out, text);
}

void add_literal(FILE *out, const char *key, const char *literal)
{
    fprintf(out, ", \"%s\": %s", key, literal);
}

void add_number(FILE *out, const char *key, double value)
{
    char text[32] = "null";
    if (isfinite(value))
        snprintf(text, sizeof text, value == floor(value) ? "%.15g" : "%.6g", value);
    add_literal(out, key, text);
}

void add_bool(FILE *out, const char *key, bool value)
{
    add_literal(out, key, value ? "true" : "false");
}

void add_outcome(FILE *out, bench_outcome outcome)
{
    add_string(out, "outcome", outcome_names[outcome]);
}
