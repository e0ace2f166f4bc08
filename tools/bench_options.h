/* The command line of `xfer bench`. */
#ifndef TOOLS_BENCH_OPTIONS_H
#define TOOLS_BENCH_OPTIONS_H

#include "bench.h"

typedef struct {
    bench_options run;
    const char **filters; /* The caller provides room for one for each argument. */
    size_t filter_count;
    double budget; /* Seconds for a whole sweep. */
    bool sweep, json, list, check, help;
} bench_request;

extern const char bench_usage[];

/* Fills in `request`, or complains and returns false. */
bool bench_request_parse(int argc, char **argv, bench_request *request);

bool bench_request_selects(const bench_request *request, const char *name, size_t span);

/* Serves a request for a sweep, and gives the exit status. */
int bench_sweep(const bench_request *request);

#endif
