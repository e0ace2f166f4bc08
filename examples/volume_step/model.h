/* The simulation's data on the host: how it starts, the CPU reference, and comparisons. */
#ifndef VOLUME_STEP_MODEL_H
#define VOLUME_STEP_MODEL_H

#include <xfer/xfer.h>

/* A box of the volume, and packed malloc memory for its cells. */
typedef struct {
    const char *name;
    xfer_dim3 origin, extent;
    short *cells;
} region;

static inline size_t cell_count(xfer_dim3 extent)
{
    return extent.x * extent.y * extent.z;
}

/* Gives `r`, which has its extent, memory to be released with free(). */
bool region_alloc(region *r);

/* Names the first difference. `expected` holds at least the cells of `actual`; `who` and `whom`
 * say where the two came from. */
bool region_check(const region *actual, const char *who, const region *expected, const char *whom,
                  unsigned step);

uint32_t region_checksum(const region *r);

/* The materials and the field before the first step; the same in every run. */
void model_seed(unsigned char *lookup, region *field);

/* One step of the whole volume, with no tiles and no pitches. */
void model_step(region *out, const region *in, const unsigned char *lookup);

#endif
