/* The command line of `xfer bench`. */
#ifndef TOOLS_BENCH_OPTIONS_H
#define TOOLS_BENCH_OPTIONS_H

#include "bench.h"

typedef struct {
    bench_options run;
    const char **filters; /* The caller provides room for one for each argument. */
    size_t filter_count;
    bool json, list, check, help;
} bench_request;

extern const char bench_usage[];

/* Fills in `request`, or complains and returns false. */
bool bench_request_parse(int argc, char **argv, bench_request *request);

bool bench_request_selects(const bench_request *request, const bench_case *which);

#endif
