#include "table.h"

#include "signals.h"

#include <math.h>
#include <stdio.h>

#define NAME_COLUMN "  %-24s"
enum { WIDTH = 14 };

/* The rows that follow the times. */
enum { TRAFFIC = PARTS, REGISTERS, SPILLED, OCCUPANCY, ROWS };

static const char *const row_names[ROWS] = {
    [UPLOAD] = "upload, ms",
    [IN_KERNELS] = "kernels, ms",
    [IN_GAPS] = "launch gaps, ms",
    [DOWNLOAD] = "download, ms",
    [WHOLE] = "total, ms",
    [IN_LAUNCHES] = "host in launches, ms",
    [TRAFFIC] = "signal moved, MB",
    [REGISTERS] = "registers a thread",
    [SPILLED] = "spilled bytes a thread",
    [OCCUPANCY] = "occupancy, %",
};

static double cell(int row, const version *v, const outcome *o, unsigned channels)
{
    switch (row) {
    case TRAFFIC: /* Each kernel reads it and writes it once. */
        return 2e-6 * v->kernel_count * (double)signal_bytes(channels);
    case REGISTERS:
        return o->facts.registers;
    case SPILLED:
        return o->facts.spilled_bytes;
    case OCCUPANCY:
        return 100 * o->facts.occupancy;
    default:
        return 1e3 * o->seconds[row];
    }
}

static void print_verdict(const outcome outcomes[VERSIONS], int which)
{
    const outcome *o = &outcomes[which], *split = &outcomes[SPLIT];
    printf("%s: ", versions[which].name);
    if (!o->ran) {
        printf("not run, because this device's compiler takes no cap on registers.\n");
        return;
    }
    printf("%.2fx the kernel time of the nine",
           o->seconds[IN_KERNELS] / split->seconds[IN_KERNELS]);
    if (o->facts.spilled_bytes > 0)
        printf(". The sums do not fit in %.0f registers, so a thread\n"
               "  keeps %.0f bytes of them in memory, and reads and writes those for every sample",
               o->facts.registers, o->facts.spilled_bytes);
    else if (o->facts.spilled_bytes == 0)
        printf(", with every sum in a register");
    printf(".\n");
}

void print_table(const outcome outcomes[VERSIONS], unsigned channels)
{
    printf("\n" NAME_COLUMN, "");
    for (int i = 0; i < VERSIONS; i++)
        printf("%*s", WIDTH, versions[i].name);
    for (int row = 0; row < ROWS; row++) {
        printf("\n" NAME_COLUMN, row_names[row]);
        for (int i = 0; i < VERSIONS; i++) {
            double value = cell(row, &versions[i], &outcomes[i], channels);
            if (!outcomes[i].ran || isnan(value))
                printf("%*s", WIDTH, outcomes[i].ran ? "unavailable" : "-");
            else
                printf("%*.*f", WIDTH, row < TRAFFIC ? 3 : row == TRAFFIC ? 1 : 0, value);
        }
    }
    printf("\n\n");
    print_verdict(outcomes, FUSED);
    print_verdict(outcomes, FUSED_CAPPED);
}
