/* Nine filters in a row over many channels, as one source for CUDA and OpenCL.
 *
 * A thread takes one channel through time, and keeps TAPS - 1 partial sums for each filter that its
 * kernel applies. Fusing filters saves the trips through memory between them, and needs all their
 * sums at once. Arithmetic is modulo 2^32, so every version gives the same bits. */
#ifndef SPLIT_VS_FUSED_KERNEL_H
#define SPLIT_VS_FUSED_KERNEL_H

#ifndef __OPENCL_VERSION__
#include "dialect.h"
#endif

enum { FILTERS = 9, MOST_FUSED = 5, TAPS = 16, SAMPLES = 64, GROUP_SIZE = 128 };

/* Odd, so that no error in a filter's input can vanish from its output. */
#define WEIGHT(filter, tap) (3U + 2U * ((filter)*TAPS + (tap)))

/* Each kernel's name, its first filter, and how many it applies. */
#define KERNELS(X)                                                                                 \
    X(filter_1, 0, 1)                                                                              \
    X(filter_2, 1, 1)                                                                              \
    X(filter_3, 2, 1)                                                                              \
    X(filter_4, 3, 1)                                                                              \
    X(filter_5, 4, 1)                                                                              \
    X(filter_6, 5, 1)                                                                              \
    X(filter_7, 6, 1)                                                                              \
    X(filter_8, 7, 1)                                                                              \
    X(filter_9, 8, 1)                                                                              \
    X(filters_1_to_5, 0, 5)                                                                        \
    X(filters_6_to_9, 5, 4)

#ifdef ENTRY
/* Sample t of channel c is at t * channels + c. The inner loops are unrolled, so that the sums can
 * live in registers. */
FUNCTION void apply_filters(GLOBAL unsigned *__restrict out, GLOBAL const unsigned *__restrict in,
                            unsigned channels, unsigned first, unsigned count)
{
    unsigned sums[MOST_FUSED][TAPS] = {{0}};
    if (GLOBAL_X >= channels)
        return;
#pragma unroll 1
    for (unsigned at = GLOBAL_X; at < SAMPLES * channels; at += channels) {
        unsigned sample = in[at];
#pragma unroll
        for (unsigned i = 0; i < MOST_FUSED; i++) {
            if (i >= count)
                continue;
            unsigned filtered = sums[i][0] + WEIGHT(first + i, 0) * sample;
#pragma unroll
            for (unsigned tap = 1; tap < TAPS; tap++)
                sums[i][tap - 1] = sums[i][tap] + WEIGHT(first + i, tap) * sample;
            sample = filtered;
        }
        out[at] = sample;
    }
}

#define DEFINE_KERNEL(name, first, count)                                                          \
    ENTRY void name(GLOBAL unsigned *__restrict out, GLOBAL const unsigned *__restrict in,         \
                    unsigned channels)                                                             \
    {                                                                                              \
        apply_filters(out, in, channels, first, count);                                            \
    }
KERNELS(DEFINE_KERNEL)
#endif

#endif
