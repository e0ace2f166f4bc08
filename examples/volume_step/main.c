/* Runs one 3D simulation in linear memory, in the driver's pitched memory and in libxfer's.
 * with_libxfer.c is the part to copy into an application. */
#include "device.h"
#include "simulation.h"

static const backend *const backends[] = BACKENDS(NULL);

static bool run_on(xfer_device *device, const xfer_device_info *info, options *opts)
{
    const backend *kernels = backends[info->backend];
    if (!kernels)
        return refuse_device(info);

    bool gpu = info->features & XFER_FEATURE_GPU;
    options_fit_device(opts, gpu);
    bool ok = kernels->open(device, info) && simulate(kernels, opts, gpu);
    if (kernels->close)
        kernels->close();
    return ok;
}

int main(int argc, char **argv)
{
    options opts = options_parse(argc, argv);

    xfer_device *device;
    xfer_device_info info;
    bool ok = open_device(opts.device, &device, &info) && run_on(device, &info, &opts);
    xfer_device_close(device);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
