#include "options.h"

#include "arguments.h"
#include "kernel.h"

#include <stdio.h>

enum {
    DEFAULT_SIZE = 300,
    DEFAULT_STEPS = 10000,
    DEFAULT_EVERY = 100,
    MAX_STEPS = 1000000000,
    /* On a CPU, these bound a variant's cells and steps to about a second's worth. */
    CPU_SIZE = 100,
    CPU_CELLS = 100000000,
    CPU_STEPS = 1000
};

static void print_help(void)
{
    printf(
        "Usage: volume_step [options]\n"
        "\n"
        "Runs one 3D simulation in linear memory, in the driver's pitched memory and in\n"
        "libxfer's, times the three, and checks them against each other and the CPU.\n"
        "\n"
        "  --device NAME   cuda[:N] or opencl[:N] (default: libxfer's choice)\n"
        "  --size N        cells a side, up to %d (default: %d; on a CPU, %d)\n"
        "  --steps N       steps for each variant (default: %d; on a CPU, a few seconds' worth)\n"
        "  --every N       steps between read-backs (default: a tenth of the run, up to %d)\n"
        "  --help          print this text\n",
        MAX_SIZE, DEFAULT_SIZE, CPU_SIZE, DEFAULT_STEPS, DEFAULT_EVERY);
}

options options_parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"size", required_argument, NULL, 'z'},
        {"steps", required_argument, NULL, 's'},
        {"every", required_argument, NULL, 'e'},
        {DEVICE_OPTION},
        {HELP_OPTION},
        {0},
    };
    options result = {0};
    const command_line line = {argc, argv, known, print_help, &result.device};
    for (int letter; (letter = next_option(&line));) {
        switch (letter) {
        case 'z':
            result.size = count_argument("size", 1, MAX_SIZE);
            break;
        case 's':
            result.steps = count_argument("steps", 1, MAX_STEPS);
            break;
        case 'e':
            result.every = count_argument("every", 1, MAX_STEPS);
            break;
        }
    }
    refuse_operands(&line);
    return result;
}

static unsigned from_one_to(unsigned most, unsigned value)
{
    return value < 1 ? 1 : value > most ? most : value;
}

void options_fit_device(options *opts, bool gpu)
{
    if (!opts->size)
        opts->size = gpu ? DEFAULT_SIZE : CPU_SIZE;
    unsigned cells = opts->size * opts->size * opts->size;
    if (!opts->steps)
        opts->steps = gpu ? DEFAULT_STEPS : from_one_to(CPU_STEPS, CPU_CELLS / cells);
    opts->every = opts->every ? from_one_to(opts->steps, opts->every)
                              : from_one_to(DEFAULT_EVERY, opts->steps / 10);
}
