#ifndef HALO_MPI_BOX_H
#define HALO_MPI_BOX_H

#include <xfer/xfer.h>

/* Face 2 * axis is at the low end of its axis, and the next one at the high end. */
enum { AXES = 3, FACES = 2 * AXES };

/* In cells; axis 0 is x. */
typedef struct {
    size_t origin[AXES], extent[AXES];
} box;

static inline size_t cells_in(const size_t extent[AXES])
{
    return extent[0] * extent[1] * extent[2];
}

static inline xfer_dim3 dim3_of(const size_t values[AXES])
{
    xfer_dim3 result = {values[0], values[1], values[2]};
    return result;
}

#endif
