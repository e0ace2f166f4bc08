#include "matrices.h"

#include "report.h"

#include <stdlib.h>

enum { MAX_ELEMENT = 8, MAX_PRODUCT = MAX_ELEMENT * MAX_ELEMENT * MAX_SIZE };

_Static_assert(MAX_PRODUCT <= 1 << 24, "a float must hold every sum exactly");

static uint64_t random_bits(unsigned short state[3])
{
    uint64_t high = (uint32_t)jrand48(state);
    return high << 32 | (uint32_t)jrand48(state);
}

static const float *row_of(const float *matrix, size_t row, unsigned size)
{
    return matrix + row * size;
}

/* Modulo 2^64. The row holds whole numbers. */
static uint64_t weighted_sum(const float *row, const uint64_t *weights, unsigned size)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < size; i++)
        sum += (uint64_t)(int64_t)row[i] * weights[i];
    return sum;
}

static void times_vector(uint64_t *out, const float *matrix, const uint64_t *vector, unsigned size)
{
    for (unsigned row = 0; row < size; row++)
        out[row] = weighted_sum(row_of(matrix, row, size), vector, size);
}

static void fill(matrices *m, uint64_t *scratch)
{
    unsigned short state[3] = {1, 2, 3};
    for (unsigned n = 0; n < 2; n++)
        for (size_t i = 0; i < (size_t)m->size * m->size; i++)
            m->factors[n][i] = (float)(nrand48(state) % (2 * MAX_ELEMENT + 1) - MAX_ELEMENT);
    /* With odd weights, a single wrong element always changes its row's sum. */
    for (unsigned i = 0; i < m->size; i++)
        m->weights[i] = random_bits(state) | 1;
    for (unsigned order = 0; order < 2; order++) {
        times_vector(scratch, m->factors[!order], m->weights, m->size);
        times_vector(m->row_sums[order], m->factors[order], scratch, m->size);
    }
}

bool matrices_make(matrices *out, unsigned size)
{
    *out = (matrices){.size = size, .weights = calloc(size, sizeof(uint64_t))};
    uint64_t *scratch = calloc(size, sizeof *scratch);
    bool ok = out->weights && scratch;
    for (unsigned n = 0; n < 2; n++) {
        out->factors[n] = calloc(1, matrix_bytes(out));
        out->row_sums[n] = calloc(size, sizeof(uint64_t));
        ok = ok && out->factors[n] && out->row_sums[n];
    }
    if (ok)
        fill(out, scratch);
    free(scratch);
    return ok || FAIL("out of memory for %ux%u matrices", size, size);
}

void matrices_free(matrices *m)
{
    for (unsigned n = 0; n < 2; n++) {
        free(m->factors[n]);
        free(m->row_sums[n]);
    }
    free(m->weights);
    *m = (matrices){0};
}

static bool whole_numbers(const float *row, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        if (!(row[i] >= -MAX_PRODUCT && row[i] <= MAX_PRODUCT) || row[i] != (float)(int32_t)row[i])
            return false;
    return true;
}

static float reference(const matrices *m, unsigned order, unsigned row, unsigned column)
{
    const float *a = row_of(m->factors[order], row, m->size), *b = m->factors[!order];
    float sum = 0;
    for (unsigned k = 0; k < m->size; k++)
        sum += a[k] * row_of(b, k, m->size)[column];
    return sum;
}

bool matrices_check(const matrices *m, unsigned order, const float *product, const char *name)
{
    for (unsigned row = 0; row < m->size; row++) {
        const float *actual = row_of(product, row, m->size);
        if (whole_numbers(actual, m->size) &&
            weighted_sum(actual, m->weights, m->size) == m->row_sums[order][row])
            continue;
        unsigned column = 0;
        while (column + 1 < m->size && actual[column] == reference(m, order, row, column))
            column++;
        return FAIL("the product from '%s' is wrong at row %u, column %u: it has %.9g, and the CPU "
                    "has %.9g",
                    name, row, column, actual[column], reference(m, order, row, column));
    }
    return true;
}
