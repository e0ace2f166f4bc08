/* No accelerator: the kernel is a loop on the calling thread. */
#include "backend.h"

#include <string.h>

static const correction *textbook_correction;
static image textbook_in, textbook_out;

static void run_kernel(unsigned *restrict out, const unsigned *in, const correction *c)
{
    for (unsigned y = 0; y < c->height; y++)
        for (unsigned x = 0; x < c->width; x++)
            *out++ = correct_pixel(in, c, x, y);
}

/* The host device's queues finish work during the call, so the kernel can simply run. */
static bool launch(xfer_queue *queue, const xfer_lease args[ARG_COUNT], grid shape)
{
    (void)queue;
    (void)shape;
    run_kernel(args[ARG_OUT].ptr, args[ARG_IN].ptr, args[ARG_CORRECTION].ptr);
    return true;
}

static bool textbook_open(const correction *c, size_t frame_bytes)
{
    (void)frame_bytes;
    textbook_correction = c;
    return image_alloc(&textbook_in, c->width, c->height, "textbook frame") &&
           image_alloc(&textbook_out, c->width, c->height, "textbook frame");
}

static bool textbook_correct(image *out, const image *in)
{
    memcpy(textbook_in.pixels, in->pixels, image_bytes(in));
    run_kernel(textbook_out.pixels, textbook_in.pixels, textbook_correction);
    memcpy(out->pixels, textbook_out.pixels, image_bytes(out));
    return true;
}

static void textbook_close(void)
{
    image_free(&textbook_in);
    image_free(&textbook_out);
}

const backend host_backend = {
    .launch = launch,
    .textbook_copies = "memcpy",
    .textbook_open = textbook_open,
    .textbook_correct = textbook_correct,
    .textbook_close = textbook_close,
};
