/* What tracing costs a call. One build cannot run without its checks, so their cost when tracing is
 * off is bounded from above, by the whole time of a call that has nothing else to do: a wait for a
 * queue of the host device. The other two are the cheapest calls that do work. They are for
 * comparing builds, and for the cost with tracing on. */
#include "families.h"
#include "machine.h"
#include "measure.h"
#include "problem.h"

#include <xfer/trace.h>

enum { ROUNDS = 9 };
enum { CALLS = 1024 }; /* In one sample, since a call takes less time than reading the clock. */

typedef struct {
    bench_family family;
    xfer_device *host;
    xfer_queue *queue;
} subject;

static xfer_status call_once(const subject *s)
{
    static char bytes[2];
    if (s->family == BENCH_IDLE_CALL)
        return xfer_queue_wait(s->queue);
    if (s->family == BENCH_CHEAP_COPY)
        return xfer_copy_async(s->queue, xfer_view_bytes(&bytes[0], 1),
                               xfer_view_bytes(&bytes[1], 1));
    xfer_buffer *buffer;
    xfer_buffer_desc desc = {.kind = XFER_DEVICE, .bytes = KIB, .device = s->host};
    xfer_status status = xfer_buffer_create(&desc, &buffer);
    xfer_free(buffer);
    return status;
}

static void run_block(void *context, side who, double *seconds)
{
    xfer_trace_enable(who == SIDE_RIVAL);
    xfer_status status = XFER_OK;
    double start = machine_now();
    for (int i = 0; i < CALLS && status == XFER_OK; i++)
        status = call_once(context);
    *seconds = (machine_now() - start) / CALLS;
    succeeded(status);
    xfer_trace_enable(false);
}

/* Allocations are counted only while it is on. */
static bool tracing_is_off(const subject *s)
{
    xfer_stats before, after;
    if (succeeded(xfer_get_stats(s->host, &before)) &&
        succeeded(call_once(&(subject){BENCH_CHEAP_ALLOC, s->host, s->queue})) &&
        succeeded(xfer_get_stats(s->host, &after)) &&
        after.allocations.calls != before.allocations.calls)
        problem_set(BENCH_NOT_RUN, "XFER_TRACE or XFER_REPORT has turned tracing on");
    return problem_none();
}

void run_overhead(bench_session *session, const bench_case *which, bench_result *out)
{
    subject s = {.family = which->family};
    measure_plan plan = measure_among_rivals(run_block, &s, 1, 1, ROUNDS);
    measurement found;
    if (succeeded(xfer_device_open("host", &s.host)) &&
        succeeded(xfer_queue_create(s.host, &s.queue)) && tracing_is_off(&s) &&
        measure(&plan, session->options.seconds, &found)) {
        out->seconds.xfer = found.median.xfer;
        out->samples = found.samples;
        out->rivals[0] = (bench_rival){"tracing on", found.medians[SIDE_RIVAL]};
    }
    xfer_queue_destroy(s.queue);
    xfer_device_close(s.host);
}
