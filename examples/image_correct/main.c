/* Corrects a PNG on a device, and shows what libxfer does for a stream of frames, or what
 * their placement costs. lane.c is the part to copy into an application. */
#include "device.h"
#include "lane.h"
#include "placement.h"
#include "png_file.h"
#include "stream.h"

static const backend *const backends[] = BACKENDS(&host_backend);

static bool correct_image(xfer_device *device, const backend *kernels, const settings *wanted,
                          image *out, const image *in)
{
    correction c;
    correction_init(&c, wanted, in->width, in->height);
    image expected = {0};
    lane l = {0};
    bool ok = image_alloc(out, in->width, in->height, "result") &&
              image_alloc(&expected, in->width, in->height, "reference") &&
              lane_open(&l, device, kernels, &c) && lane_correct(&l, out, in);
    lane_close(&l);
    if (ok) {
        correct_reference(&expected, in, &c);
        ok = image_check(out, &expected, "the corrected image");
    }
    image_free(&expected);
    return ok;
}

static bool compare(xfer_device *device, const xfer_device_info *info, const options *opts,
                    const image *tile)
{
    const backend *kernels = backends[info->backend];
    if (opts->placement)
        return placement_compare(info, kernels, tile, opts);
    if (opts->frames == 0)
        return true;
    bool ok = stream_compare(device, kernels, tile, opts);
    if (ok && !(info->features & XFER_FEATURE_GPU))
        printf("  This device is the CPU, so these rates are the kernel's, not a link's.\n");
    return ok;
}

static bool run_on(xfer_device *device, const xfer_device_info *info, options *opts, image *out,
                   const image *in)
{
    const backend *kernels = backends[info->backend];
    if (!kernels)
        return refuse_device(info);

    options_fit_device(opts, info->features & XFER_FEATURE_GPU);
    bool ok = (!kernels->open || kernels->open(device, info)) &&
              correct_image(device, kernels, &opts->settings, out, in);
    if (ok)
        printf("image:  %s, %ux%u, corrected; it matches the CPU reference\n",
               opts->input ? opts->input : "test chart", in->width, in->height);
    ok = ok && compare(device, info, opts, in);
    if (kernels->close)
        kernels->close();
    return ok;
}

int main(int argc, char **argv)
{
    options opts = options_parse(argc, argv);

    /* The output comes last, so that a run that fails leaves it as it was. */
    image in = {0}, out = {0};
    xfer_device *device = NULL;
    xfer_device_info info;
    bool ok = (opts.input ? load_png(&in, opts.input) : image_make_chart(&in)) &&
              open_device(opts.device, &device, &info) && run_on(device, &info, &opts, &out, &in) &&
              save_png(&out, opts.output);
    if (ok)
        printf("wrote:  %s\n", opts.output);

    xfer_device_close(device);
    image_free(&in);
    image_free(&out);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
