/* The input, and the CPU's check of the result. */
#ifndef SPLIT_VS_FUSED_SIGNALS_H
#define SPLIT_VS_FUSED_SIGNALS_H

#include "kernel.h"

#include <stdbool.h>
#include <stddef.h>

enum { MAX_CHANNELS = 1 << 22 };

static inline size_t signal_bytes(unsigned channels)
{
    return sizeof(unsigned) * SAMPLES * channels;
}

void signals_make(unsigned *out, unsigned channels);

/* Each reports the first wrong sample, as a fault in the version called `name`. The CPU filters a
 * thousand or so of the channels, the first and the last among them. */
bool signals_check(const unsigned *result, const unsigned *input, unsigned channels,
                   const char *name);
bool signals_equal(const unsigned *result, const unsigned *first, unsigned channels,
                   const char *name);

#endif
