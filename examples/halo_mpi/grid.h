/* How the volume is split over ranks, and the messages between neighbours. An MPI call that fails
 * ends the job, so none is checked. */
#ifndef HALO_MPI_GRID_H
#define HALO_MPI_GRID_H

#include "box.h"
#include "options.h"

#include <mpi.h>

typedef struct {
    MPI_Comm comm; /* Cartesian, and periodic along every axis. */
    int rank, count;
    int ranks[AXES];
    int neighbour[FACES];
    size_t size[AXES]; /* Of the whole volume. */
} grid;

/* Collective. Every rank gets the same answer, and rank 0 says what is wrong with the options. */
bool grid_create(grid *out, const options *opts);
void grid_destroy(grid *g);

/* The cells that a rank owns. Along an axis, the blocks differ by one cell at most. */
box grid_block_of(const grid *g, int rank);

/* Sends each face to the neighbour beyond it, and receives what lies beyond each. */
void grid_exchange(const grid *g, const box faces[FACES], float *const sent[FACES],
                   float *const received[FACES]);

#endif
