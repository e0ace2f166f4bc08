/* The volume at the start, and what the CPU makes of it. */
#ifndef HALO_MPI_CHECK_H
#define HALO_MPI_CHECK_H

#include "grid.h"

/* Packed cells for the caller to free; NULL, with a message, if memory is short. A cell's value
 * depends on its place in the volume alone. */
float *initial_cells(const box *where);

/* Collective. Rank 0 steps the whole volume on the CPU, with no ghost cells, and compares every bit
 * of each rank's `cells` with that. It prints the outcome, and alone can return false. */
bool check_against_cpu(const grid *g, const float *cells, unsigned steps);

#endif
