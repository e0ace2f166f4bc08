/* One step of the simulation, as one source for CUDA and OpenCL and for any row pitch. It is all
 * integers, so every device gives the same bits. */
#ifndef VOLUME_STEP_KERNEL_H
#define VOLUME_STEP_KERNEL_H

#ifndef __OPENCL_VERSION__
#include "dialect.h"
#endif

enum {
    TILE = 8,       /* A group of TILE x TILE threads does a cube, each thread a column of it. */
    MAX_SIZE = 1024 /* Cells a side. It keeps the kernel's offsets within 32 bits. */
};

/* A cell's next value, from its material, itself and its six neighbours. Diffusion would settle;
 * this keeps stirring, and one wrong bit spreads until a check meets it. The weights differ so that
 * mixing up two neighbours shows too. */
FUNCTION short next_value(unsigned material, int centre, int west, int east, int north, int south,
                          int below, int above)
{
    int sum = centre + 3 * west + 5 * east + 7 * north + 9 * south + 11 * below + 13 * above;
    unsigned stirred = (unsigned)sum * (2 * material + 1) + material;
    return (short)((stirred ^ (stirred >> 15)) & 0x7fff);
}

#ifdef ENTRY
FUNCTION unsigned offset_of(unsigned x, unsigned y, unsigned z, unsigned size, unsigned pitch)
{
    return (z * size + y) * pitch + x;
}

/* The coordinate at position `at` of a tile with its halo, where 1 is the tile's first cell.
 * Outside the volume the edge repeats, which also fills the ragged tiles. */
FUNCTION unsigned coordinate(unsigned group, unsigned at, unsigned size)
{
    return min(max(group * TILE + at, 1u), size) - 1;
}

/* The cell of A1 that belongs at a position of this group's tile. */
FUNCTION short fetch(GLOBAL const short *a1, unsigned i, unsigned j, unsigned k, unsigned size,
                     unsigned pitch)
{
    return a1[offset_of(coordinate(GROUP_X, i, size), coordinate(GROUP_Y, j, size),
                        coordinate(GROUP_Z, k, size), size, pitch)];
}

/* Pitches are in elements, and a slice is `size` rows. */
ENTRY void step_volume(GLOBAL const unsigned char *__restrict lookup, unsigned lookup_pitch,
                       GLOBAL const short *__restrict a1, unsigned a1_pitch,
                       GLOBAL short *__restrict a2, unsigned a2_pitch, unsigned size)
{
    SHARED short tile[TILE + 2][TILE + 2][TILE + 2];
    unsigned i = LOCAL_X + 1, j = LOCAL_Y + 1;

    /* A thread loads its column from halo to halo, and one cell of each of the four side halos. */
    for (unsigned k = 0; k < TILE + 2; k++)
        tile[k][j][i] = fetch(a1, i, j, k, size, a1_pitch);
    for (unsigned side = 0; side < TILE + 2; side += TILE + 1) {
        tile[j][side][i] = fetch(a1, i, side, j, size, a1_pitch);
        tile[j][i][side] = fetch(a1, side, i, j, size, a1_pitch);
    }
    BARRIER();

    unsigned x = GROUP_X * TILE + LOCAL_X, y = GROUP_Y * TILE + LOCAL_Y;
    for (unsigned k = 1; k <= TILE; k++) {
        unsigned z = GROUP_Z * TILE + k - 1;
        if (x < size && y < size && z < size)
            a2[offset_of(x, y, z, size, a2_pitch)] =
                next_value(lookup[offset_of(x, y, z, size, lookup_pitch)], tile[k][j][i],
                           tile[k][j][i - 1], tile[k][j][i + 1], tile[k][j - 1][i],
                           tile[k][j + 1][i], tile[k - 1][j][i], tile[k + 1][j][i]);
    }
}
#endif

#endif
