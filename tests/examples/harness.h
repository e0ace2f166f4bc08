/* Runs an example as a user would, and writes and reads the files around image_correct. */
#ifndef EXAMPLE_HARNESS_H
#define EXAMPLE_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { MAX_PIXELS = 48 * 32 };

/* Settings under which the output is the input. */
#define UNCHANGED "--sharpen=0", "--vignette=0", "--gamma=1"

/* Runs EXAMPLE with these arguments, on the device that XFER_DEFAULT_DEVICE names. The test
 * fails unless it exits with `status`. Gives all it printed, valid until the next run. */
#define RUN(status, ...) run_example(status, (const char *[]){EXAMPLE, __VA_ARGS__, NULL})
const char *run_example(int status, const char **argv);

void assert_contains(const char *text, const char *part);

/* What follows the first `label`, which must be in `text`. */
const char *after(const char *text, const char *label);

/* The numbers in the row called `name` of the table with this heading. */
void read_row(const char *printed, const char *heading, const char *name, double *out,
              size_t count);

/* Checks a row of copy, kernel and total times from a run of one round. With `optional`, the row
 * may say instead that the device has no such memory. Gives whether it has times. */
bool check_trial(const char *printed, const char *heading, const char *name, bool optional);

/* Whether the default device has all these XFER_FEATURE_ bits. */
bool device_has(uint64_t features);

/* Applies the arguments [pattern of test names [--if-present]]. Exits with CTest's status for a
 * skip if the device is optional and missing. */
void select_tests(int argc, char **argv);

/* Later runs have spoil_download.c preloaded, for downloads of this size; NULL ends that. */
void spoil_downloads(const char *bytes);

/* Lets the first of them through. */
void spare_downloads(unsigned count);

/* Gives each test an empty working directory. */
#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)
int enter_scratch(void **state);
int leave_scratch(void **state);

/* What a PNG file holds. */
typedef struct {
    unsigned width, height;
    int colour_type, depth;
    bool interlaced;
    bool transparency; /* A tRNS chunk: palette alphas, or else the first pixel's colour. */
    double gamma;      /* 0: no gAMA chunk. */
    bool srgb;         /* An sRGB chunk. */
    uint16_t samples[MAX_PIXELS][4]; /* As many to a pixel as the colour type has. */
} png_spec;

typedef struct {
    unsigned width, height;
    uint8_t rgba[MAX_PIXELS][4];
} picture;

/* Seeded samples over the whole range of the spec's depth. */
void randomise(png_spec *spec);

/* Entry `index` of the palette that every file uses; channel 3 is its alpha. */
uint8_t palette_entry(unsigned index, unsigned channel);

void write_png(const char *path, const png_spec *spec);
void read_png(const char *path, picture *out);

/* Writes some small RGBA image. */
void write_any_png(const char *path);

#endif
