/* The correction, as one source for three compilers: nvcc, the OpenCL driver (which gets this file
 * as text) and the C compiler. It is all integers, so every device gives the same bits. */
#ifndef IMAGE_CORRECT_KERNEL_H
#define IMAGE_CORRECT_KERNEL_H

#ifndef __OPENCL_VERSION__
#include "dialect.h"
#endif

enum {
    GROUP_SIZE = 256,    /* Threads to a block or work-group, in a full grid. */
    CURVE_TOP = 255 * 16 /* The tone curve has 16 entries to a level. */
};

/* What the kernel needs for frames of one size. It lives in device memory. */
typedef struct {
    unsigned width, height;
    unsigned radius_scale; /* Half pixels from the centre, scaled so that a corner is 2^31. */
    unsigned vignette;     /* Extra gain at the corners, in 4096ths. */
    int sharpen;           /* Weight of the Laplacian, in 256ths. */
    unsigned char curve[CURVE_TOP + 1];
} correction;

/* In 4096ths; it grows with the square of the distance from the centre. */
FUNCTION unsigned gain_at(GLOBAL const correction *c, unsigned x, unsigned y)
{
    unsigned right = c->width - 1 - x, below = c->height - 1 - y;
    unsigned u = ((x > right ? x - right : right - x) * c->radius_scale) >> 16;
    unsigned v = ((y > below ? y - below : below - y) * c->radius_scale) >> 16;
    return 4096 + ((((u * u + v * v) >> 15) * c->vignette) >> 15);
}

/* Pixels are RGBA8 in little-endian words. Edges repeat outwards, and alpha passes through. */
FUNCTION unsigned correct_pixel(GLOBAL const unsigned *in, GLOBAL const correction *c, unsigned x,
                                unsigned y)
{
    unsigned at = y * c->width + x;
    unsigned centre = in[at];
    unsigned west = in[x > 0 ? at - 1 : at];
    unsigned east = in[x + 1 < c->width ? at + 1 : at];
    unsigned north = in[y > 0 ? at - c->width : at];
    unsigned south = in[y + 1 < c->height ? at + c->width : at];
    unsigned gain = gain_at(c, x, y);

    unsigned result = centre & 0xff000000u;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        int level = (int)((centre >> shift) & 255);
        int around = (int)(((west >> shift) & 255) + ((east >> shift) & 255) +
                           ((north >> shift) & 255) + ((south >> shift) & 255));
        int sharp = 256 * level + c->sharpen * (4 * level - around);
        unsigned clipped = (unsigned)(sharp < 0 ? 0 : sharp > 255 * 256 ? 255 * 256 : sharp);
        unsigned lit = (clipped * gain + 32768) >> 16;
        result |= (unsigned)c->curve[lit < CURVE_TOP ? lit : CURVE_TOP] << shift;
    }
    return result;
}

#ifdef ENTRY
/* A grid of any size does the whole frame: each thread strides over the others' pixels. */
ENTRY void correct_frame(GLOBAL unsigned *out, GLOBAL const unsigned *in,
                         GLOBAL const correction *c)
{
    for (unsigned at = GLOBAL_X; at < c->width * c->height; at += GRID_THREADS_X)
        out[at] = correct_pixel(in, c, at % c->width, at / c->width);
}
#endif

#endif
