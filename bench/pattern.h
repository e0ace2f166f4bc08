/* Test data that is as quick to write and check as memory allows, and needs no reference copy. */
#ifndef BENCH_PATTERN_H
#define BENCH_PATTERN_H

#include "bench.h"

/* The 64-bit words first, first + step, first + 2 * step and so on. */
typedef struct {
    uint64_t first, step;
} pattern;

/* Data in which no word repeats, unlike any earlier call's: stale and misplaced bytes show. */
pattern pattern_fresh(void);

/* A fresh value of `period` bytes (1, 2, 4 or 8), repeated. */
pattern pattern_fresh_fill(size_t period);

/* What follows the first `bytes`, a multiple of 8. */
pattern pattern_after(pattern data, size_t bytes);

/* Large spans are shared among up to `threads` threads, which end before the call returns. */
void pattern_write(pattern data, void *memory, size_t bytes, unsigned threads);

/* The offset of the first byte that differs, or `bytes`. */
size_t pattern_compare(pattern data, const void *memory, size_t bytes, unsigned threads);

/* The same on one thread, for the bytes of the pattern from any `index`. */
void pattern_write_run(pattern data, size_t index, unsigned char *memory, size_t bytes);
size_t pattern_compare_run(pattern data, size_t index, const unsigned char *memory, size_t bytes);

#endif
