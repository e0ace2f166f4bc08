/* Units and arithmetic of sizes. */
#ifndef BENCH_SIZES_H
#define BENCH_SIZES_H

#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define PAGE (4 * KIB)

#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* How many pieces of `each` it takes to cover `total`. */
static inline size_t pieces_in(size_t total, size_t each)
{
    return (total + each - 1) / each;
}

static inline size_t round_up(size_t value, size_t multiple)
{
    return pieces_in(value, multiple) * multiple;
}

#endif
