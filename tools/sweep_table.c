#include "sweep_report.h"
#include "units.h"

#include <math.h>
#include <stdlib.h>

#define NAME_COLUMN "%-68s"
#define FIGURE_COLUMNS " %9s %6s %6s %7s %7s %-15s %8s %6s  %s"
enum { RANKED = 15 };

static void print_heading(FILE *out, const char *title)
{
    fprintf(out, "\n" NAME_COLUMN FIGURE_COLUMNS "\n", title, "libxfer", "GB/s", "limit", "driver",
            "peer", "best peer", "CPU s/GB", "driver", "route");
}

void sweep_table_begin(FILE *out, size_t count, uint32_t seed)
{
    fprintf(out, "Sweeping %zu cases; --seed %u repeats them.\n", count, (unsigned)seed);
    print_heading(out, "case");
    fflush(out);
}

static void print_figures(FILE *out, const sweep_row *row)
{
    const sweep_case *which = &row->which;
    const sweep_result *result = &row->result;
    sweep_standing is = sweep_standing_of(result);
    double seconds = result->timings[SWEEP_XFER].seconds;
    double bytes =
        which->direction == SWEEP_ALLOC ? NAN : (double)(sweep_copies(which) * which->bytes);
    fprintf(out, NAME_COLUMN FIGURE_COLUMNS "%s\n", which->name, figure_of_seconds(seconds).text,
            figure_of(bytes / seconds / 1e9, "").text, figure_of(is.limit_share * 100, "%").text,
            figure_of(is.over_driver, "x").text, figure_of(is.over_peer, "x").text,
            sweep_contender_name(is.best_peer),
            figure_of(sweep_cpu_seconds_per_gb(row, SWEEP_XFER), "").text,
            figure_of(sweep_cpu_seconds_per_gb(row, is.driver), "").text,
            result->route[0] ? result->route : "-",
            is.behind_driver ? ": SLOWER"
            : is.behind_peer ? ": behind"
                             : "");
}

void sweep_table_row(FILE *out, const sweep_row *row, bool with_every_peer)
{
    const sweep_result *result = &row->result;
    if (result->outcome == BENCH_MEASURED) {
        print_figures(out, row);
    } else {
        fprintf(out, NAME_COLUMN, row->which.name);
        table_problem(out, result->outcome, result->reason);
        fputc('\n', out);
    }
    for (sweep_contender who = 0; who < SWEEP_CONTENDERS; who++) {
        const sweep_timing *timing = &result->timings[who];
        if (!timing->entered || (!with_every_peer && timing->outcome != BENCH_FAILED))
            continue;
        fprintf(out, "  %-16s", sweep_contender_name(who));
        if (timing->outcome == BENCH_MEASURED)
            fprintf(out, " %9s, CPU %9s, %zu samples", figure_of_seconds(timing->seconds).text,
                    figure_of_seconds(timing->cpu_seconds).text, timing->samples);
        else
            table_problem(out, timing->outcome, timing->reason);
        fputc('\n', out);
    }
    fflush(out);
}

/* A ranking's key is low for a bad case, and NAN for one that it leaves out. */
typedef double ranking(const sweep_row *row);

static double loss(const sweep_row *row)
{
    sweep_standing is = sweep_standing_of(&row->result);
    return is.behind_peer ? is.over_peer : NAN;
}

static double lead_over_peer(const sweep_row *row)
{
    sweep_standing is = sweep_standing_of(&row->result);
    return !is.behind_peer && sweep_can_gain(&row->which) ? is.over_peer : NAN;
}

static double share_of_limit(const sweep_row *row)
{
    return row->which.bytes >= MIB ? sweep_standing_of(&row->result).limit_share : NAN;
}

static int by_key(const void *left, const void *right, void *key)
{
    ranking *rank = *(ranking **)key;
    double a = fmin(rank(left), INFINITY), b = fmin(rank(right), INFINITY);
    return (a > b) - (a < b);
}

static void print_ranking(FILE *out, const char *title, ranking *rank, size_t most, sweep_row *rows,
                          size_t count)
{
    qsort_r(rows, count, sizeof *rows, by_key, (void *)&rank);
    for (size_t i = 0; i < count && i < most && !isnan(rank(&rows[i])); i++) {
        if (i == 0)
            print_heading(out, title);
        print_figures(out, &rows[i]);
    }
}

void sweep_table_end(FILE *out, sweep_row *rows, size_t count, const sweep_summary *summary)
{
    if (count > 1) {
        print_ranking(out, "Losses to a peer, by more than 5% and 1 us", loss, count, rows, count);
        print_ranking(out, "Narrowest leads: pageable, strided or batched, from 1 MiB",
                      lead_over_peer, RANKED, rows, count);
        print_ranking(out, "Furthest from the limit, from 1 MiB", share_of_limit, RANKED, rows,
                      count);
    }
    fputc('\n', out);
    for (const sweep_verdict *is = summary->verdicts; is < summary->verdicts + SWEEP_TARGETS; is++)
        if (is->cases > 0)
            fprintf(out, "%-60s %-6s (%s %s; %zu of %zu cases fall short)\n", is->text,
                    is->met ? "met" : "MISSED", is->figure_name, figure_of(is->figure, "").text,
                    is->short_of_it, is->cases);
    table_end(out, &summary->totals);
    fprintf(out, "It took %.1f s, with --seed %u.\n", summary->seconds, (unsigned)summary->seed);
}
