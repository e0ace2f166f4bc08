#ifndef HALO_MPI_OPTIONS_H
#define HALO_MPI_OPTIONS_H

#include "box.h"

typedef struct {
    const char *device;  /* NULL: chosen by rank. */
    unsigned size[AXES]; /* Of the whole volume. Zeros: `block` decides. */
    unsigned block;      /* Cells a side for each rank. */
    unsigned grid[AXES]; /* Ranks along each axis. Zeros: MPI decides. */
    unsigned steps;
    bool unchecked;
} options;

/* Exits after --help or a mistake. */
options options_parse(int argc, char **argv);

/* Fills in the defaults that depend on the device. */
void options_fit_device(options *opts, bool gpu);

#endif
