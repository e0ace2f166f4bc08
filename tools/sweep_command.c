/* `xfer bench --sweep`. */
#include "bench_options.h"
#include "commands.h"
#include "machine.h"
#include "sweep_report.h"

#include <math.h>
#include <stdlib.h>

enum { FEW_CASES = 8 }; /* For so few, the table shows every peer. */

/* Warming up, and the fewest repeats, take the rest of a case's time. */
#define REPEATING_SHARE 0.15

static void tally(const bench_session *session, const sweep_row *rows, size_t count,
                  sweep_summary *summary)
{
    report_summary *totals = &summary->totals;
    totals->pinned_rate = bench_pinned_rate_of(session);
    for (const sweep_row *row = rows; row < rows + count; row++) {
        report_count(totals, row->result.outcome);
        for (sweep_contender who = 0; who < SWEEP_CONTENDERS; who++)
            summary->failed_peers += row->result.timings[who].outcome == BENCH_FAILED;
    }
    sweep_judge(rows, count, summary->verdicts);
    for (const sweep_verdict *is = summary->verdicts; is < summary->verdicts + SWEEP_TARGETS;
         is++) {
        bool counts = is->cases > 0 && bench_has_targets(bench_machine_of(session));
        totals->met += counts && is->met;
        totals->missed += counts && !is->met;
    }
}

static int run_cases(const bench_request *request, sweep_row *rows, size_t count)
{
    double start = machine_now();
    bench_session *session = bench_open(&request->run);
    if (!session)
        return complain(STATUS_FAILED, "%s", bench_problem());

    FILE *table = request->json ? stderr : stdout;
    table_machine(table, bench_machine_of(session));
    sweep_table_begin(table, count, request->run.seed);
    if (request->json)
        json_begin(stdout, bench_machine_of(session));
    for (size_t i = 0; i < count; i++) {
        double left = start + request->budget - machine_now();
        double seconds = fmin(request->run.seconds, REPEATING_SHARE * left / (double)(count - i));
        if (left > 0) {
            sweep_run(session, &rows[i].which, seconds, &rows[i].result);
            sweep_table_row(table, &rows[i], count <= FEW_CASES);
        } else {
            sweep_skip("the budget was spent", &rows[i].result);
        }
        if (request->json)
            sweep_json_row(stdout, &rows[i], i == 0);
    }

    sweep_summary summary = {.seed = request->run.seed, .seconds = machine_now() - start};
    tally(session, rows, count, &summary);
    if (request->json)
        sweep_json_end(stdout, &summary);
    sweep_table_end(table, rows, count, &summary);
    if (summary.seconds > request->budget && summary.totals.not_run > 0)
        fputs("The time ran out; --budget gives it more.\n", table);
    bench_close(session);

    if (summary.totals.failed + summary.failed_peers > 0)
        return complain(STATUS_FAILED, "%zu of %zu cases failed, and %zu peers",
                        summary.totals.failed, count, summary.failed_peers);
    if (request->check && summary.totals.missed > 0)
        return complain(STATUS_MISSED, "%zu targets were missed", summary.totals.missed);
    return STATUS_OK;
}

static int serve(const bench_request *request, sweep_row *rows, size_t total)
{
    sweep_draw(request->run.seed, rows, total);
    size_t count = 0;
    for (size_t i = 0; i < total; i++)
        if (bench_request_selects(request, rows[i].which.name, sweep_span(&rows[i].which)))
            rows[count++] = rows[i];
    if (count == 0)
        return complain(STATUS_USAGE,
                        "no case matches; xfer bench --sweep --seed %u --list shows their names",
                        (unsigned)request->run.seed);
    if (!request->list)
        return run_cases(request, rows, count);

    if (request->json)
        sweep_json_list(stdout, rows, count, request->run.seed);
    else
        for (size_t i = 0; i < count; i++)
            puts(rows[i].which.name);
    return STATUS_OK;
}

int bench_sweep(const bench_request *request)
{
    size_t total = sweep_count(request->run.shapes);
    sweep_row *rows = calloc(total, sizeof *rows);
    int status = rows ? serve(request, rows, total) : complain(STATUS_FAILED, "out of memory");
    free(rows);
    return status;
}
