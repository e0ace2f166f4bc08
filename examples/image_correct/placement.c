#include "placement.h"

#include "leases.h"
#include "report.h"
#include "trial.h"

#include <string.h>

/* The frames take turns, so that a result which is left from the round before is a wrong one. */
enum { FRAMES = 2 };

/* Too few threads to hide the time that a read takes to cross the bus. */
static const grid small_grid = {64, 32};

enum { ON_DEVICE, ZERO_COPY_INPUT, ZERO_COPY_OUTPUT, ZERO_COPY_BOTH, AUTOMATIC, CHOICES };

typedef struct {
    const char *name;
    xfer_kind in, out;
} choice;

static const choice choices[CHOICES] = {
    [ON_DEVICE] = {"device", XFER_DEVICE, XFER_DEVICE},
    [ZERO_COPY_INPUT] = {"zero-copy input", XFER_ZERO_COPY, XFER_DEVICE},
    [ZERO_COPY_OUTPUT] = {"zero-copy output", XFER_DEVICE, XFER_ZERO_COPY},
    [ZERO_COPY_BOTH] = {"zero-copy both", XFER_ZERO_COPY, XFER_ZERO_COPY},
    [AUTOMATIC] = {"XFER_AUTO", XFER_AUTO, XFER_AUTO},
};

/* This is all that XFER_AUTO is told. The stencil reads each pixel five times. */
static const xfer_use input_use = {.host = XFER_HOST_WRITES, .device = XFER_DEVICE_READS_OFTEN};
static const xfer_use output_use = {.host = XFER_HOST_READS, .device = XFER_DEVICE_WRITES_ONCE};

typedef struct {
    const backend *backend;
    const options *opts;
    xfer_queue *queue;
    xfer_buffer *correction;
    image inputs[FRAMES], expected[FRAMES];
    grid shape;
} comparison;

/* A frame's memory. The host reaches device memory through a pinned twin, its quickest route. */
typedef struct {
    xfer_buffer *buffer, *twin;
} place;

static bool place_open(place *p, trial *t, xfer_kind kind, xfer_use use, size_t bytes)
{
    xfer_buffer_desc desc = {.kind = kind, .bytes = bytes, .use = use};
    return supported(t, xfer_buffer_create(&desc, &p->buffer)) &&
           (kind != XFER_DEVICE || xfer_ok(xfer_alloc(XFER_PINNED, bytes, &p->twin)));
}

static void place_close(place *p)
{
    xfer_free(p->buffer);
    xfer_free(p->twin);
}

static xfer_view host_side(const place *p)
{
    return xfer_view_of(p->twin ? p->twin : p->buffer);
}

static bool write_input(trial *t, const place *in, const image *frame)
{
    xfer_lease lease;
    if (!xfer_ok(xfer_acquire(NULL, host_side(in), XFER_DISCARD, &lease)))
        return false;
    enter_phase(t, UNTIMED);
    memcpy(lease.ptr, frame->pixels, image_bytes(frame));
    enter_phase(t, COPY_IN);
    return xfer_ok(xfer_release(&lease)) &&
           (!in->twin || xfer_ok(xfer_copy(xfer_view_of(in->buffer), host_side(in))));
}

/* The waits are only there to time the kernel apart from the copies. */
static bool run_kernel(const comparison *c, trial *t, const place *out, const place *in)
{
    xfer_buffer *const buffers[ARG_COUNT] = {out->buffer, in->buffer, c->correction};
    xfer_lease args[ARG_COUNT];
    if (!acquire_arguments(c->queue, buffers, args, ARG_COUNT))
        return false;
    bool ok = enter_phase_after(t, c->queue, IN_KERNEL) &&
              c->backend->launch(c->queue, args, c->shape) &&
              enter_phase_after(t, c->queue, COPY_OUT);
    return release_arguments(args, ARG_COUNT) && ok;
}

static bool check_output(trial *t, const place *out, const image *expected)
{
    xfer_lease lease;
    if ((out->twin && !xfer_ok(xfer_copy(host_side(out), xfer_view_of(out->buffer)))) ||
        !xfer_ok(xfer_acquire(NULL, host_side(out), XFER_READ, &lease)))
        return false;
    enter_phase(t, UNTIMED);
    char name[64];
    snprintf(name, sizeof name, "the frame from '%s'", t->name);
    bool ok = image_check(&(image){expected->width, expected->height, lease.ptr}, expected, name);
    enter_phase(t, COPY_OUT);
    return xfer_ok(xfer_release(&lease)) && ok;
}

static bool measure(const comparison *c, const choice *kinds, trial *t)
{
    size_t bytes = image_bytes(&c->inputs[0]);
    place in = {0}, out = {0};
    bool ok = place_open(&in, t, kinds->in, input_use, bytes) &&
              place_open(&out, t, kinds->out, output_use, bytes);
    while (ok && next_round(t)) {
        unsigned frame = t->begun % FRAMES;
        ok = write_input(t, &in, &c->inputs[frame]) && run_kernel(c, t, &out, &in) &&
             check_output(t, &out, &c->expected[frame]);
    }
    if (ok && kinds->in == XFER_AUTO)
        ok = remark_on_placement(t, "input", in.buffer) &&
             remark_on_placement(t, "output", out.buffer);
    place_close(&in);
    place_close(&out);
    return ok;
}

static bool compare_on_grid(comparison *c, grid shape, const char *title)
{
    c->shape = shape;
    print_trial_heading(title);
    double kernel[CHOICES] = {0}, total[CHOICES] = {0}; /* 0 where the device has no such memory. */
    for (int i = 0; i < CHOICES; i++) {
        trial t = {.name = choices[i].name, .rounds = c->opts->rounds};
        bool finished = measure(c, &choices[i], &t);
        if (!print_trial(&t, finished))
            return false;
        if (finished) {
            kernel[i] = median_ms(&t, IN_KERNEL);
            total[i] = median_ms(&t, TOTAL);
        }
    }
    static const int contrasted[] = {ZERO_COPY_INPUT, AUTOMATIC};
    for (size_t n = 0; n < sizeof contrasted / sizeof *contrasted; n++) {
        int i = contrasted[n];
        if (total[i] > 0)
            printf("  Against device memory, %s takes %.2fx the time in the kernel and %.2fx in "
                   "total.\n",
                   choices[i].name, kernel[i] / kernel[ON_DEVICE], total[i] / total[ON_DEVICE]);
    }
    return true;
}

static bool prepare(comparison *c, const image *tile)
{
    correction numbers;
    correction_init(&numbers, &c->opts->settings, c->opts->width, c->opts->height);
    return make_test_frames(c->inputs, c->expected, FRAMES, tile, &numbers) &&
           xfer_ok(xfer_device_warm_up(NULL, NULL)) &&
           xfer_ok(xfer_queue_create(NULL, &c->queue)) &&
           xfer_ok(xfer_alloc(XFER_DEVICE, sizeof numbers, &c->correction)) &&
           xfer_ok(
               xfer_copy(xfer_view_of(c->correction), xfer_view_bytes(&numbers, sizeof numbers)));
}

bool placement_compare(const xfer_device_info *info, const backend *kernels, const image *tile,
                       const options *opts)
{
    printf("frames: %ux%u RGBA8; times are in ms, and medians of %u round(s)\n", opts->width,
           opts->height, opts->rounds);
    comparison c = {.backend = kernels, .opts = opts};
    bool has_grids = info->backend != XFER_BACKEND_HOST;
    bool ok = prepare(&c, tile) &&
              (!has_grids || compare_on_grid(&c, small_grid, "64x32 threads")) &&
              compare_on_grid(&c, full_grid(&c.inputs[0]), has_grids ? "full grid" : "one thread");
    if (ok) {
        print_trial_footing(info);
        printf("check:  every frame from every placement matches the CPU reference\n");
    }
    xfer_free(c.correction);
    xfer_queue_destroy(c.queue);
    free_test_frames(c.inputs, c.expected, FRAMES);
    return ok;
}
