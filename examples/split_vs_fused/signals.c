#include "signals.h"

#include "report.h"

#include <stdlib.h>
#include <string.h>

enum { CHECKED_CHANNELS = 1024 };

void signals_make(unsigned *out, unsigned channels)
{
    unsigned short state[3] = {1, 2, 3};
    for (size_t i = 0; i < (size_t)SAMPLES * channels; i++)
        out[i] = (unsigned)jrand48(state);
}

/* By the definition, not by the kernel's partial sums. Going backwards, it can work in place. */
static void filter_channel(unsigned samples[SAMPLES], unsigned filter)
{
    for (unsigned t = SAMPLES; t-- > 0;) {
        unsigned sum = 0;
        for (unsigned tap = 0; tap < TAPS && tap <= t; tap++)
            sum += WEIGHT(filter, tap) * samples[t - tap];
        samples[t] = sum;
    }
}

static bool refuse(const char *name, size_t at, unsigned channels, unsigned has, const char *other,
                   unsigned expected)
{
    return FAIL(
        "the result of '%s' is wrong at sample %zu of channel %zu: it has %u, and %s has %u", name,
        at / channels, at % channels, has, other, expected);
}

static bool check_channel(const unsigned *result, const unsigned *input, unsigned channels,
                          size_t channel, const char *name)
{
    unsigned samples[SAMPLES];
    for (size_t t = 0; t < SAMPLES; t++)
        samples[t] = input[t * channels + channel];
    for (unsigned filter = 0; filter < FILTERS; filter++)
        filter_channel(samples, filter);
    for (size_t t = 0, at = channel; t < SAMPLES; t++, at += channels)
        if (result[at] != samples[t])
            return refuse(name, at, channels, result[at], "the CPU", samples[t]);
    return true;
}

bool signals_check(const unsigned *result, const unsigned *input, unsigned channels,
                   const char *name)
{
    size_t step = channels / CHECKED_CHANNELS | 1; /* Odd, to visit every place in a group. */
    for (size_t channel = 0; channel < channels - 1; channel += step)
        if (!check_channel(result, input, channels, channel, name))
            return false;
    return check_channel(result, input, channels, channels - 1, name);
}

bool signals_equal(const unsigned *result, const unsigned *first, unsigned channels,
                   const char *name)
{
    if (memcmp(result, first, signal_bytes(channels)) == 0)
        return true;
    size_t at = 0;
    while (result[at] == first[at])
        at++;
    return refuse(name, at, channels, result[at], "the first result", first[at]);
}
