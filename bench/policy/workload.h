/* The host's side of workloads.cl: the kernels' sizes, and what they must give. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "baseline/baseline.h"
#include "pattern.h"

typedef struct {
    raw_launch launch; /* Without its memory and seed. */
    size_t in_bytes, out_bytes;
    xfer_device_use input_use;
} workload;

/* `bytes` is a power of two from 16 KiB: the input's size, or without one the output's. */
workload workload_of(bench_workload kernel, size_t bytes, const xfer_device_info *device);

/* Looks at the first word, the last, and one of every page. A wrong one is a failure, blamed on
 * `culprit`. */
void workload_check(const raw_launch *launch, pattern input, const uint32_t *out,
                    const char *culprit);

#endif
