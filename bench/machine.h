/* What the benchmark asks of the operating system. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include "bench.h"

/* Fills in all but the device. */
void machine_describe(bench_machine *machine);

/* All in seconds. */
double machine_now(void);
double machine_cpu_time(void);
double machine_thread_cpu_time(void);
void machine_sleep(double seconds);

/* Puts memory out of the CPU's caches, and leaves its contents. Both arguments are multiples of 16.
 * On a CPU that is neither x86-64 nor AArch64, the case is not run. */
void machine_evict(unsigned char *memory, size_t bytes);

#endif
