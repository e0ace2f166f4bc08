#include "stream.h"

#include "clock.h"
#include "lane.h"
#include "report.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* At 4K these outgrow a CPU's caches, as frames from a camera would. The counts differ so that an
 * output does not get the same frame each time round, which would hide a lost copy. */
enum { INPUTS = 5, OUTPUTS = MAX_LANES, UNUSED = -1 };

typedef struct {
    xfer_device *device;
    const backend *backend;
    const options *opts;
    correction correction;
    image inputs[INPUTS], expected[INPUTS], outputs[OUTPUTS];
    int source[OUTPUTS]; /* The input that each output got last, or UNUSED. */
} stream;

/* One run of one version. */
typedef struct {
    stream *stream;
    const lane *lanes; /* One for each worker; NULL for the textbook version. */
    unsigned workers, frames;
    double deadline;
    atomic_uint next_frame;
    atomic_bool failed;
} pass;

typedef struct {
    pass *pass;
    unsigned index, frames_done;
    pthread_t thread;
} worker;

typedef struct {
    unsigned frames;
    double seconds;
    xfer_stats before, after;
} timing;

static bool make_frames(stream *s, const image *tile)
{
    unsigned width = s->opts->width, height = s->opts->height;
    correction_init(&s->correction, &s->opts->settings, width, height);
    if (!make_test_frames(s->inputs, s->expected, INPUTS, tile, &s->correction))
        return false;
    for (unsigned i = 0; i < OUTPUTS; i++)
        if (!image_alloc(&s->outputs[i], width, height, "frame"))
            return false;
    return true;
}

static void free_frames(stream *s)
{
    free_test_frames(s->inputs, s->expected, INPUTS);
    for (unsigned i = 0; i < OUTPUTS; i++)
        image_free(&s->outputs[i]);
}

/* Starts with the frame of its own index, then takes whichever is next. Outputs are dealt out
 * among the workers, so no two write the same one. */
static void *work(void *argument)
{
    worker *w = argument;
    pass *p = w->pass;
    stream *s = p->stream;
    unsigned slot = w->index;
    for (unsigned frame = w->index; frame < p->frames; frame = p->next_frame++) {
        image *out = &s->outputs[slot];
        const image *in = &s->inputs[frame % INPUTS];
        if (!(p->lanes ? lane_correct(&p->lanes[w->index], out, in)
                       : s->backend->textbook_correct(out, in)))
            p->failed = true;
        s->source[slot] = (int)(frame % INPUTS);
        w->frames_done++;
        if (p->failed || now() >= p->deadline)
            break;
        slot = slot + p->workers < OUTPUTS ? slot + p->workers : w->index;
    }
    return NULL;
}

/* The calling thread is the first worker. */
static bool run_pass(stream *s, const lane *lanes, unsigned frames, double seconds, timing *out)
{
    /* Wiping also touches every page, so that neither version is timed on page faults. */
    for (unsigned i = 0; i < OUTPUTS; i++) {
        memset(s->outputs[i].pixels, 0x5a, image_bytes(&s->outputs[i]));
        s->source[i] = UNUSED;
    }
    *out = (timing){0};
    if (!xfer_ok(xfer_get_stats(s->device, &out->before)))
        return false;

    double start = now();
    unsigned count = lanes ? s->opts->lanes : 1, started = 1;
    pass p = {s, lanes, count, frames, start + seconds, count, false};
    worker workers[MAX_LANES] = {{.pass = &p}};
    for (; started < count; started++) {
        workers[started] = (worker){.pass = &p, .index = started};
        int error = pthread_create(&workers[started].thread, NULL, work, &workers[started]);
        if (error) {
            (void)FAIL("cannot start a lane's thread: %s", strerror(error));
            p.failed = true;
            break;
        }
    }
    work(&workers[0]);
    for (unsigned i = 0; i < started; i++) {
        if (i > 0)
            pthread_join(workers[i].thread, NULL);
        out->frames += workers[i].frames_done;
    }
    out->seconds = now() - start;
    return !p.failed && xfer_ok(xfer_get_stats(s->device, &out->after));
}

/* Warms up, times, and then checks what every output holds. */
static bool measure(stream *s, const lane *lanes, const char *name, timing *out)
{
    if (!run_pass(s, lanes, OUTPUTS, s->opts->seconds, out) ||
        !run_pass(s, lanes, s->opts->frames, s->opts->seconds, out))
        return false;
    for (unsigned i = 0; i < OUTPUTS; i++)
        if (s->source[i] != UNUSED &&
            !image_check(&s->outputs[i], &s->expected[s->source[i]], name))
            return false;
    return true;
}

static bool measure_textbook(stream *s, timing *out)
{
    bool ok = s->backend->textbook_open(&s->correction, image_bytes(&s->inputs[0])) &&
              measure(s, NULL, "a frame from the textbook version", out);
    s->backend->textbook_close();
    return ok;
}

static bool measure_libxfer(stream *s, timing *out)
{
    lane lanes[MAX_LANES] = {{0}};
    bool ok = xfer_ok(xfer_device_warm_up(s->device, NULL));
    for (unsigned i = 0; ok && i < s->opts->lanes; i++)
        ok = lane_open(&lanes[i], s->device, s->backend, &s->correction);
    ok = ok && measure(s, lanes, "a frame from libxfer", out);
    for (unsigned i = 0; i < MAX_LANES; i++)
        lane_close(&lanes[i]);
    return ok;
}

static double rate(const timing *t)
{
    return t->frames / t->seconds;
}

/* Leaves the line open for a remark. */
static void print_rate(const stream *s, const char *name, const timing *t)
{
    printf("  %-9s %8.1f frames/s %6.2f GB/s each way %6u frames  ", name, rate(t),
           rate(t) * (double)image_bytes(&s->inputs[0]) / 1e9, t->frames);
}

static bool compare(stream *s)
{
    timing textbook, libxfer;
    if (!measure_textbook(s, &textbook))
        return false;
    print_rate(s, "textbook", &textbook);
    printf("blocking %s\n", s->backend->textbook_copies);

    if (!measure_libxfer(s, &libxfer))
        return false;
    print_rate(s, "libxfer", &libxfer);
    printf("%u in flight\n", s->opts->lanes);
    printf("  ratio     %8.2fx\n", rate(&libxfer) / rate(&textbook));
    printf("  copies    %" PRIu64 " staged, %" PRIu64 " direct, %" PRIu64 " by the CPU\n",
           libxfer.after.staged.calls - libxfer.before.staged.calls,
           libxfer.after.direct.calls - libxfer.before.direct.calls,
           libxfer.after.cpu.calls - libxfer.before.cpu.calls);
    printf("  check     the last frames of both versions match the CPU reference\n");
    return true;
}

bool stream_compare(xfer_device *device, const backend *kernels, const image *tile,
                    const options *opts)
{
    printf("stream: %ux%u RGBA8 frames in malloc memory\n", opts->width, opts->height);
    stream s = {.device = device, .backend = kernels, .opts = opts};
    bool ok = make_frames(&s, tile) && compare(&s);
    free_frames(&s);
    return ok;
}
