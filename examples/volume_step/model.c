#include "model.h"

#include "kernel.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

bool region_alloc(region *r)
{
    size_t bytes = cell_count(r->extent) * sizeof *r->cells;
    r->cells = malloc(bytes);
    return r->cells || FAIL("out of memory for the %s, of %zu bytes", r->name, bytes);
}

/* The coordinates are the volume's. */
static const short *cell_at(const region *r, size_t x, size_t y, size_t z)
{
    size_t row = (z - r->origin.z) * r->extent.y + (y - r->origin.y);
    return r->cells + row * r->extent.x + (x - r->origin.x);
}

bool region_check(const region *actual, const char *who, const region *expected, const char *whom,
                  unsigned step)
{
    xfer_dim3 origin = actual->origin, extent = actual->extent;
    for (size_t z = origin.z; z < origin.z + extent.z; z++) {
        for (size_t y = origin.y; y < origin.y + extent.y; y++) {
            const short *got = cell_at(actual, origin.x, y, z);
            const short *wanted = cell_at(expected, origin.x, y, z);
            if (memcmp(got, wanted, extent.x * sizeof *got) == 0)
                continue;
            size_t i = 0;
            while (got[i] == wanted[i])
                i++;
            return FAIL("after step %u, the %s differs at (%zu, %zu, %zu): %s has %d, %s has %d",
                        step, actual->name, origin.x + i, y, z, who, got[i], whom, wanted[i]);
        }
    }
    return true;
}

/* FNV-1a, a cell at a time. */
uint32_t region_checksum(const region *r)
{
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < cell_count(r->extent); i++)
        hash = (hash ^ (uint16_t)r->cells[i]) * 16777619u;
    return hash;
}

void model_seed(unsigned char *lookup, region *field)
{
    uint64_t noise = 1;
    for (size_t i = 0, count = cell_count(field->extent); i < count; i++) {
        noise = noise * 6364136223846793005u + 1442695040888963407u;
        lookup[i] = (unsigned char)(noise >> 41);
        field->cells[i] = (short)(noise >> 49);
    }
}

void model_step(region *out, const region *in, const unsigned char *lookup)
{
    const ptrdiff_t size = (ptrdiff_t)in->extent.x, last = size - 1, slice = size * size;
    const short *from = in->cells;
    short *to = out->cells;
    for (ptrdiff_t z = 0; z < size; z++)
        for (ptrdiff_t y = 0; y < size; y++)
            for (ptrdiff_t x = 0; x < size; x++, from++)
                *to++ = next_value(*lookup++, *from, from[x > 0 ? -1 : 0], from[x < last ? 1 : 0],
                                   from[y > 0 ? -size : 0], from[y < last ? size : 0],
                                   from[z > 0 ? -slice : 0], from[z < last ? slice : 0]);
}
