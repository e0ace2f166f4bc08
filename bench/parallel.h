/* Shares the writing and checking of test data among threads. */
#ifndef BENCH_PARALLEL_H
#define BENCH_PARALLEL_H

#include "bench.h"

enum { MAX_PARTS = 8 };

/* Into how many parts to cut a pass that costs as much as `bytes` of contiguous memory. */
size_t parallel_parts(size_t bytes, unsigned threads);

/* Calls `work` on each of `count` parts. The threads end before the call returns. */
void parallel_run(void *(*work)(void *), void *parts, size_t part_bytes, size_t count);

#endif
