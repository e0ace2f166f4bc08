#include "bench_options.h"
#include "commands.h"
#include "report.h"

#include <stdlib.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
enum { LOG_EVERY = 25 };

/* A terminal gets one line that the next row replaces; a log gets a line now and then. */
static void show_progress(bool terminal, size_t index, size_t count, const char *name)
{
    if (terminal || index % LOG_EVERY == 0)
        fprintf(stderr, "[%zu/%zu] %s%s", index + 1, count, name, terminal ? "" : "\n");
}

static void tally(report_summary *summary, const bench_result *result)
{
    report_count(summary, result->outcome);
    summary->met += result->target[0] && result->met;
    summary->missed += result->target[0] && !result->met;
}

static int run_cases(const bench_request *request, const bench_case *cases, size_t count)
{
    bench_session *session = bench_open(&request->run);
    if (!session)
        return complain(STATUS_FAILED, "%s", bench_problem());

    FILE *table = request->json ? stderr : stdout;
    bool terminal = isatty(STDERR_FILENO);
    report_summary summary = {0};
    table_begin(table, bench_machine_of(session));
    fflush(table);
    if (request->json)
        json_begin(stdout, bench_machine_of(session));

    for (size_t i = 0; i < count; i++) {
        bench_result result;
        size_t shapes = bench_shape_count(&request->run, &cases[i]);
        if (shapes > 0)
            table_seed(table, shapes, request->run.seed);
        show_progress(terminal, i, count, cases[i].name);
        bench_run(session, &cases[i], &result);
        if (terminal)
            fputs(ERASE_LINE, stderr);
        tally(&summary, &result);
        table_row(table, &cases[i], &result);
        if (request->json)
            json_row(stdout, &cases[i], &result, i == 0);
    }

    summary.pinned_rate = bench_pinned_rate_of(session);
    table_end(table, &summary);
    if (request->json)
        json_end(stdout, &summary);
    bench_close(session);

    if (summary.failed > 0)
        return complain(STATUS_FAILED, "%zu of %zu cases failed", summary.failed, count);
    if (request->check && summary.missed > 0)
        return complain(STATUS_MISSED, "%zu of %zu cases missed their target", summary.missed,
                        count);
    return STATUS_OK;
}

/* Keeps the selected cases at the front of `cases`, and lists or runs them. */
static int serve(const bench_request *request, bench_case *cases, size_t total)
{
    if (request->help) {
        fputs(bench_usage, stdout);
        return STATUS_OK;
    }
    if (request->sweep)
        return bench_sweep(request);
    size_t count = 0;
    for (size_t i = 0; i < total; i++)
        if (bench_request_selects(request, cases[i].name, bench_span(&cases[i])))
            cases[count++] = cases[i];
    if (count == 0)
        return complain(STATUS_USAGE, "no case matches; xfer bench --list shows their names");
    if (!request->list)
        return run_cases(request, cases, count);

    if (request->json)
        json_names(stdout, cases, count);
    else
        for (size_t i = 0; i < count; i++)
            puts(cases[i].name);
    return STATUS_OK;
}

int bench_command(int argc, char **argv)
{
    size_t total = bench_list(NULL, 0);
    bench_case *cases = calloc(total, sizeof *cases);
    bench_request request = {.filters = calloc((size_t)argc, sizeof *request.filters)};
    int status = STATUS_USAGE;
    if (!cases || !request.filters)
        status = complain(STATUS_FAILED, "out of memory");
    else if (bench_request_parse(argc, argv, &request))
        status = serve(&request, cases, bench_list(cases, total));
    free(request.filters);
    free(cases);
    return status;
}
