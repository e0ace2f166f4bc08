/* Runs one computation as nine kernels, as two, and as two that are short of registers, and shows
 * where the time goes in each. versions.c has the spans to copy into an application. */
#include "arguments.h"
#include "device.h"
#include "signals.h"
#include "table.h"
#include "trial.h"

enum { GPU_CHANNELS = 1 << 18, CPU_CHANNELS = 1 << 12 };

static const backend *const backends[] = BACKENDS(NULL);

static void print_help(void)
{
    printf("Usage: split_vs_fused [options]\n"
           "\n"
           "Applies nine filters as nine kernels, as two, and as two under a cap of %d registers.\n"
           "Shows their times, registers, spills and occupancy, and checks that they agree.\n"
           "\n"
           "  --device NAME   cuda[:N] or opencl[:N] (default: libxfer's choice)\n"
           "  --channels N    signals of %d samples, up to %d (default: %d; on a CPU, %d)\n"
           "  --rounds N      runs to time for each version (default: %d)\n"
           "  --help          print this text\n",
           REGISTER_CAP, SAMPLES, MAX_CHANNELS, GPU_CHANNELS, CPU_CHANNELS, DEFAULT_ROUNDS);
}

/* Gives the device's name, or NULL for the default device. */
static const char *parse_options(int argc, char **argv, contest *out)
{
    static const struct option known[] = {
        {"channels", required_argument, NULL, 'c'},
        {"rounds", required_argument, NULL, 'r'},
        {DEVICE_OPTION},
        {HELP_OPTION},
        {0},
    };
    const char *device = NULL;
    const command_line line = {argc, argv, known, print_help, &device};
    for (int letter; (letter = next_option(&line));) {
        if (letter == 'c')
            out->channels = count_argument("channels", 1, MAX_CHANNELS);
        else
            out->rounds = count_argument("rounds", 1, MAX_ROUNDS);
    }
    refuse_operands(&line);
    return device;
}

static bool run_on(xfer_device *device, const xfer_device_info *info, contest *c)
{
    c->backend = backends[info->backend];
    if (!c->backend)
        return refuse_device(info);
    if (c->channels == 0)
        c->channels = info->features & XFER_FEATURE_GPU ? GPU_CHANNELS : CPU_CHANNELS;
    printf("size:   %u channels of %d samples; times are medians of %u round(s)\n", c->channels,
           SAMPLES, c->rounds);

    outcome outcomes[VERSIONS];
    bool ok = c->backend->open(device, info, &c->has_cap) && run_versions(c, outcomes);
    if (ok) {
        print_table(outcomes, c->channels);
        printf("check:  the results are equal, and match the CPU reference\n");
    }
    if (c->backend->close)
        c->backend->close();
    return ok;
}

int main(int argc, char **argv)
{
    contest c = {.rounds = DEFAULT_ROUNDS};
    const char *name = parse_options(argc, argv, &c);

    /* A program that NVIDIA's OpenCL takes from its cache comes without the compiler's log. */
    setenv("CUDA_CACHE_DISABLE", "1", 0);

    xfer_device *device;
    xfer_device_info info;
    bool ok = open_device(name, &device, &info) && run_on(device, &info, &c);
    xfer_device_close(device);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
