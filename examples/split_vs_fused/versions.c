#include "versions.h"

#include "leases.h"
#include "report.h"
#include "signals.h"
#include "trial.h"

#include <string.h>
#include <xfer/trace.h>

const version versions[VERSIONS] = {
    [SPLIT] = {"nine kernels", UNCAPPED, 0, FILTERS},
    [FUSED] = {"two kernels", UNCAPPED, FILTERS, 2},
    [FUSED_CAPPED] = {"two, capped", CAPPED, FILTERS, 2},
};

/* The kernels go back and forth between PING and PONG. */
enum { PING, PONG, INPUT, RESULT, FIRST_RESULT, BUFFERS };

typedef struct {
    const contest *contest;
    xfer_queue *queue;
    xfer_buffer *buffers[BUFFERS];
    bool has_first_result;
} bench;

/* `chain` holds the spans of all the kernels, and what lies between them. */
typedef struct {
    xfer_span *upload, *chain, *kernels[FILTERS], *download;
} round_spans;

static bool bench_open(bench *b)
{
    static const char *const names[BUFFERS] = {"ping", "pong", "input", "result", "first result"};
    /* An OpenCL queue has device times only if it is made for that. */
    if (!xfer_ok(xfer_queue_create_with(&(xfer_queue_desc){.timed = true}, &b->queue)))
        return false;
    for (int i = 0; i < BUFFERS; i++) {
        xfer_buffer_desc desc = {.kind = i <= PONG           ? XFER_DEVICE
                                         : i == FIRST_RESULT ? XFER_PAGEABLE
                                                             : XFER_PINNED,
                                 .bytes = signal_bytes(b->contest->channels),
                                 .name = names[i]};
        if (!xfer_ok(xfer_buffer_create(&desc, &b->buffers[i])))
            return false;
    }
    signals_make(xfer_host_ptr(b->buffers[INPUT]), b->contest->channels);
    return true;
}

static void bench_close(bench *b)
{
    for (int i = 0; i < BUFFERS; i++)
        xfer_free(b->buffers[i]);
    xfer_queue_destroy(b->queue);
}

/* ---- Queueing a round. Nothing here waits. ---- */

static bool queue_copy(const bench *b, const char *name, unsigned to, unsigned from,
                       xfer_span **span)
{
    return xfer_ok(xfer_span_begin(b->queue, name, span)) &&
           xfer_ok(xfer_copy_async(b->queue, xfer_view_of(b->buffers[to]),
                                   xfer_view_of(b->buffers[from]))) &&
           xfer_ok(xfer_span_end(*span));
}

static bool queue_kernel(const bench *b, const version *v, unsigned step, xfer_span **span)
{
    xfer_buffer *const buffers[] = {b->buffers[(step + 1) % 2], b->buffers[step % 2]};
    xfer_lease args[2];
    if (!acquire_arguments(b->queue, buffers, args, 2))
        return false;
    unsigned kernel = v->first_kernel + step;
    bool ok = xfer_ok(xfer_span_begin(b->queue, kernel_name(kernel), span)) &&
              b->contest->backend->launch(b->queue, v->how, kernel, args, b->contest->channels) &&
              xfer_ok(xfer_span_end(*span));
    return release_arguments(args, 2) && ok;
}

static bool queue_round(const bench *b, const version *v, round_spans *spans)
{
    bool ok = queue_copy(b, "upload", PING, INPUT, &spans->upload) &&
              xfer_ok(xfer_span_begin(b->queue, v->name, &spans->chain));
    for (unsigned step = 0; ok && step < v->kernel_count; step++)
        ok = queue_kernel(b, v, step, &spans->kernels[step]);
    return ok && xfer_ok(xfer_span_end(spans->chain)) &&
           queue_copy(b, "download", RESULT, v->kernel_count % 2, &spans->download);
}

/* ---- Reading it ---- */

static bool read_span(xfer_span *span, xfer_times *out)
{
    return xfer_ok(xfer_span_get_times(span, out)) &&
           (out->device_seconds != XFER_UNAVAILABLE || FAIL("%s", "the device gave no times"));
}

static bool read_round(const version *v, const round_spans *spans, double seconds[PARTS])
{
    xfer_times upload, chain, kernel, download;
    if (!read_span(spans->download, &download) || !read_span(spans->upload, &upload) ||
        !read_span(spans->chain, &chain))
        return false;
    seconds[IN_KERNELS] = 0;
    for (unsigned step = 0; step < v->kernel_count; step++) {
        if (!read_span(spans->kernels[step], &kernel))
            return false;
        seconds[IN_KERNELS] += kernel.device_seconds;
    }
    seconds[UPLOAD] = upload.device_seconds;
    seconds[IN_GAPS] = chain.device_seconds - seconds[IN_KERNELS];
    seconds[DOWNLOAD] = download.device_seconds;
    seconds[WHOLE] = upload.device_seconds + chain.device_seconds + download.device_seconds;
    seconds[IN_LAUNCHES] = chain.host_seconds;
    return true;
}

static bool check_result(bench *b, const version *v)
{
    unsigned channels = b->contest->channels;
    const unsigned *result = xfer_host_ptr(b->buffers[RESULT]);
    unsigned *first = xfer_host_ptr(b->buffers[FIRST_RESULT]);
    if (b->has_first_result)
        return signals_equal(result, first, channels, v->name);
    b->has_first_result = true;
    memcpy(first, result, signal_bytes(channels));
    return signals_check(result, xfer_host_ptr(b->buffers[INPUT]), channels, v->name);
}

/* What an earlier round left behind is wiped, so that it cannot pass for this one's work. */
static bool run_round(bench *b, const version *v, double seconds[PARTS])
{
    round_spans spans = {0};
    bool ok = xfer_ok(xfer_fill(xfer_view_of(b->buffers[PONG]), "", 1)) &&
              xfer_ok(xfer_fill(xfer_view_of(b->buffers[RESULT]), "", 1)) &&
              queue_round(b, v, &spans) && xfer_ok(xfer_queue_wait(b->queue)) &&
              read_round(v, &spans, seconds) && check_result(b, v);
    for (unsigned step = 0; step < FILTERS; step++)
        xfer_span_destroy(spans.kernels[step]);
    xfer_span_destroy(spans.upload);
    xfer_span_destroy(spans.chain);
    xfer_span_destroy(spans.download);
    return ok;
}

static bool describe(const backend *kernels, const version *v, kernel_facts *out)
{
    for (unsigned step = 0; step < v->kernel_count; step++) {
        kernel_facts facts;
        if (!kernels->describe(v->how, v->first_kernel + step, &facts))
            return false;
        if (step == 0 || facts.spilled_bytes > out->spilled_bytes ||
            (facts.spilled_bytes == out->spilled_bytes && facts.registers > out->registers))
            *out = facts;
    }
    return true;
}

static bool run_version(bench *b, const version *v, outcome *out)
{
    unsigned rounds = b->contest->rounds;
    double history[PARTS][WARM_UP_ROUNDS + MAX_ROUNDS], seconds[PARTS];
    for (unsigned round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
        if (!run_round(b, v, seconds))
            return false;
        for (part which = 0; which < PARTS; which++)
            history[which][round] = seconds[which];
    }
    for (part which = 0; which < PARTS; which++)
        out->seconds[which] = median_of_rounds(history[which], rounds);
    out->ran = true;
    return describe(b->contest->backend, v, &out->facts);
}

bool run_versions(const contest *c, outcome out[VERSIONS])
{
    bench b = {.contest = c};
    bool ok = bench_open(&b);
    for (int i = 0; ok && i < VERSIONS; i++) {
        out[i] = (outcome){0};
        if (versions[i].how == UNCAPPED || c->has_cap)
            ok = run_version(&b, &versions[i], &out[i]);
    }
    bench_close(&b);
    return ok;
}
