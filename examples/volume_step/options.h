/* The command line. */
#ifndef VOLUME_STEP_OPTIONS_H
#define VOLUME_STEP_OPTIONS_H

#include <stdbool.h>

typedef struct {
    const char *device; /* NULL: the default device. */

    /* These are 0 until they are chosen. */
    unsigned size;  /* Cells a side. */
    unsigned steps; /* For each variant. */
    unsigned every; /* Steps from one read-back to the next. */
} options;

/* Exits after --help, and with status 2 after a mistake. */
options options_parse(int argc, char **argv);

/* Chooses what the command line left open. */
void options_fit_device(options *opts, bool gpu);

#endif
