#include "harness.h"

#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <png.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xfer/xfer.h>

enum { EXIT_SKIP = 77 };

const char *run_example(int status, const char **argv)
{
    static char printed[16384];
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    assert_int_equal(posix_spawn(&child, argv[0], &actions, NULL, (char **)argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    FILE *output = fdopen(ends[0], "r");
    assert_non_null(output);
    printed[fread(printed, 1, sizeof printed - 1, output)] = '\0';
    fclose(output);
    int result;
    assert_int_equal(waitpid(child, &result, 0), child);

    /* A sanitizer's exit status can be the one that a refusal is expected to have. */
    if (!WIFEXITED(result) || WEXITSTATUS(result) != status || strstr(printed, "Sanitizer") ||
        strstr(printed, "runtime error")) {
        fputs(printed, stderr);
        fail_msg("expected a clean exit with %d; the wait status is %#x", status, result);
    }
    return printed;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no \"%s\" in:\n%s", part, text);
}

const char *after(const char *text, const char *label)
{
    assert_contains(text, label);
    return strstr(text, label) + strlen(label);
}

static const char *row_text(const char *printed, const char *heading, const char *name)
{
    char label[48];
    snprintf(label, sizeof label, "\n  %s ", name);
    return after(after(printed, heading), label);
}

void read_row(const char *printed, const char *heading, const char *name, double *out, size_t count)
{
    const char *text = row_text(printed, heading, name);
    for (size_t i = 0; i < count; i++) {
        char *end;
        out[i] = strtod(text, &end);
        assert_true(end > text && isfinite(out[i]));
        text = end;
    }
}

bool check_trial(const char *printed, const char *heading, const char *name, bool optional)
{
    static const char absent[] = "not on this device\n      xfer_";
    const char *text = row_text(printed, heading, name);
    if (optional && strncmp(text + strspn(text, " "), absent, strlen(absent)) == 0)
        return false;
    enum { COPY_IN, KERNEL, COPY_OUT, TOTAL, COLUMNS };
    double ms[COLUMNS];
    read_row(printed, heading, name, ms, COLUMNS);
    assert_true(ms[COPY_IN] >= 0 && ms[KERNEL] > 0 && ms[COPY_OUT] >= 0);
    assert_true(fabs(ms[COPY_IN] + ms[KERNEL] + ms[COPY_OUT] - ms[TOTAL]) < 0.0021);
    return true;
}

bool device_has(uint64_t features)
{
    xfer_device *device;
    xfer_device_info info;
    assert_int_equal(xfer_device_open(NULL, &device), XFER_OK);
    assert_int_equal(xfer_device_get_info(device, &info), XFER_OK);
    xfer_device_close(device);
    return (info.features & features) == features;
}

void select_tests(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    if (argc > 2 && strcmp(argv[2], "--if-present") == 0) {
        xfer_device *device;
        if (xfer_device_open(NULL, &device) == XFER_ERROR_NO_DEVICE) {
            puts(xfer_last_error());
            exit(EXIT_SKIP);
        }
        xfer_device_close(device);
    }
}

void spoil_downloads(const char *bytes)
{
    if (!bytes) {
        unsetenv("LD_PRELOAD");
        return;
    }
    /* ASan wants to be the first library, and the preloaded one comes before it. */
    char options[4096];
    const char *given = getenv("ASAN_OPTIONS");
    snprintf(options, sizeof options, "%s:verify_asan_link_order=0", given ? given : "");
    setenv("ASAN_OPTIONS", options, 1);
    setenv("LD_PRELOAD", SPOIL_DOWNLOAD, 1);
    setenv("SPOIL_BYTES", bytes, 1);
}

void spare_downloads(unsigned count)
{
    char text[16];
    snprintf(text, sizeof text, "%u", count);
    setenv("SPOIL_AFTER", text, 1);
}

int enter_scratch(void **state)
{
    static char name[32];
    snprintf(name, sizeof name, "scratch-XXXXXX");
    *state = name;
    return mkdtemp(name) ? chdir(name) : -1;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

int leave_scratch(void **state)
{
    return chdir("..") || nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void randomise(png_spec *spec)
{
    unsigned short seed[3] = {1, 2, 3};
    for (unsigned i = 0; i < MAX_PIXELS; i++)
        for (unsigned channel = 0; channel < 4; channel++)
            spec->samples[i][channel] = (uint16_t)(nrand48(seed) >> (31 - spec->depth));
}

uint8_t palette_entry(unsigned index, unsigned channel)
{
    return (uint8_t)(index * (37 + 22 * channel) + 60 * channel + 5);
}

static void add_chunks(png_structp png, png_infop info, const png_spec *spec)
{
    if (spec->gamma > 0)
        png_set_gAMA(png, info, spec->gamma);
    if (spec->srgb)
        png_set_sRGB(png, info, PNG_sRGB_INTENT_PERCEPTUAL);
    if (spec->colour_type == PNG_COLOR_TYPE_PALETTE) {
        png_color colours[256];
        png_byte alphas[256];
        for (unsigned i = 0; i < 256; i++) {
            colours[i] = (png_color){palette_entry(i, 0), palette_entry(i, 1), palette_entry(i, 2)};
            alphas[i] = palette_entry(i, 3);
        }
        png_set_PLTE(png, info, colours, 1 << spec->depth);
        if (spec->transparency)
            png_set_tRNS(png, info, alphas, 1 << spec->depth, NULL);
    } else if (spec->transparency) {
        const uint16_t *first = spec->samples[0];
        png_color_16 key = {.gray = first[0], .red = first[0], .green = first[1], .blue = first[2]};
        png_set_tRNS(png, info, NULL, 0, &key);
    }
}

/* With no handler set, an error in libpng aborts, which fails the test. */
void write_png(const char *path, const png_spec *spec)
{
    assert_in_range(spec->width * spec->height, 1, MAX_PIXELS);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, spec->width, spec->height, spec->depth, spec->colour_type,
                 spec->interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    add_chunks(png, info, spec);
    unsigned channels = png_get_channels(png, info);
    png_write_info(png, info);
    png_set_packing(png);

    unsigned rows = spec->height * (unsigned)png_set_interlace_handling(png);
    for (unsigned y = 0; y < rows; y++) {
        png_byte row[MAX_PIXELS * 8], *byte = row;
        for (unsigned x = 0; x < spec->width; x++) {
            for (unsigned channel = 0; channel < channels; channel++) {
                uint16_t sample = spec->samples[y % spec->height * spec->width + x][channel];
                if (spec->depth == 16)
                    *byte++ = (png_byte)(sample >> 8);
                *byte++ = (png_byte)sample;
            }
        }
        png_write_row(png, row);
    }
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    assert_int_equal(fclose(file), 0);
}

void read_png(const char *path, picture *out)
{
    png_image png = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&png, path));
    assert_in_range(png.width * png.height, 1, MAX_PIXELS);
    png.format = PNG_FORMAT_RGBA;
    out->width = png.width;
    out->height = png.height;
    assert_true(png_image_finish_read(&png, NULL, out->rgba, 0, NULL));
}

void write_any_png(const char *path)
{
    png_spec spec = {.width = 21, .height = 14, .colour_type = PNG_COLOR_TYPE_RGBA, .depth = 8};
    randomise(&spec);
    write_png(path, &spec);
}
