/* Splits a 3D stencil over MPI ranks, which exchange their faces through pinned memory. block.c is
 * the part to copy into an application. */
#include "device.h"
#include "simulation.h"

enum { MAX_DEVICES = 64 };

static const backend *const backends[] = BACKENDS(NULL);

static size_t rank_within_host(void)
{
    MPI_Comm host;
    int rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &rank);
    MPI_Comm_free(&host);
    return (size_t)rank;
}

/* Unless a device is named, a host's ranks take its GPUs in turn, from the best backend that has
 * any. Listing them creates no context on those that other ranks will use. */
static bool open_for_rank(const char *name, xfer_device **out)
{
    static xfer_device_info listed[MAX_DEVICES];
    size_t rank = rank_within_host(), count = 0, gpus = 0;
    if (!name && !getenv("XFER_DEFAULT_DEVICE") &&
        !xfer_ok(xfer_device_list(listed, MAX_DEVICES, &count)))
        return false;
    for (size_t i = 0; i < count && i < MAX_DEVICES; i++)
        if (listed[i].features & XFER_FEATURE_GPU &&
            (!gpus || listed[i].backend == listed[0].backend))
            listed[gpus++] = listed[i];
    return xfer_ok(xfer_device_open(gpus ? listed[rank % gpus].name : name, out));
}

/* Collective. The ranks have to agree on the defaults, whatever their devices. */
static bool all_have_gpus(const xfer_device_info *info)
{
    int mine = (info->features & XFER_FEATURE_GPU) != 0, all;
    MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return all;
}

static void describe(const grid *g, const xfer_device_info *info)
{
    if (g->rank == 0)
        printf("volume: %zux%zux%zu floats over %dx%dx%d ranks\n", g->size[0], g->size[1],
               g->size[2], g->ranks[0], g->ranks[1], g->ranks[2]);
    box mine = grid_block_of(g, g->rank);
    printf("rank %d: %zux%zux%zu on %s (%s)\n", g->rank, mine.extent[0], mine.extent[1],
           mine.extent[2], info->name, info->model);
}

/* The other ranks may be waiting for one that has failed. */
static void abort_unless(bool ok)
{
    if (!ok) {
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        exit(EXIT_FAILURE);
    }
}

static bool run_on(xfer_device *device, const xfer_device_info *info, const grid *g,
                   const options *opts)
{
    const backend *kernels = backends[info->backend];
    if (!kernels)
        return refuse_device(info);
    describe(g, info);

    block b = {0};
    bool ok =
        kernels->open(device, info) && block_open(&b, g, kernels, device) && simulate(&b, opts);
    block_close(&b);
    if (kernels->close)
        kernels->close();
    return ok;
}

int main(int argc, char **argv)
{
    options opts = options_parse(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);

    /* libxfer and the drivers have threads of their own, none of which calls MPI. */
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);

    xfer_device *device = NULL;
    xfer_device_info info;
    abort_unless(open_for_rank(opts.device, &device) &&
                 xfer_ok(xfer_device_get_info(device, &info)));
    options_fit_device(&opts, all_have_gpus(&info));

    grid g;
    bool fits = grid_create(&g, &opts);
    if (fits) {
        abort_unless(run_on(device, &info, &g, &opts));
        grid_destroy(&g);
    }
    xfer_device_close(device);
    MPI_Finalize();
    return fits ? EXIT_SUCCESS : EXIT_FAILURE;
}
