/* Times a first allocation with device events, as a user did, and with the host's clock, which
 * shows the start-up that the events miss. variant.c has the warm-up to copy into an application.
 */
#include "arguments.h"
#include "variant.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_BYTES = 4 << 20, MAX_BYTES = 1 << 30 };
enum { COLD, COLD_IDLE, STARTED, STARTED_IDLE, WARM, WARM_IDLE, VARIANTS };

static const variant variants[VARIANTS] = {
    [COLD] = {NO_PREPARATION, false},  [COLD_IDLE] = {NO_PREPARATION, true},
    [STARTED] = {DRIVER_START, false}, [STARTED_IDLE] = {DRIVER_START, true},
    [WARM] = {LIBXFER_WARM_UP, false}, [WARM_IDLE] = {LIBXFER_WARM_UP, true},
};

static void print_help(void)
{
    printf("Usage: first_call [options]\n"
           "\n"
           "Times a first allocation and free by device events and by the host's clock: with no\n"
           "preparation, with the driver started, and after libxfer's warm-up, each with and\n"
           "without an idle time. Every variant has a fresh process.\n"
           "\n"
           "  --device NAME   cuda[:N] or opencl[:N] (default: libxfer's choice)\n"
           "  --bytes N       size of the allocation (default: %d)\n"
           "  --idle X        seconds of idle time (default: 1)\n"
           "  --help          print this text\n",
           DEFAULT_BYTES);
}

static experiment parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"bytes", required_argument, NULL, 'b'},
        {"idle", required_argument, NULL, 'i'},
        {DEVICE_OPTION},
        {HELP_OPTION},
        {0},
    };
    experiment result = {.bytes = DEFAULT_BYTES, .idle_seconds = 1};
    const command_line line = {argc, argv, known, print_help, &result.device_name};
    for (int letter; (letter = next_option(&line));) {
        if (letter == 'b')
            result.bytes = count_argument("bytes", 1, MAX_BYTES);
        else
            result.idle_seconds = number_argument("idle", 0, 60);
    }
    refuse_operands(&line);
    return result;
}

/* What the program waited for until its first free had returned. */
static double true_cost(const figures *f)
{
    return f->preparing + f->making_events + f->first_by_clock;
}

static void print_rows(const char *title, const char *start_name, const figures *found, int first,
                       int last)
{
    printf("\n%s\n", title);
    printf("  %-19s %10s %12s %10s %10s %10s %10s\n", "after", "preparing", "make events",
           "by events", "by clock", "true cost", "later");
    for (int i = first; i <= last; i++) {
        const figures *f = &found[i];
        char name[32];
        snprintf(name, sizeof name, "%s%s",
                 variants[i].first == NO_PREPARATION ? "nothing" : start_name,
                 variants[i].idles ? " + idle" : "");
        printf("  %-19s %10.3f %12.3f %10.4f %10.4f %10.3f %10.4f\n", name, 1e3 * f->preparing,
               1e3 * f->making_events, 1e3 * f->first_by_events, 1e3 * f->first_by_clock,
               1e3 * true_cost(f), 1e3 * f->later_by_clock);
    }
}

static void print_one_time_costs(const figures *f)
{
    printf("\nlibxfer's one-time costs in that warm-up\n  %-19s %10s %12s\n", "", "ms", "times");
    for (xfer_setup which = 0; which <= XFER_SETUP_PROBES; which++) {
        const xfer_tally *cost = &f->stats.setup[which];
        printf("  %-19s %10.3f %12" PRIu64 "\n", xfer_setup_name(which),
               1e3 * cost->times.host_seconds, cost->calls);
    }
}

static void print_report(const experiment *e, const figures found[VARIANTS])
{
    const backend *driver = backend_of(&e->info);
    printf("size:   %zu bytes; idle is %g s; times are in ms\n", e->bytes, e->idle_seconds);
    print_rows(driver->pair_name, driver->start_name, found, COLD, STARTED_IDLE);
    print_rows("xfer_buffer_create and xfer_free", "warm-up", found, WARM, WARM_IDLE);
    print_one_time_costs(&found[WARM]);
    printf("\nWith no preparation the events say %.4f ms, and the program waited %.1f ms.\n"
           "Events need a running driver, so making them paid for its start, %.1f ms, unseen.\n",
           1e3 * found[COLD].first_by_events, 1e3 * true_cost(&found[COLD]),
           1e3 * found[COLD].making_events);
}

/* Backwards, because libxfer's variants find the device for the others. */
int main(int argc, char **argv)
{
    experiment e = parse_options(argc, argv);
    figures found[VARIANTS];
    for (int i = VARIANTS - 1; i >= 0; i--)
        if (!run_variant(&e, variants[i], &found[i]))
            return EXIT_FAILURE;
    print_report(&e, found);
    return EXIT_SUCCESS;
}
