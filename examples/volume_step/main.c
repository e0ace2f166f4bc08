/* Runs one 3D simulation in linear memory, in the driver's pitched memory and in libxfer's.
 * with_libxfer.c is the part to copy into an application. */
#include "device.h"
#include "simulation.h"

#include <stdlib.h>
#include <string.h>

static const backend *const backends[] = {
#ifdef WITH_CUDA
    [XFER_BACKEND_CUDA] = &cuda_backend,
#endif
#ifdef WITH_OPENCL
    [XFER_BACKEND_OPENCL] = &opencl_backend,
#endif
    [XFER_BACKEND_HOST] = NULL,
};

/* xfer_alloc_3d() allocates on the default device, so --device chooses that. */
static bool set_default_device(const char *name)
{
    return setenv("XFER_DEFAULT_DEVICE", name, 1) == 0 || FAIL("setenv: %s", strerror(errno));
}

static bool run_on(xfer_device *device, options *opts)
{
    xfer_device_info info;
    if (!xfer_ok(xfer_device_get_info(device, &info)))
        return false;
    const backend *kernels = backends[info.backend];
    if (!kernels)
        return refuse_device(&info);
    printf("device: %s (%s)\n", info.name, info.model);

    bool gpu = info.features & XFER_FEATURE_GPU;
    options_fit_device(opts, gpu);
    bool ok = kernels->open(device, &info) && simulate(kernels, opts, gpu);
    if (kernels->close)
        kernels->close();
    return ok;
}

int main(int argc, char **argv)
{
    options opts = options_parse(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);

    xfer_device *device = NULL;
    bool ok = (!opts.device || set_default_device(opts.device)) &&
              xfer_ok(xfer_device_open(NULL, &device)) && run_on(device, &opts);
    xfer_device_close(device);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
