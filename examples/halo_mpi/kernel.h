/* One step of the wave equation, as one source for CUDA, OpenCL and the CPU. Waves do not die
 * away, so a wrong cell at any step still shows in the last. */
#ifndef HALO_MPI_KERNEL_H
#define HALO_MPI_KERNEL_H

#ifndef __OPENCL_VERSION__
#include "dialect.h"
#endif

enum {
    GROUP_THREADS = 256,
    MAX_SIZE = 1024 /* Cells a side of a block. It keeps the kernel's offsets within 32 bits. */
};

/* A cell's next value, from its last two and the sums of its two neighbours along each axis. Every
 * factor is a power of two, so the bits are the same whether or not a compiler fuses a product
 * with a sum. */
FUNCTION float next_value(float before, float centre, float along_x, float along_y, float along_z)
{
    float twice = 2.0f * centre;
    return (twice - before) + 0.5f * (along_x - twice) + 0.25f * (along_y - twice) +
           0.125f * (along_z - twice);
}

#ifdef ENTRY
/* Steps a box of cells, of which `first` is the offset of the lowest. `other` holds the step before
 * `present`, and receives the one after. Offsets and pitches are in elements. */
ENTRY void step_box(GLOBAL const float *__restrict present, GLOBAL float *__restrict other,
                    unsigned row, unsigned slice, unsigned first, unsigned width, unsigned height,
                    unsigned cells)
{
    unsigned cell = GLOBAL_X;
    if (cell >= cells)
        return;
    unsigned rows = cell / width;
    unsigned at = first + rows / height * slice + rows % height * row + cell % width;
    other[at] = next_value(other[at], present[at], present[at - 1] + present[at + 1],
                           present[at - row] + present[at + row],
                           present[at - slice] + present[at + slice]);
}
#endif

#endif
