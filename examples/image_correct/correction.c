#include "correction.h"

#include <math.h>
#include <stdlib.h>

void correction_init(correction *out, const settings *wanted, unsigned width, unsigned height)
{
    *out = (correction){
        .width = width,
        .height = height,
        .radius_scale = (unsigned)(0x1p31 / fmax(1, hypot(width - 1, height - 1))),
        .vignette = (unsigned)lround(wanted->vignette * 4096),
        .sharpen = (int)lround(wanted->sharpen * 256),
    };
    for (int i = 0; i <= CURVE_TOP; i++)
        out->curve[i] = (unsigned char)lround(255 * pow((double)i / CURVE_TOP, 1 / wanted->gamma));
}

static int64_t clamp(int64_t value, int64_t top)
{
    return value < 0 ? 0 : value > top ? top : value;
}

/* The square of one coordinate's distance from the centre, where a corner's radius is 2^15. */
static int64_t offset_squared(const correction *c, int64_t at, int64_t length)
{
    int64_t offset = llabs(2 * at - (length - 1)) * c->radius_scale / 65536;
    return offset * offset;
}

void correct_reference(image *out, const image *in, const correction *c)
{
    const int64_t width = in->width, height = in->height, pitch = 4 * width;
    const unsigned char *from = (const unsigned char *)in->pixels;
    unsigned char *to = (unsigned char *)out->pixels;

    for (int64_t y = 0; y < height; y++) {
        const unsigned char *above = from + clamp(y - 1, height - 1) * pitch;
        const unsigned char *row = from + y * pitch;
        const unsigned char *below = from + clamp(y + 1, height - 1) * pitch;
        for (int64_t x = 0; x < width; x++) {
            int64_t left = 4 * clamp(x - 1, width - 1), right = 4 * clamp(x + 1, width - 1);
            int64_t r2 = (offset_squared(c, x, width) + offset_squared(c, y, height)) / 32768;
            int64_t gain = 4096 + r2 * c->vignette / 32768;
            for (int channel = 0; channel < 3; channel++) {
                int64_t i = 4 * x + channel;
                int64_t laplacian =
                    4 * row[i] - above[i] - below[i] - row[left + channel] - row[right + channel];
                int64_t sharp = clamp(256 * row[i] + c->sharpen * laplacian, 255 * 256);
                *to++ = c->curve[clamp((sharp * gain + 32768) / 65536, CURVE_TOP)];
            }
            *to++ = row[4 * x + 3];
        }
    }
}

bool make_test_frames(image *inputs, image *expected, unsigned count, const image *tile,
                      const correction *c)
{
    for (unsigned i = 0; i < count; i++) {
        if (!image_alloc(&inputs[i], c->width, c->height, "frame") ||
            !image_alloc(&expected[i], c->width, c->height, "frame"))
            return false;
        image_tile(&inputs[i], tile, i);
        correct_reference(&expected[i], &inputs[i], c);
    }
    return true;
}

void free_test_frames(image *inputs, image *expected, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        image_free(&inputs[i]);
        image_free(&expected[i]);
    }
}
