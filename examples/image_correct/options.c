#include "options.h"

#include "arguments.h"
#include "report.h"
#include "trial.h"

#include <string.h>

enum { MAX_COUNT = 1000000000 };

/* The frames' default sizes. */
static const image streamed = {.width = 3840, .height = 2160},
                   placed_on_gpu = {.width = 1920, .height = 1080},
                   placed_on_cpu = {.width = 640, .height = 360};

static const options defaults = {
    .output = "corrected.png",
    .settings = {.sharpen = 0.25, .vignette = 0.3, .gamma = 1.2},
    .lanes = 3,
    .frames = 2000,
    .seconds = 2,
    .rounds = DEFAULT_ROUNDS,
};

static void print_help(void)
{
    printf("Usage: image_correct [options] [in.png [out.png]]\n"
           "\n"
           "Corrects in.png (default: a test chart) on the device, checks it against the CPU and\n"
           "writes out.png (default: %s). It also times a stream of frames, tiled from\n"
           "the image, through libxfer and through the driver's blocking copies.\n"
           "\n"
           "  --device NAME   cuda[:N], opencl[:N] or host (default: libxfer's choice)\n"
           "  --sharpen X     strength of the sharpening stencil; 0 is off (default: %g)\n"
           "  --vignette X    extra gain at the corners; 0 is off (default: %g)\n"
           "  --gamma X       above 1 brightens; 1 is off (default: %g)\n"
           "  --size WxH      size of the timed frames (default: %ux%u)\n"
           "  --help          print this text\n"
           "\n"
           "For the stream:\n"
           "  --frames N      most frames to time in each version; 0 for no stream (default: %u)\n"
           "  --seconds X     most time for each version (default: %g)\n"
           "  --lanes N       frames in flight through libxfer (default: %u)\n"
           "\n"
           "Instead of the stream:\n"
           "  --placement     compare device, zero-copy and XFER_AUTO memory, on two grids\n"
           "                  (default size: %ux%u; on a CPU, %ux%u)\n"
           "  --rounds N      frames to time for each (default: %u)\n",
           defaults.output, defaults.settings.sharpen, defaults.settings.vignette,
           defaults.settings.gamma, streamed.width, streamed.height, defaults.frames,
           defaults.seconds, defaults.lanes, placed_on_gpu.width, placed_on_gpu.height,
           placed_on_cpu.width, placed_on_cpu.height, defaults.rounds);
}

static void size(options *out)
{
    const char *text = optarg;
    if (!scan_count(&text, 'x', 1, MAX_COUNT, &out->width) ||
        !scan_count(&text, '\0', 1, MAX_COUNT, &out->height)) {
        (void)FAIL("--size takes a width and a height such as 1920x1080, not '%s'", optarg);
        refuse_arguments();
    }
}

static void refuse_other_mode(bool placement, bool stream_options, bool placement_options)
{
    if (placement ? stream_options : placement_options) {
        (void)FAIL("%s", placement ? "--frames, --seconds and --lanes do not go with --placement"
                                   : "--rounds needs --placement");
        refuse_arguments();
    }
}

options options_parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"sharpen", required_argument, NULL, 's'},
        {"vignette", required_argument, NULL, 'v'},
        {"gamma", required_argument, NULL, 'g'},
        {"size", required_argument, NULL, 'z'},
        {"frames", required_argument, NULL, 'f'},
        {"seconds", required_argument, NULL, 't'},
        {"lanes", required_argument, NULL, 'l'},
        {"placement", no_argument, NULL, 'p'},
        {"rounds", required_argument, NULL, 'r'},
        {DEVICE_OPTION},
        {HELP_OPTION},
        {0},
    };
    options result = defaults;
    const command_line line = {argc, argv, known, print_help, &result.device};
    bool stream_options = false, placement_options = false;
    for (int letter; (letter = next_option(&line));) {
        stream_options |= strchr("ftl", letter) != NULL;
        switch (letter) {
        case 's':
            result.settings.sharpen = number_argument("sharpen", 0, MAX_STRENGTH);
            break;
        case 'v':
            result.settings.vignette = number_argument("vignette", 0, MAX_STRENGTH);
            break;
        case 'g':
            result.settings.gamma = number_argument("gamma", 0.1, 10);
            break;
        case 'z':
            size(&result);
            break;
        case 'f':
            result.frames = count_argument("frames", 0, MAX_COUNT);
            break;
        case 't':
            result.seconds = number_argument("seconds", 0.001, 86400);
            break;
        case 'l':
            result.lanes = count_argument("lanes", 1, MAX_LANES);
            break;
        case 'p':
            result.placement = true;
            break;
        case 'r':
            result.rounds = count_argument("rounds", 1, MAX_ROUNDS);
            placement_options = true;
            break;
        }
    }
    refuse_other_mode(result.placement, stream_options, placement_options);
    if (optind < argc)
        result.input = argv[optind++];
    if (optind < argc)
        result.output = argv[optind++];
    if (optind < argc) {
        (void)FAIL("one input and one output are the most, and '%s' is a third", argv[optind]);
        refuse_arguments();
    }
    return result;
}

void options_fit_device(options *opts, bool gpu)
{
    if (opts->width)
        return;
    const image *frame = !opts->placement ? &streamed : gpu ? &placed_on_gpu : &placed_on_cpu;
    opts->width = frame->width;
    opts->height = frame->height;
}
