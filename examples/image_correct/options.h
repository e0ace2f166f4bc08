/* The command line. */
#ifndef IMAGE_CORRECT_OPTIONS_H
#define IMAGE_CORRECT_OPTIONS_H

#include "correction.h"

enum { MAX_LANES = 6 };

typedef struct {
    const char *input; /* NULL: the test chart. */
    const char *output;
    const char *device; /* NULL: the default device. */
    settings settings;

    /* The stream. Each version ends at `frames` or at `seconds`, whichever comes first. */
    unsigned width, height, lanes, frames;
    double seconds;
} options;

/* Exits after --help, and with status 2 after a mistake. */
options options_parse(int argc, char **argv);

#endif
