#include "options.h"

#include "arguments.h"
#include "report.h"
#include "simulation.h"

enum { GPU_BLOCK = 256, CPU_BLOCK = 48, DEFAULT_STEPS = 120, MAX_STEPS = 1000000 };

static void print_help(void)
{
    printf("Usage: mpirun -n RANKS halo_mpi [options]\n"
           "\n"
           "Steps a wave through a periodic volume that is split over the ranks, times the halo\n"
           "exchange through libxfer and through the driver, and checks the result on the CPU.\n"
           "\n"
           "  --device NAME   cuda[:N] or opencl[:N] (default: a host's ranks share out its GPUs)\n"
           "  --block N       cells a side for each rank, up to %d (default: %d; on a CPU, %d)\n"
           "  --size XxYxZ    cells of the whole volume instead, up to %d a side\n"
           "  --grid XxYxZ    ranks along each axis (default: MPI's choice)\n"
           "  --steps N       at least %d (default: %d)\n"
           "  --unchecked     leave out the check, for which rank 0 steps the whole volume\n"
           "  --help          print this text\n",
           MAX_SIZE, GPU_BLOCK, CPU_BLOCK, MAX_SIZE, WAYS, DEFAULT_STEPS);
}

static void triple_argument(const char *name, unsigned out[AXES])
{
    const char *text = optarg;
    for (int axis = 0; axis < AXES; axis++)
        if (!scan_count(&text, axis < AXES - 1 ? 'x' : '\0', 1, MAX_SIZE, &out[axis])) {
            (void)FAIL("--%s takes XxYxZ, each from 1 to %d, not '%s'", name, MAX_SIZE, optarg);
            refuse_arguments();
        }
}

options options_parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"block", required_argument, NULL, 'b'},
        {"size", required_argument, NULL, 'z'},
        {"grid", required_argument, NULL, 'g'},
        {"steps", required_argument, NULL, 's'},
        {"unchecked", no_argument, NULL, 'u'},
        {DEVICE_OPTION},
        {HELP_OPTION},
        {0},
    };
    options result = {.steps = DEFAULT_STEPS};
    const command_line line = {argc, argv, known, print_help, &result.device};
    for (int letter; (letter = next_option(&line));) {
        if (letter == 'b')
            result.block = count_argument("block", 1, MAX_SIZE);
        else if (letter == 'z')
            triple_argument("size", result.size);
        else if (letter == 'g')
            triple_argument("grid", result.grid);
        else if (letter == 's')
            result.steps = count_argument("steps", WAYS, MAX_STEPS);
        else
            result.unchecked = true;
    }
    refuse_operands(&line);
    if (result.block && result.size[0]) {
        (void)FAIL("%s", "give --block or --size, not both");
        refuse_arguments();
    }
    return result;
}

void options_fit_device(options *opts, bool gpu)
{
    if (!opts->block)
        opts->block = gpu ? GPU_BLOCK : CPU_BLOCK;
}
