#include "machine.h"

#include "problem.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

static bool read_line(const char *path, char *line, int capacity)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    bool found = fgets(line, capacity, file) != NULL;
    fclose(file);
    return found;
}

static unsigned usable_cores(void)
{
    cpu_set_t set;
    double cores = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;

    char line[64]; /* "quota period", where the quota may be "max". */
    if (read_line("/sys/fs/cgroup/cpu.max", line, sizeof line)) {
        char *rest;
        double quota = strtod(line, &rest), period = strtod(rest, NULL);
        if (quota > 0 && period > 0)
            cores = fmin(cores, ceil(quota / period));
    }
    return (unsigned)cores;
}

void machine_describe(bench_machine *machine)
{
    machine->cores = usable_cores();

    char line[64] = " "; /* The setting in force is in brackets, so put something before it. */
    if (!read_line("/sys/kernel/mm/transparent_hugepage/enabled", line + 1, sizeof line - 1) ||
        sscanf(line, "%*[^[][%15[a-z]", machine->huge_pages) != 1)
        snprintf(machine->huge_pages, sizeof machine->huge_pages, "unknown");
}

static double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double machine_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double machine_cpu_time(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

double machine_thread_cpu_time(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void machine_sleep(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void machine_evict(unsigned char *memory, size_t bytes)
{
#if defined(__x86_64__)
    /* A streaming store evicts its line, and is far quicker than clflush. */
    enum { LINE = 64, STEP = sizeof(__m128i) };
    for (unsigned char *at = memory, *end = memory + bytes; at < end;) {
        __m128i line[LINE / STEP];
        size_t steps = 0;
        do
            line[steps] = _mm_load_si128((__m128i *)at + steps);
        while ((uintptr_t)(at + ++steps * STEP) % LINE != 0 && at + steps * STEP < end);
        for (size_t i = 0; i < steps; i++, at += STEP)
            _mm_stream_si128((__m128i *)at, line[i]);
    }
    _mm_sfence();
#elif defined(__aarch64__)
    for (size_t at = 0; at < bytes; at += 64)
        __asm__ volatile("dc civac, %0" : : "r"(memory + at) : "memory");
    __asm__ volatile("dsb ish" : : : "memory");
#else
    (void)memory;
    (void)bytes;
    problem_set(BENCH_NOT_RUN, "the benchmark cannot empty this CPU's caches");
#endif
}
