#include "lane.h"

#include "leases.h"
#include "report.h"

bool lane_open(lane *out, xfer_device *device, const backend *kernels, const correction *c)
{
    *out = (lane){.backend = kernels};

    /* Independent, so that the copies of other lanes do not wait for this lane's kernel. */
    xfer_queue_desc queue = {.device = device, .independent = true};
    if (!xfer_ok(xfer_queue_create_with(&queue, &out->queue)))
        return false;

    static const char *const names[ARG_COUNT] = {"frame out", "frame in", "correction"};
    size_t frame_bytes = image_bytes(&(image){.width = c->width, .height = c->height});
    for (int i = 0; i < ARG_COUNT; i++) {
        xfer_buffer_desc buffer = {.kind = XFER_DEVICE,
                                   .bytes = i == ARG_CORRECTION ? sizeof *c : frame_bytes,
                                   .device = device,
                                   .name = names[i]};
        if (!xfer_ok(xfer_buffer_create(&buffer, &out->args[i])))
            return false;
    }
    return xfer_ok(
        xfer_copy(xfer_view_of(out->args[ARG_CORRECTION]), xfer_view_bytes(c, sizeof *c)));
}

static bool queue_kernel(const lane *l, grid shape)
{
    xfer_lease args[ARG_COUNT];
    if (!acquire_arguments(l->queue, l->args, args, ARG_COUNT))
        return false;
    xfer_span *span; /* It shows the kernel in a trace. */
    bool launched = xfer_ok(xfer_span_begin(l->queue, "correct_frame", &span)) &&
                    l->backend->launch(l->queue, args, shape);
    xfer_span_destroy(span);
    return release_arguments(args, ARG_COUNT) && launched;
}

bool lane_correct(const lane *l, image *out, const image *in)
{
    xfer_view from = xfer_view_bytes(in->pixels, image_bytes(in));
    xfer_view to = xfer_view_bytes(out->pixels, image_bytes(out));

    /* The copies block this thread alone. Queued ones would overlap as well on CUDA, but OpenCL
     * stages those only on a queue that it can show to be idle, which a busy device makes hard. */
    return xfer_ok(xfer_copy(xfer_view_of(l->args[ARG_IN]), from)) &&
           queue_kernel(l, full_grid(in)) && xfer_ok(xfer_queue_wait(l->queue)) &&
           xfer_ok(xfer_copy(to, xfer_view_of(l->args[ARG_OUT])));
}

void lane_close(lane *l)
{
    for (int i = 0; i < ARG_COUNT; i++)
        xfer_free(l->args[i]);
    xfer_queue_destroy(l->queue);
    *l = (lane){0};
}
