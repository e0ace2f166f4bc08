/* The first thing that went wrong in the current case. It sticks, so that timed code needs no
 * error paths: loops look at problem_none() between repeats. Any thread may set it; its text is
 * read once the others have stopped. */
#ifndef BENCH_PROBLEM_H
#define BENCH_PROBLEM_H

#include "bench.h"

void problem_clear(void);
bool problem_none(void);
bench_outcome problem_outcome(void);

/* `outcome` is BENCH_FAILED or BENCH_NOT_RUN. */
__attribute__((format(printf, 2, 3))) void problem_set(bench_outcome outcome, const char *format,
                                                       ...);

/* Whether a libxfer call succeeded. If not, its message becomes the problem. */
bool succeeded(xfer_status status);

/* Running out of memory becomes the problem. */
void *checked_calloc(size_t count, size_t bytes);

#endif
