/* The two forms of a benchmark's report. Each is written as the run goes: begin, rows, end. */
#ifndef TOOLS_REPORT_H
#define TOOLS_REPORT_H

#include "policy/choice.h"

#include <stdio.h>

typedef struct {
    size_t measured, not_run, failed; /* Together, all cases so far. */
    size_t met, missed;               /* Of the measured cases that have a target. */
    bench_pinned_rate pinned_rate;
} report_summary;

static inline void report_count(report_summary *summary, bench_outcome outcome)
{
    summary->measured += outcome == BENCH_MEASURED;
    summary->not_run += outcome == BENCH_NOT_RUN;
    summary->failed += outcome == BENCH_FAILED;
}

void table_machine(FILE *out, const bench_machine *machine);
void table_problem(FILE *out, bench_outcome outcome, const char *reason);

void table_begin(FILE *out, const bench_machine *machine);
/* Comes before a random case runs, so that a crash can be repeated too. */
void table_seed(FILE *out, size_t shapes, uint32_t seed);
void table_row(FILE *out, const bench_case *which, const bench_result *result);
void table_end(FILE *out, const report_summary *summary);

void json_begin(FILE *out, const bench_machine *machine);
void json_row(FILE *out, const bench_case *which, const bench_result *result, bool first);
void json_end(FILE *out, const report_summary *summary);

/* A whole document: an array of the cases' names. */
void json_names(FILE *out, const bench_case *cases, size_t count);

#endif
