#ifndef HALO_MPI_SIMULATION_H
#define HALO_MPI_SIMULATION_H

#include "block.h"

/* The ways to take a step. All but the first do one thing at a time, so that each can be timed. */
typedef enum { OVERLAPPED, BATCHES, DRIVER_PINNED, DRIVER_MALLOC, WAYS } way;

/* Collective. The ways take turns on the one volume, so its check covers them all. Rank 0 prints
 * the report. After a failure, the other ranks may be waiting for this one. */
bool simulate(block *b, const options *opts);

#endif
