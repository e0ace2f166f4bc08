/* RGBA8 images in malloc memory. */
#ifndef IMAGE_CORRECT_IMAGE_H
#define IMAGE_CORRECT_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed, it is empty. Release it with image_free(), also after a call that failed to fill it. */
typedef struct {
    unsigned width, height;
    uint32_t *pixels; /* Packed rows; the bytes of each pixel are R, G, B, A. */
} image;

/* Refuses sizes that libpng will not write or that overflow the kernel's 32-bit indices. `name`
 * is for the message. */
bool image_alloc(image *out, unsigned width, unsigned height, const char *name);
void image_free(image *img);

static inline size_t image_bytes(const image *img)
{
    return (size_t)img->width * img->height * sizeof *img->pixels;
}

/* A test chart as a poor camera would see it: dim, and dark at the corners. */
bool image_make_chart(image *out);

/* Fills `frame` with copies of `tile`. Frames whose numbers differ, below 256, differ too. */
void image_tile(image *frame, const image *tile, unsigned number);

/* Compares images of one size; on a difference, reports it as a fault in `name`. */
bool image_check(const image *actual, const image *expected, const char *name);

#endif
