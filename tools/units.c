#include "units.h"

#include <math.h>
#include <stdio.h>

static figure with_decimals(double value, int decimals, const char *suffix)
{
    figure out = {"-"};
    if (isfinite(value))
        snprintf(out.text, sizeof out.text, "%.*f%s", decimals, value, suffix);
    return out;
}

static int decimals_for(double value)
{
    return fabs(value) < 10 ? 2 : fabs(value) < 100 ? 1 : 0;
}

figure figure_of(double value, const char *suffix)
{
    return with_decimals(value, decimals_for(value), suffix);
}

figure figure_of_bytes(double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    return with_decimals(bytes, bytes == floor(bytes) ? 0 : decimals_for(bytes), units[unit]);
}

figure figure_of_seconds(double seconds)
{
    if (seconds < 1e-6)
        return figure_of(seconds * 1e9, " ns");
    return seconds < 1e-3 ? figure_of(seconds * 1e6, " us") : figure_of(seconds * 1e3, " ms");
}
