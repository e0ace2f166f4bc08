/* The two forms of a sweep's report. Rows are written as the run goes. The JSON begins with
 * json_begin(), and the table with table_machine(). */
#ifndef TOOLS_SWEEP_REPORT_H
#define TOOLS_SWEEP_REPORT_H

#include "report.h"
#include "sweep/sweep.h"

typedef struct {
    report_summary totals; /* `met` and `missed` count targets, not cases. */
    size_t failed_peers;
    uint32_t seed;
    double seconds;
    sweep_verdict verdicts[SWEEP_TARGETS];
} sweep_summary;

void sweep_table_begin(FILE *out, size_t count, uint32_t seed);
void sweep_table_row(FILE *out, const sweep_row *row, bool with_every_peer);

/* It reorders the rows. */
void sweep_table_end(FILE *out, sweep_row *rows, size_t count, const sweep_summary *summary);

void sweep_json_row(FILE *out, const sweep_row *row, bool first);
void sweep_json_end(FILE *out, const sweep_summary *summary);

/* A whole document, of cases that have not run. */
void sweep_json_list(FILE *out, const sweep_row *rows, size_t count, uint32_t seed);

#endif
