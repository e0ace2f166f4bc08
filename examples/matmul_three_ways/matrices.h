/* The factors, and the CPU's check of their product.
 *
 * The elements are small whole numbers, so float arithmetic is exact in any order and a product is
 * either right or wrong. The check is Freivalds': for a vector w of random weights, C * w must
 * equal A * (B * w). That reads every element, but takes size^2 steps and not size^3. */
#ifndef MATMUL_MATRICES_H
#define MATMUL_MATRICES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_SIZE = 16384 };

/* In order 0 the product is factors[0] * factors[1], and in order 1 the other way round. */
typedef struct {
    unsigned size;
    float *factors[2];
    uint64_t *weights;
    uint64_t *row_sums[2]; /* Of the product in each order, weighted. */
} matrices;

/* Free them even if this fails. */
bool matrices_make(matrices *out, unsigned size);
void matrices_free(matrices *m);

static inline size_t matrix_bytes(const matrices *m)
{
    return sizeof(float) * m->size * m->size;
}

/* Reports the first wrong element, as a fault in the way called `name`. */
bool matrices_check(const matrices *m, unsigned order, const float *product, const char *name);

#endif
