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

    unsigned width, height; /* Of the frames that are timed; 0 until they are chosen. */

    /* The stream. Each version ends at `frames` or at `seconds`, whichever comes first. */
    unsigned lanes, frames;
    double seconds;

    /* Comparing placements, instead of the stream. */
    bool placement;
    unsigned rounds;
} options;

/* Exits after --help, and with status 2 after a mistake. */
options options_parse(int argc, char **argv);

/* Chooses what the command line left open. */
void options_fit_device(options *opts, bool gpu);

#endif
