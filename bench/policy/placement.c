/* A kernel's whole pass, from the host's writing of fresh input to its having the result: with
 * XFER_AUTO, and with each fixed kind used as well as an application could. */
#include "families.h"
#include "machine.h"
#include "policy/workload.h"
#include "problem.h"
#include "transfer.h"

#include <math.h>
#include <stdio.h>

#define CASE_SHARE                                                                                 \
    3 /* Times the seconds that the options give a case, since it has five sides.                  \
       */
#define BLOCK_SECONDS 1e-3
enum { REPEATS = 8, ROUNDS = 5, SECOND_ROUNDS = 15 };

/* With a pageable or pinned kind, kernels work on a copy in device memory. */
static const struct {
    const char *name;
    xfer_kind in, out;
} ways[] = {
    {"auto", XFER_AUTO, XFER_AUTO},
    {"pageable", XFER_PAGEABLE, XFER_PAGEABLE},
    {"pinned", XFER_PINNED, XFER_PINNED},
    {"zero-copy", XFER_ZERO_COPY, XFER_ZERO_COPY},
    {"zero-copy output", XFER_PINNED, XFER_ZERO_COPY},
};
enum { WAY_COUNT = sizeof ways / sizeof *ways };

_Static_assert(WAY_COUNT - 1 <= (int)BENCH_MAX_RIVALS, "each fixed way is a rival");

/* A kernel's input or output. */
typedef struct {
    xfer_buffer *buffer; /* NULL for an input that the kernel does not have. */
    xfer_buffer *on_device;
    void *host; /* NULL where every use needs a lease. */
    raw_memory for_kernels;
    xfer_lease lease;
} port;

typedef struct {
    bench_session *session;
    workload work;
    port in[WAY_COUNT], out[WAY_COUNT];
    double copied_bytes; /* By XFER_AUTO, for a pass of its latest block. */
} trial;

static void port_create(bench_session *session, xfer_buffer_desc desc, port *p)
{
    desc.device = session->device;
    if (desc.bytes == 0 || !problem_none() || !succeeded(xfer_buffer_create(&desc, &p->buffer)))
        return;
    bool has_pointer = session->machine.device.features & XFER_FEATURE_ZERO_COPY_POINTER;
    if (desc.kind == XFER_AUTO || (desc.kind == XFER_ZERO_COPY && !has_pointer))
        return;
    p->host = xfer_host_ptr(p->buffer);
    if (desc.kind != XFER_ZERO_COPY) {
        desc.kind = XFER_DEVICE;
        if (!succeeded(xfer_buffer_create(&desc, &p->on_device)))
            return;
    }
    session->driver->native(p->on_device ? p->on_device : p->buffer, &p->for_kernels);
}

static void port_destroy(port *p)
{
    xfer_free(p->on_device);
    xfer_free(p->buffer);
}

static bool is_leased(const port *p)
{
    return p->buffer && !p->host;
}

/* NULL on failure, and for a port with no buffer. */
static void *open_on_host(port *p, xfer_access access)
{
    if (is_leased(p) && succeeded(xfer_acquire(NULL, xfer_view_of(p->buffer), access, &p->lease)))
        return p->lease.ptr;
    return p->host;
}

static raw_memory open_on_queue(bench_session *session, port *p, xfer_access access)
{
    if (is_leased(p) &&
        succeeded(xfer_acquire(session->queue, xfer_view_of(p->buffer), access, &p->lease)))
        return session_leased_memory(session, &p->lease);
    return p->for_kernels;
}

static void close_port(port *p)
{
    if (p->lease.ptr || p->lease.handle)
        succeeded(xfer_release(&p->lease));
}

static double run_pass(trial *t, size_t way)
{
    bench_session *session = t->session;
    xfer_queue *queue = session->queue;
    port *in = &t->in[way], *out = &t->out[way];
    pattern data = pattern_fresh();
    raw_launch launch = t->work.launch;
    launch.seed = (uint32_t)data.first;

    double start = machine_now();
    void *input = open_on_host(in, XFER_DISCARD);
    if (input)
        pattern_write(data, input, t->work.in_bytes, session->machine.cores);
    close_port(in);
    if (in->on_device)
        succeeded(xfer_copy_async(queue, xfer_view_of(in->on_device), xfer_view_of(in->buffer)));

    launch.in = open_on_queue(session, in, XFER_READ);
    launch.out = open_on_queue(session, out, XFER_DISCARD);
    if (problem_none())
        session->driver->launch(&launch);
    close_port(in);
    close_port(out);

    if (out->on_device)
        succeeded(xfer_copy_async(queue, xfer_view_of(out->buffer), xfer_view_of(out->on_device)));
    if (!is_leased(out))
        succeeded(xfer_queue_wait(queue));
    const uint32_t *result = open_on_host(out, XFER_READ);
    double seconds = machine_now() - start;

    if (result)
        workload_check(&launch, data, result, ways[way].name);
    close_port(out);
    return seconds;
}

static void run_block(void *context, side who, double *seconds)
{
    trial *t = context;
    size_t way = who == SIDE_XFER ? 0 : who - SIDE_RIVAL + 1;
    double before = transfer_copied_bytes(t->session);
    unsigned done = 0;
    double end = machine_now() + BLOCK_SECONDS;
    do
        seconds[done++] = run_pass(t, way);
    while (done < REPEATS && problem_none() && machine_now() < end);
    if (who == SIDE_XFER)
        t->copied_bytes = (transfer_copied_bytes(t->session) - before) / done;
}

static bool applies(const trial *t, size_t way)
{
    bool can_zero_copy = t->session->machine.device.features & XFER_FEATURE_ZERO_COPY;
    return (can_zero_copy || ways[way].out != XFER_ZERO_COPY) &&
           (t->work.in_bytes > 0 || ways[way].in == ways[way].out);
}

/* Makes each way's buffers and warms them up. Returns the rivals that are worth measuring. */
static unsigned prepare(trial *t, bench_result *out)
{
    unsigned rivals = 0;
    double quickest = INFINITY;
    for (size_t way = 0; way < WAY_COUNT && problem_none(); way++) {
        if (!applies(t, way))
            continue;
        xfer_use in_use = {.host = XFER_HOST_WRITES, .device = t->work.input_use};
        xfer_use out_use = {.host = XFER_HOST_READS, .device = XFER_DEVICE_WRITES_ONCE};
        port_create(
            t->session,
            (xfer_buffer_desc){.kind = ways[way].in, .bytes = t->work.in_bytes, .use = in_use},
            &t->in[way]);
        port_create(
            t->session,
            (xfer_buffer_desc){.kind = ways[way].out, .bytes = t->work.out_bytes, .use = out_use},
            &t->out[way]);
        double seconds = INFINITY;
        for (int pass = 0; pass < 2 && problem_none(); pass++)
            seconds = fmin(seconds, run_pass(t, way));
        quickest = fmin(quickest, seconds);
        if (way == 0)
            continue;
        out->rivals[way - 1] = (bench_rival){ways[way].name, seconds};
        if (seconds <= measure_hopeless(quickest))
            rivals |= 1U << (way - 1);
    }
    return rivals;
}

static bool compare(trial *t, unsigned rivals, unsigned rounds, bench_result *out)
{
    measure_plan plan = measure_among_rivals(run_block, t, rivals, REPEATS, rounds);
    measurement found;
    if (!measure(&plan, CASE_SHARE * t->session->options.seconds, &found))
        return false;
    out->seconds.xfer = found.median.xfer;
    out->samples = found.samples;
    out->copied_bytes = t->copied_bytes;
    const bench_rival *best = NULL;
    for (size_t i = 0; i < WAY_COUNT - 1; i++) {
        bench_rival *rival = &out->rivals[i];
        if (found.taken[SIDE_RIVAL + i] > 0)
            rival->seconds = found.medians[SIDE_RIVAL + i];
        if (rival->name && (!best || rival->seconds < best->seconds))
            best = rival;
    }
    if (best)
        result_refer(out, best->name, best->seconds);
    return true;
}

/* The host's memory for each port, which tells the rest. */
static void name_placements(const trial *t, bench_result *out)
{
    xfer_placement in, result;
    if (!succeeded(xfer_buffer_get_placement(t->out[0].buffer, &result)))
        return;
    if (!t->in[0].buffer)
        snprintf(out->route, sizeof out->route, "%s", xfer_kind_name(result.host));
    else if (succeeded(xfer_buffer_get_placement(t->in[0].buffer, &in)))
        snprintf(out->route, sizeof out->route, "%s>%s", xfer_kind_name(in.host),
                 xfer_kind_name(result.host));
}

void run_placement(bench_session *session, const bench_case *which, bench_result *out)
{
    const baseline *driver = session->driver;
    if (!driver->load_workloads)
        problem_set(BENCH_NOT_RUN, "the device runs no kernels");
    if (!driver->load_workloads || !driver->load_workloads())
        return;

    trial t = {.session = session,
               .work = workload_of(which->workload, which->bytes, &session->machine.device)};
    unsigned rivals = prepare(&t, out);
    if (problem_none() && compare(&t, rivals, ROUNDS, out) && !bench_is_near_reference(out))
        compare(&t, rivals, SECOND_ROUNDS, out);
    if (problem_none())
        name_placements(&t, out);
    for (size_t way = 0; way < WAY_COUNT; way++) {
        port_destroy(&t.in[way]);
        port_destroy(&t.out[way]);
    }
}
