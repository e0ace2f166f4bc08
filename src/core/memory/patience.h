/* How long an allocation waits for a freed block to go out of use before its pool grows.
 *
 * On an idle device that takes microseconds, with the odd delay, and a slab can take milliseconds.
 * On a busy one, waiting would keep the host from running ahead. Nothing tells the two apart but
 * how waits end, so prompt ones earn a pool the right to a long one, and late ones forfeit it. */
#ifndef XF_PATIENCE_H
#define XF_PATIENCE_H

#include "core/os/os.h"

/* A pool's. Threads may overwrite each other's updates, which only makes it learn later. */
typedef struct {
    _Atomic uint64_t earned;       /* Nanoseconds. */
    _Atomic uint64_t slab_ns;      /* What the latest slab took to make, */
    atomic_size_t slab_bytes;      /* and its size. */
    atomic_size_t slabs_under_way; /* Being made now. */
} xf_patience;

/* One allocation's. It starts with the first two members set and the rest zero. */
typedef struct {
    xf_patience *patience;
    size_t slab_bytes;
    uint64_t start, calm_since, spinning;
    uint64_t growth, prompt, allowed;
} xf_vigil;

/* After a look that found only blocks in use: pauses, and tells whether to look again. */
bool xf_vigil_goes_on(xf_vigil *vigil);

/* Learns from the wait, if there was one, and leaves the vigil ready for another. */
void xf_vigil_end(xf_vigil *vigil, bool rewarded);

/* Around the making of a slab. `bytes` is 0 if that failed. */
uint64_t xf_patience_begin_growth(xf_patience *patience);
void xf_patience_end_growth(xf_patience *patience, uint64_t start, size_t bytes);

#endif
