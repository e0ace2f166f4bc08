#include "check.h"

#include "kernel.h"
#include "report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static uint64_t mix(uint64_t value)
{
    for (int round = 0; round < 2; round++)
        value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return value;
}

/* Noise for each place in the volume. */
static uint64_t hash_of(const box *where, size_t x, size_t y, size_t z)
{
    return mix((where->origin[0] + x + 1) | (uint64_t)(where->origin[1] + y) << 21 |
               (uint64_t)(where->origin[2] + z) << 42);
}

static float *allocate_cells(size_t count)
{
    float *cells = calloc(count, sizeof *cells);
    if (!cells)
        (void)FAIL("no host memory for %zu cells", count);
    return cells;
}

float *initial_cells(const box *where)
{
    float *cells = allocate_cells(cells_in(where->extent)), *cell = cells;
    for (size_t z = 0; cells && z < where->extent[2]; z++)
        for (size_t y = 0; y < where->extent[1]; y++)
            for (size_t x = 0; x < where->extent[0]; x++)
                *cell++ = (float)(hash_of(where, x, y, z) >> 40) * 0x1p-23f - 1;
    return cells;
}

/* Positions beyond the end wrap round. */
static size_t row_at(const size_t size[AXES], size_t y, size_t z)
{
    return (z % size[2] * size[1] + y % size[1]) * size[0];
}

static void step_row(const size_t size[AXES], const float *present, float *other, size_t y,
                     size_t z)
{
    const float *row = present + row_at(size, y, z);
    const float *north = present + row_at(size, y + size[1] - 1, z);
    const float *south = present + row_at(size, y + 1, z);
    const float *below = present + row_at(size, y, z + size[2] - 1);
    const float *above = present + row_at(size, y, z + 1);
    float *out = other + row_at(size, y, z);
    for (size_t x = 0, last = size[0] - 1; x <= last; x++)
        out[x] = next_value(out[x], row[x], row[x ? x - 1 : last] + row[x < last ? x + 1 : 0],
                            north[x] + south[x], below[x] + above[x]);
}

static float *step_on_cpu(const size_t size[AXES], unsigned steps)
{
    box whole = {.extent = {size[0], size[1], size[2]}};
    float *present = initial_cells(&whole), *other = present ? initial_cells(&whole) : NULL;
    if (!other) {
        free(present);
        return NULL;
    }
    for (unsigned step = 0; step < steps; step++) {
        for (size_t z = 0; z < size[2]; z++)
            for (size_t y = 0; y < size[1]; y++)
                step_row(size, present, other, y, z);
        float *next = other;
        other = present;
        present = next;
    }
    free(other);
    return present;
}

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The checksum is a sum over the cells, so it does not depend on how they are split. */
static bool compare_block(const grid *g, int rank, const float *cell, const float *expected,
                          uint64_t *checksum)
{
    box b = grid_block_of(g, rank);
    for (size_t z = 0; z < b.extent[2]; z++)
        for (size_t y = 0; y < b.extent[1]; y++) {
            const float *row =
                expected + row_at(g->size, b.origin[1] + y, b.origin[2] + z) + b.origin[0];
            for (size_t x = 0; x < b.extent[0]; x++, cell++) {
                if (bits_of(*cell) != bits_of(row[x]))
                    return FAIL("cell (%zu, %zu, %zu) differs: rank %d has %.9g, the CPU has %.9g",
                                b.origin[0] + x, b.origin[1] + y, b.origin[2] + z, rank, *cell,
                                row[x]);
                *checksum += mix(hash_of(&b, x, y, z) + bits_of(*cell));
            }
        }
    return true;
}

static size_t cells_of_rank(const grid *g, int rank)
{
    box b = grid_block_of(g, rank);
    return cells_in(b.extent);
}

static bool receive_and_compare(const grid *g, int rank, const float *expected, uint64_t *checksum)
{
    size_t count = cells_of_rank(g, rank);
    float *cells = allocate_cells(count);
    if (!cells)
        return false;
    MPI_Recv(cells, (int)count, MPI_FLOAT, rank, FACES, g->comm, MPI_STATUS_IGNORE);
    bool same = compare_block(g, rank, cells, expected, checksum);
    free(cells);
    return same;
}

/* The tag FACES is one that no face has. */
bool check_against_cpu(const grid *g, const float *cells, unsigned steps)
{
    if (g->rank != 0) {
        MPI_Send(cells, (int)cells_of_rank(g, g->rank), MPI_FLOAT, 0, FACES, g->comm);
        return true;
    }
    uint64_t checksum = 0;
    float *expected = step_on_cpu(g->size, steps);
    bool ok = expected && compare_block(g, 0, cells, expected, &checksum);
    for (int rank = 1; ok && rank < g->count; rank++)
        ok = receive_and_compare(g, rank, expected, &checksum);
    free(expected);
    if (ok)
        printf("after %u steps, every cell matches the CPU; checksum %016" PRIx64 "\n", steps,
               checksum);
    return ok;
}
