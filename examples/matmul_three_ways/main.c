/* Multiplies two matrices out of standard, pinned and zero-copy memory, and then lets libxfer
 * choose. ways.c has the parts to copy into an application. */
#include "arguments.h"
#include "device.h"
#include "ways.h"

enum { GPU_SIZE = 1024, CPU_SIZE = 256 };

static const backend *const backends[] = BACKENDS(NULL);

typedef struct {
    const char *device; /* NULL: the default device. */
    unsigned size;      /* 0: what suits the device. */
    unsigned rounds;
} options;

static void print_help(void)
{
    printf(
        "Usage: matmul_three_ways [options]\n"
        "\n"
        "Multiplies two matrices that are in standard, pinned, zero-copy, wrapped and XFER_AUTO\n"
        "memory, times the copies and the kernel apart, and checks every product on the CPU.\n"
        "\n"
        "  --device NAME   cuda[:N] or opencl[:N] (default: libxfer's choice)\n"
        "  --size N        rows and columns, up to %d (default: %d; on a CPU, %d)\n"
        "  --rounds N      products to time for each way (default: %d)\n"
        "  --help          print this text\n",
        MAX_SIZE, GPU_SIZE, CPU_SIZE, DEFAULT_ROUNDS);
}

static options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"size", required_argument, NULL, 'z'},
        {"rounds", required_argument, NULL, 'r'},
        {DEVICE_OPTION},
        {HELP_OPTION},
        {0},
    };
    options result = {.rounds = DEFAULT_ROUNDS};
    const command_line line = {argc, argv, known, print_help, &result.device};
    for (int letter; (letter = next_option(&line));) {
        if (letter == 'z')
            result.size = count_argument("size", 1, MAX_SIZE);
        else
            result.rounds = count_argument("rounds", 1, MAX_ROUNDS);
    }
    refuse_operands(&line);
    return result;
}

static bool compare_ways(const backend *kernels, const matrices *m, unsigned rounds)
{
    xfer_queue *queue;
    if (!xfer_ok(xfer_device_warm_up(NULL, NULL)) || !xfer_ok(xfer_queue_create(NULL, &queue)))
        return false;
    printf("size:   %ux%u floats; times are in ms, and medians of %u round(s)\n", m->size, m->size,
           rounds);
    print_trial_heading("");
    bool ok = true;
    for (const way *w = ways; ok && w->name; w++) {
        trial t = {.name = w->name, .rounds = rounds};
        ok = print_trial(&t, w->run(&(job){kernels, queue, m, matrix_bytes(m), &t}));
    }
    xfer_queue_destroy(queue);
    return ok;
}

static bool run_on(xfer_device *device, const xfer_device_info *info, const options *opts)
{
    const backend *kernels = backends[info->backend];
    if (!kernels)
        return refuse_device(info);

    unsigned size = opts->size                          ? opts->size
                    : info->features & XFER_FEATURE_GPU ? GPU_SIZE
                                                        : CPU_SIZE;
    matrices m = {0};
    bool ok = kernels->open(device, info) && matrices_make(&m, size) &&
              compare_ways(kernels, &m, opts->rounds);
    if (ok) {
        print_trial_footing(info);
        printf("check:  every product matches the CPU reference\n");
    }
    matrices_free(&m);
    if (kernels->close)
        kernels->close();
    return ok;
}

int main(int argc, char **argv)
{
    options opts = parse_options(argc, argv);

    xfer_device *device;
    xfer_device_info info;
    bool ok = open_device(opts.device, &device, &info) && run_on(device, &info, &opts);
    xfer_device_close(device);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
