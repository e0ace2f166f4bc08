#include "image.h"

#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SIDE = 1000000, MAX_PIXELS = 1 << 28, CHART_WIDTH = 1280, CHART_HEIGHT = 720 };

bool image_alloc(image *out, unsigned width, unsigned height, const char *name)
{
    if (width > MAX_SIDE || height > MAX_SIDE || (uint64_t)width * height > MAX_PIXELS)
        return FAIL("%s: %ux%u is too large: the limits are %d pixels a side and %d in all", name,
                    width, height, MAX_SIDE, MAX_PIXELS);
    *out = (image){.width = width, .height = height};
    out->pixels = calloc(image_bytes(out), 1);
    return out->pixels || FAIL("%s: out of memory for %ux%u pixels", name, width, height);
}

void image_free(image *img)
{
    free(img->pixels);
    *img = (image){0};
}

/* From 0 to 1. Top to bottom: colour bars, grey steps, and stripes that get finer. */
static double chart_level(unsigned x, unsigned y, unsigned channel)
{
    if (y < CHART_HEIGHT / 2)
        return (x * 8 / CHART_WIDTH) >> channel & 1 ? 0.15 : 0.8;
    if (y < CHART_HEIGHT * 3 / 4)
        return floor(x * 16.0 / CHART_WIDTH) / 15;
    return 0.5 + 0.35 * sin(0.5 * x * x / CHART_WIDTH);
}

bool image_make_chart(image *out)
{
    if (!image_alloc(out, CHART_WIDTH, CHART_HEIGHT, "test chart"))
        return false;
    unsigned char *byte = (unsigned char *)out->pixels;
    for (unsigned y = 0; y < CHART_HEIGHT; y++) {
        for (unsigned x = 0; x < CHART_WIDTH; x++) {
            double radius = hypot(2.0 * x - CHART_WIDTH, 2.0 * y - CHART_HEIGHT) /
                            hypot(CHART_WIDTH, CHART_HEIGHT);
            for (unsigned channel = 0; channel < 3; channel++)
                *byte++ = (unsigned char)(255 * pow(chart_level(x, y, channel), 1.2) /
                                          (1 + 0.3 * radius * radius));
            *byte++ = 255;
        }
    }
    return true;
}

void image_tile(image *frame, const image *tile, unsigned number)
{
    /* The noise keeps frames apart even where the tile is flat. */
    uint32_t noise = number * 0x010101u;
    uint32_t *pixel = frame->pixels;
    for (unsigned y = 0; y < frame->height; y++) {
        const uint32_t *row = tile->pixels + (size_t)(y % tile->height) * tile->width;
        for (unsigned x = 0; x < frame->width; x++)
            *pixel++ = row[x % tile->width] ^ noise;
    }
}

bool image_check(const image *actual, const image *expected, const char *name)
{
    if (memcmp(actual->pixels, expected->pixels, image_bytes(expected)) == 0)
        return true;
    size_t wrong = 0, first = 0;
    for (size_t i = 0; i < (size_t)expected->width * expected->height; i++)
        if (actual->pixels[i] != expected->pixels[i] && wrong++ == 0)
            first = i;
    return FAIL("%s differs from the CPU reference in %zu pixel(s), first at (%zu, %zu)", name,
                wrong, first % expected->width, first / expected->width);
}
