/* What image_correct computes, on the device that XFER_DEFAULT_DEVICE names.
 * Arguments: [pattern of test names [--if-present]] */
#include "harness.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

/* One channel of a file's pixel as RGBA from 0 to 1, by the rules of the PNG specification. */
static double stored(const png_spec *spec, unsigned pixel, unsigned channel)
{
    const uint16_t *samples = spec->samples[pixel];
    if (spec->colour_type == PNG_COLOR_TYPE_PALETTE)
        return channel < 3 || spec->transparency ? palette_entry(samples[0], channel) / 255.0 : 1;

    double most = (1 << spec->depth) - 1;
    unsigned colours = spec->colour_type & PNG_COLOR_MASK_COLOR ? 3 : 1;
    if (channel < 3)
        return samples[channel % colours] / most;
    if (spec->colour_type & PNG_COLOR_MASK_ALPHA)
        return samples[colours] / most;
    bool keyed = memcmp(samples, spec->samples[0], colours * sizeof *samples) == 0;
    return spec->transparency && keyed ? 0 : 1;
}

/* libpng takes sRGB for a gamma of 2.2. Alpha is always linear. */
static double decoded(const png_spec *spec, unsigned pixel, unsigned channel)
{
    bool converted = spec->gamma > 0 && channel < 3;
    return 255 * pow(stored(spec, pixel, channel), converted ? 1 / (2.2 * spec->gamma) : 1);
}

/* `settings` are three options. */
static void correct(const png_spec *spec, const char *const settings[3], picture *out)
{
    write_png("in.png", spec);
    RUN(0, "--frames=0", settings[0], settings[1], settings[2], "in.png", "out.png");
    read_png("out.png", out);
    assert_int_equal(out->width, spec->width);
    assert_int_equal(out->height, spec->height);
}

/* `error` is in levels; 0.5 is rounding alone. */
static void check_format(png_spec *spec, double error)
{
    randomise(spec);
    picture out;
    correct(spec, (const char *[]){UNCHANGED}, &out);
    for (unsigned i = 0; i < spec->width * spec->height; i++)
        for (unsigned channel = 0; channel < 4; channel++)
            if (fabs(out.rgba[i][channel] - decoded(spec, i, channel)) > error)
                fail_msg("type %d, depth %d: pixel %u, channel %u is %d, not %.2f",
                         spec->colour_type, spec->depth, i, channel, out.rgba[i][channel],
                         decoded(spec, i, channel));
}

/* Of every colour type and depth, with the chunks of `spec` that the type can have. */
static void check_formats(png_spec spec, double error)
{
    static const struct {
        int colour_type, least_depth, most_depth;
    } types[] = {
        {PNG_COLOR_TYPE_GRAY, 1, 16},      {PNG_COLOR_TYPE_PALETTE, 1, 8},
        {PNG_COLOR_TYPE_RGB, 8, 16},       {PNG_COLOR_TYPE_GRAY_ALPHA, 8, 16},
        {PNG_COLOR_TYPE_RGB_ALPHA, 8, 16},
    };
    bool transparency = spec.transparency;
    spec.width = 45;
    spec.height = 31;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        spec.colour_type = types[i].colour_type;
        spec.transparency = transparency && !(spec.colour_type & PNG_COLOR_MASK_ALPHA);
        for (spec.depth = types[i].least_depth; spec.depth <= types[i].most_depth; spec.depth *= 2)
            check_format(&spec, error);
    }
}

static void files_of_every_colour_type_and_depth_keep_their_values(void **state)
{
    (void)state;
    check_formats((png_spec){0}, 0.5);
    check_formats((png_spec){.interlaced = true, .transparency = true}, 0.5);
}

static void files_that_say_srgb_keep_them_too(void **state)
{
    (void)state;
    check_formats((png_spec){.srgb = true}, 0.5);
    check_formats((png_spec){.gamma = 1 / 2.2, .transparency = true}, 0.5);
}

static void files_that_state_another_gamma_are_converted(void **state)
{
    (void)state;
    check_formats((png_spec){.gamma = 1, .interlaced = true, .transparency = true}, 0.6);
    check_formats((png_spec){.gamma = 1 / 1.8}, 0.6);
}

static void each_step_gives_known_values(void **state)
{
    (void)state;
    static const struct {
        const char *settings[3];
        uint8_t corner, edge, centre;
    } steps[] = {
        /* 100 - 0.5 * 20 beside the centre, and 120 + 0.5 * 80 in it. */
        {{"--sharpen=0.5", "--vignette=0", "--gamma=1"}, 100, 90, 160},
        /* r^2 is 1, 1/2 and 0. */
        {{"--sharpen=0", "--vignette=0.5", "--gamma=1"}, 150, 125, 120},
        /* sqrt(255 * level). */
        {{"--sharpen=0", "--vignette=0", "--gamma=2"}, 160, 160, 175},
    };
    png_spec spec = {.width = 3, .height = 3, .colour_type = PNG_COLOR_TYPE_GRAY, .depth = 8};
    for (unsigned i = 0; i < 9; i++)
        spec.samples[i][0] = i == 4 ? 120 : 100;
    for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
        picture out;
        correct(&spec, steps[step].settings, &out);
        for (unsigned i = 0; i < 9; i++) {
            uint8_t v = i == 4 ? steps[step].centre : i % 2 ? steps[step].edge : steps[step].corner;
            assert_memory_equal(out.rgba[i], ((uint8_t[]){v, v, v, 255}), 4);
        }
    }
}

static double level_at(const png_spec *spec, int x, int y, unsigned channel)
{
    unsigned column = (unsigned)fmin(fmax(x, 0), spec->width - 1);
    unsigned row = (unsigned)fmin(fmax(y, 0), spec->height - 1);
    return spec->samples[row * spec->width + column][channel];
}

/* Against the formulas in floating point. The kernel may be an eighth of a level off before the
 * tone curve, and then rounds. */
static void check_formulas(unsigned width, unsigned height, double strength, double gamma)
{
    png_spec spec = {
        .width = width, .height = height, .colour_type = PNG_COLOR_TYPE_RGBA, .depth = 8};
    randomise(&spec);
    char settings[3][32];
    snprintf(settings[0], sizeof settings[0], "--sharpen=%g", strength);
    snprintf(settings[1], sizeof settings[1], "--vignette=%g", strength);
    snprintf(settings[2], sizeof settings[2], "--gamma=%g", gamma);
    picture out;
    correct(&spec, (const char *[]){settings[0], settings[1], settings[2]}, &out);

    for (unsigned i = 0; i < width * height; i++) {
        int x = (int)(i % width), y = (int)(i / width);
        double r = hypot(2.0 * x - (width - 1), 2.0 * y - (height - 1)) /
                   fmax(1, hypot(width - 1, height - 1));
        for (unsigned c = 0; c < 3; c++) {
            double centre = level_at(&spec, x, y, c);
            double around = level_at(&spec, x - 1, y, c) + level_at(&spec, x + 1, y, c) +
                            level_at(&spec, x, y - 1, c) + level_at(&spec, x, y + 1, c);
            double lit = (centre + strength * (4 * centre - around)) * (1 + strength * r * r);
            double low = 255 * pow(fmin(fmax(lit - 0.125, 0), 255) / 255, 1 / gamma);
            double high = 255 * pow(fmin(fmax(lit + 0.125, 0), 255) / 255, 1 / gamma);
            assert_in_range(out.rgba[i][c], lround(low), lround(high));
        }
        assert_int_equal(out.rgba[i][3], spec.samples[i][3]);
    }
}

static void all_steps_together_follow_the_formulas(void **state)
{
    (void)state;
    check_formulas(47, 31, 0.25, 1.2);
    check_formulas(48, 32, 4, 0.5);
    check_formulas(1, 1, 1, 2.2);
    check_formulas(1, 300, 0.5, 1);
    check_formulas(300, 1, 0.5, 1);
}

/* The number that follows `label`. */
static double figure(const char *printed, const char *label)
{
    return strtod(after(printed, label), NULL);
}

static void the_stream_reports_rates_and_routes(void **state)
{
    (void)state;
    write_any_png("in.png");
    static const char *const lanes[] = {"--lanes=1", "--lanes=4"};
    for (size_t i = 0; i < sizeof lanes / sizeof *lanes; i++) {
        const char *printed =
            RUN(0, "--size=321x200", "--frames=17", "--seconds=600", lanes[i], "in.png");
        double textbook = figure(printed, "  textbook "), libxfer = figure(printed, "  libxfer ");
        assert_true(textbook > 0 && libxfer > 0);
        double ratio = figure(printed, "  ratio ");
        assert_true(ratio > (libxfer - 0.05) / (textbook + 0.05) - 0.006);
        assert_true(ratio < (libxfer + 0.05) / (textbook - 0.05) + 0.006);
        assert_int_equal(figure(printed, "  copies ") + figure(printed, " staged, ") +
                             figure(printed, " direct, "),
                         2 * 17);
    }
}

static void the_stream_is_staged_in_every_lane(void **state)
{
    (void)state;
    write_any_png("in.png");
    setenv("XFER_STRATEGY", "staged", 1);
    const char *printed = RUN(0, "--size=701x500", "--frames=12", "--seconds=600", "in.png");
    unsetenv("XFER_STRATEGY");
    assert_contains(printed, strstr(printed, "device: host") ? "0 staged, 0 direct, 24 by the CPU"
                                                             : "24 staged, 0 direct, 0 by the CPU");
}

static void the_stream_ends_when_its_time_is_up(void **state)
{
    (void)state;
    write_any_png("in.png");
    assert_contains(RUN(0, "--size=64x64", "--frames=1000000000", "--seconds=0.05", "in.png"),
                    "ratio");
}

static void the_default_is_a_chart_in_corrected_png(void **state)
{
    (void)state;
    assert_contains(RUN(0, "--frames=0"), getenv("XFER_DEFAULT_DEVICE"));
    png_image png = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&png, "corrected.png"));
    assert_int_equal(png.width, 1280);
    assert_int_equal(png.height, 720);
    png_image_free(&png);
}

int main(int argc, char **argv)
{
    select_tests(argc, argv);
    /* Decoding does not depend on the device, and the others are slow to start. */
    const char *device = getenv("XFER_DEFAULT_DEVICE");
    if (device && strcmp(device, "host") != 0)
        cmocka_set_skip_filter("files_*");
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(files_of_every_colour_type_and_depth_keep_their_values),
        IN_SCRATCH(files_that_say_srgb_keep_them_too),
        IN_SCRATCH(files_that_state_another_gamma_are_converted),
        IN_SCRATCH(each_step_gives_known_values),
        IN_SCRATCH(all_steps_together_follow_the_formulas),
        IN_SCRATCH(the_stream_reports_rates_and_routes),
        IN_SCRATCH(the_stream_is_staged_in_every_lane),
        IN_SCRATCH(the_stream_ends_when_its_time_is_up),
        IN_SCRATCH(the_default_is_a_chart_in_corrected_png),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
