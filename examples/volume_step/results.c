#include "results.h"

#include <stdio.h>

enum { TARGET_PERCENT = 3 };

static double stepping(const timings *t)
{
    return t->spent[WHOLE_RUN][STEP].seconds;
}

static double total(const timings *t)
{
    return stepping(t) + t->spent[WHOLE_RUN][READ_BACK].seconds;
}

static double percent_more(double value, double base)
{
    return 100 * (value / base - 1);
}

static void print_totals(const variant variants[VARIANTS], const timings times[VARIANTS])
{
    printf("\n           row pitch, B    memory     total    time against linear\n"
           "           lookup  A1,A2       MB         s    total  steps alone\n");
    for (variant_kind kind = 0; kind < VARIANTS; kind++) {
        const variant *v = &variants[kind];
        size_t bytes = array_bytes(v, LOOKUP) + array_bytes(v, A1) + array_bytes(v, A2);
        printf("  %-8s %6zu %6zu %8.1f %9.3f %+7.1f%% %+11.1f%%\n", variant_name(kind),
               v->pitch[LOOKUP], v->pitch[A1], (double)bytes / 1e6, total(&times[kind]),
               percent_more(total(&times[kind]), total(&times[LINEAR])),
               percent_more(stepping(&times[kind]), stepping(&times[LINEAR])));
    }
}

static void print_windows(const timings times[VARIANTS])
{
    static const char *const names[] = {
        [KERNEL] = "kernel", [COPY] = "copy", [STEP] = "kernel + copy", [READ_BACK] = "read-back"};
    printf("\n  us a step");
    for (activity what = KERNEL; what < ACTIVITY_END; what++)
        printf(" %19s", names[what]);
    printf("\n%11s", "");
    for (activity what = KERNEL; what < ACTIVITY_END; what++)
        printf(" %10s %8s", "early", "late");
    for (variant_kind kind = 0; kind < VARIANTS; kind++) {
        printf("\n  %-9s", variant_name(kind));
        for (activity what = KERNEL; what < ACTIVITY_END; what++) {
            tally early = times[kind].spent[EARLY][what], late = times[kind].spent[LATE][what];
            printf(" %10.1f %8.1f", 1e6 * early.seconds / early.steps,
                   1e6 * late.seconds / late.steps);
        }
    }
    printf("\n\n");
}

static const char *verdict(double libxfer, double linear)
{
    return percent_more(libxfer, linear) <= TARGET_PERCENT ? "met" : "MISSED";
}

void print_results(const variant variants[VARIANTS], const timings times[VARIANTS], bool gpu)
{
    print_totals(variants, times);
    print_windows(times);
    if (!gpu) {
        printf("target: not judged, because this device is the CPU\n");
        return;
    }
    /* Quicker read-backs could hide slower steps, so the steps are judged alone as well. */
    printf(
        "target: libxfer within %d%% of linear, or faster: %s in total, %s for the steps alone\n",
        TARGET_PERCENT, verdict(total(&times[LIBXFER]), total(&times[LINEAR])),
        verdict(stepping(&times[LIBXFER]), stepping(&times[LINEAR])));
}
