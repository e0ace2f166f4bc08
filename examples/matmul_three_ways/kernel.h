/* The product of two square matrices, as one source for CUDA and OpenCL. */
#ifndef MATMUL_KERNEL_H
#define MATMUL_KERNEL_H

#ifndef __OPENCL_VERSION__
#include "dialect.h"
#endif

enum { TILE = 16 }; /* A group of TILE x TILE threads does that many elements of the product. */

#ifdef ENTRY
/* Zero outside the matrix, which fills the ragged tiles. */
FUNCTION float element(GLOBAL const float *matrix, unsigned row, unsigned column, unsigned size)
{
    return row < size && column < size ? matrix[row * size + column] : 0.0f;
}

/* Rows are packed. Each element of `c` is written once; each of `a` and `b` is read size / TILE
 * times. */
ENTRY void multiply_tiles(GLOBAL float *__restrict c, GLOBAL const float *__restrict a,
                          GLOBAL const float *__restrict b, unsigned size)
{
    SHARED float a_tile[TILE][TILE];
    SHARED float b_tile[TILE][TILE];
    unsigned x = LOCAL_X, y = LOCAL_Y;
    unsigned row = GROUP_Y * TILE + y, column = GROUP_X * TILE + x;

    float sum = 0.0f;
    for (unsigned first = 0; first < size; first += TILE) {
        a_tile[y][x] = element(a, row, first + x, size);
        b_tile[y][x] = element(b, first + y, column, size);
        BARRIER();
        for (unsigned k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        BARRIER();
    }
    if (row < size && column < size)
        c[row * size + column] = sum;
}
#endif

#endif
