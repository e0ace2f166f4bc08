/* A span round a kernel of a fixed length, beside the driver's events for the same kernel on the
 * same queue. They take turns: one inside the other would time the other's marks too. */
#include "families.h"
#include "measure.h"
#include "problem.h"
#include "spin.h"

#include <xfer/trace.h>

enum { ROUNDS = 9 };
#define AHEAD_SECONDS 500e-6 /* Long enough for what is timed to be queued behind it. */

typedef struct {
    bench_session *session;
    const bench_case *which;
    xfer_queue *queue;
    raw_memory scribble;
} subject;

static void spin(const subject *s, double length, double *by_events)
{
    s->session->driver->spin_on(s->queue, s->scribble, spin_rounds(s->session, length), by_events);
}

static void spin_in_span(const subject *s, double *seconds)
{
    xfer_span *span;
    xfer_times times;
    if (!succeeded(xfer_span_begin(s->queue, "spin", &span)))
        return;
    spin(s, s->which->kernel_seconds, NULL);
    if (succeeded(xfer_span_end(span)) && succeeded(xfer_span_get_times(span, &times))) {
        *seconds = times.device_seconds;
        if (times.device_seconds == XFER_UNAVAILABLE)
            problem_set(BENCH_FAILED, "a span on a timed queue has no device time");
    }
    xfer_span_destroy(span);
}

static void run_block(void *context, side who, double *seconds)
{
    const subject *s = context;
    if (s->which->behind_kernel)
        spin(s, AHEAD_SECONDS, NULL);
    if (who == SIDE_XFER)
        spin_in_span(s, seconds);
    else
        spin(s, s->which->kernel_seconds, seconds);
    succeeded(xfer_queue_wait(s->queue));
}

void run_span(bench_session *session, const bench_case *which, bench_result *out)
{
    const arena *scribble = arena_get(session, OWNER_DRIVER, XFER_DEVICE, true, KIB);
    if (!scribble || !spin_prepare(session, scribble->raw))
        return;
    subject s = {session, which, NULL, scribble->raw};
    xfer_queue_desc desc = {.device = session->device, .timed = true};
    measure_plan plan = {.block = run_block,
                         .context = &s,
                         .first = SIDE_XFER,
                         .last = SIDE_DRIVER,
                         .repeats = 1,
                         .min_rounds = ROUNDS};
    measurement found;
    if (succeeded(xfer_queue_create_with(&desc, &s.queue)) &&
        measure(&plan, session->options.seconds, &found)) {
        out->seconds = found.median;
        out->samples = found.samples;
    }
    xfer_queue_destroy(s.queue);
}
