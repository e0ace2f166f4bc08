/* From the user's settings to the kernel's numbers, and the CPU reference for the kernel. */
#ifndef IMAGE_CORRECT_CORRECTION_H
#define IMAGE_CORRECT_CORRECTION_H

#include "image.h"
#include "kernel.h"

/* The kernel's 32-bit products fit up to this much vignette and sharpen. */
#define MAX_STRENGTH 4.0

/* Applied in this order. {0, 0, 1} changes nothing. */
typedef struct {
    double sharpen;  /* Adds this multiple of 4 * pixel - its four neighbours. */
    double vignette; /* Multiplies by 1 + vignette * r^2, where r is 1 at the corners. */
    double gamma;    /* Raises levels, as fractions of white, to 1 / gamma. */
} settings;

void correction_init(correction *out, const settings *wanted, unsigned width, unsigned height);

/* What the kernel must give, to the bit. It shares no code with the kernel, so that a mistake in
 * either shows. */
void correct_reference(image *out, const image *in, const correction *c);

/* Fills zeroed images with `count` different frames of the correction's size, tiled from `tile`,
 * and with what the kernel must make of each. Free them even if this fails. */
bool make_test_frames(image *inputs, image *expected, unsigned count, const image *tile,
                      const correction *c);
void free_test_frames(image *inputs, image *expected, unsigned count);

#endif
