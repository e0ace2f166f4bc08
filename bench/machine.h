/* What the benchmark asks of the operating system. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include "bench.h"

/* Fills in all but the device. */
void machine_describe(bench_machine *machine);

/* All in seconds. */
double machine_now(void);
double machine_cpu_time(void);
void machine_sleep(double seconds);

#endif
