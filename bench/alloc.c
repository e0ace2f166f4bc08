/* Allocating and freeing. Each case starts from empty pools. */
#include "families.h"
#include "machine.h"
#include "measure.h"
#include "problem.h"
#include "spin.h"

#include <math.h>

/* One pair is too quick for the clock, and a pool may put its work off: a sample is the mean of
 * many. A sample ends early if they turn out slow. */
enum { PAIRS_PER_CLOCK_READ = 16, PAIRS_PER_SAMPLE = 256 };
#define SAMPLE_SECONDS 0.02

#define REUSE_KERNEL_SECONDS 0.01
#define FREE_KERNEL_SECONDS 0.05

typedef struct {
    bench_session *session;
    const bench_case *which;
    raw_memory kernel_out;
    bench_pair device_bytes; /* The most seen, since a release that lands late subtracts. */
} trial;

static bool empty_pools(bench_session *session)
{
    arena_release_all(session);
    session->driver->wait();
    return succeeded(xfer_trim(session->device)) && problem_none();
}

static bool is_ordered(const bench_case *which)
{
    return which->style == BENCH_ORDERED || which->style == BENCH_ORDERED_BUSY;
}

/* Gives NULL on failure. `native` is set unless the case keeps its buffers private. */
static xfer_buffer *create(const trial *t, raw_memory *native)
{
    const bench_case *which = t->which;
    xfer_buffer_desc desc = {.kind = which->dst,
                             .bytes = which->bytes,
                             .device = t->session->device,
                             .queue = is_ordered(which) ? t->session->queue : NULL};
    xfer_buffer *buffer;
    if (!succeeded(xfer_buffer_create(&desc, &buffer)))
        return NULL;
    if (which->style == BENCH_PRIVATE)
        return buffer;
    if (which->dst == XFER_DEVICE)
        t->session->driver->native(buffer, native);
    else
        *native = (raw_memory){.kind = which->dst, .host = xfer_host_ptr(buffer)};
    return buffer;
}

/* One allocation by either side. */
typedef struct {
    xfer_buffer *buffer; /* NULL for the driver's. */
    raw_memory raw;
} allocation;

static bool allocate(const trial *t, side who, allocation *out)
{
    *out = (allocation){0};
    if (who != SIDE_XFER)
        return t->session->driver->alloc(t->which->dst, t->which->bytes, &out->raw);
    out->buffer = create(t, &out->raw);
    return out->buffer != NULL;
}

static void release(const trial *t, const allocation *memory)
{
    if (!memory->buffer)
        t->session->driver->free(memory->raw);
    else if (!is_ordered(t->which) ||
             !succeeded(xfer_free_async(t->session->queue, memory->buffer)))
        xfer_free(memory->buffer);
}

static void wait_for(const trial *t, side who)
{
    if (who == SIDE_XFER)
        succeeded(xfer_queue_wait(t->session->queue));
    else
        t->session->driver->wait();
}

/* Runs `plan`, whose blocks get a trial, with one repeat a block. */
static bool compare(trial *t, measure_plan plan, bool with_kernel, bench_result *out)
{
    bench_session *session = t->session;
    plan.context = t;
    plan.first = SIDE_XFER;
    plan.last = SIDE_DRIVER;
    plan.repeats = 1;
    if (!empty_pools(session) ||
        (with_kernel && !session->driver->alloc(XFER_DEVICE, sizeof(uint32_t), &t->kernel_out)))
        return false;

    measurement found;
    bool measured = (!with_kernel || spin_prepare(session, t->kernel_out)) &&
                    measure(&plan, session->options.seconds, &found);
    if (with_kernel)
        session->driver->free(t->kernel_out);
    if (!measured)
        return false;
    out->seconds = found.median;
    out->samples = found.samples;
    /* The promise is that no free waits, so there libxfer answers for its worst. */
    if (t->which->family == BENCH_BUSY_FREE)
        out->seconds.xfer = found.xfer_worst;
    return true;
}

static void first_alloc_block(void *context, side who, double *seconds)
{
    trial *t = context;
    allocation memory;
    double used = session_used_bytes(t->session), start = machine_now();
    if (!allocate(t, who, &memory))
        return;
    *seconds = machine_now() - start;
    double *most = who == SIDE_XFER ? &t->device_bytes.xfer : &t->device_bytes.driver;
    *most = fmax(*most, session_used_bytes(t->session) - used);
    release(t, &memory);

    xfer_pool_stats stats;
    if (empty_pools(t->session) &&
        succeeded(xfer_pool_get_stats(t->session->device, t->which->dst, &stats)) &&
        stats.reserved_bytes >= t->which->bytes)
        problem_set(BENCH_FAILED, "the pool kept %zu bytes through a trim", stats.reserved_bytes);
}

void run_first_alloc(bench_session *session, const bench_case *which, bench_result *out)
{
    trial t = {.session = session, .which = which, .device_bytes = {NAN, NAN}};
    /* Pinning gigabytes takes the driver seconds, and varies little. */
    measure_plan plan = {.block = first_alloc_block,
                         .min_rounds = which->bytes >= GIB         ? 1
                                       : which->bytes >= 256 * MIB ? 3
                                                                   : 7,
                         .skip_warm_up = which->bytes >= 256 * MIB};
    if (!compare(&t, plan, false, out))
        return;
    out->device_bytes = t.device_bytes;
    out->rate = (bench_pair){(double)which->bytes / out->seconds.xfer,
                             (double)which->bytes / out->seconds.driver};
}

static void allocate_and_free(const trial *t, side who)
{
    const baseline *driver = t->session->driver;
    if (who != SIDE_XFER && is_ordered(t->which) && t->which->dst == XFER_DEVICE &&
        driver->alloc_free_async && driver->alloc_free_async(t->which->bytes))
        return;
    allocation memory;
    if (allocate(t, who, &memory))
        release(t, &memory);
}

void alloc_and_free_once(bench_session *session, const bench_case *which, bool with_xfer)
{
    allocate_and_free(&(trial){.session = session, .which = which},
                      with_xfer ? SIDE_XFER : SIDE_DRIVER);
}

/* Only libxfer's side is given the busy device, which is to the driver's advantage. */
static void reuse_block(void *context, side who, double *seconds)
{
    const trial *t = context;
    if (who == SIDE_XFER && t->which->style == BENCH_ORDERED_BUSY)
        spin_start(t->session, true, t->kernel_out, REUSE_KERNEL_SECONDS);

    /* The driver's pinned allocations take milliseconds each. */
    unsigned between_reads =
        who != SIDE_XFER && t->which->dst != XFER_DEVICE ? 1 : PAIRS_PER_CLOCK_READ;
    unsigned pairs = 0;
    double start = machine_now(), elapsed;
    do {
        for (unsigned i = 0; i < between_reads; i++)
            allocate_and_free(t, who);
        pairs += between_reads;
        elapsed = machine_now() - start;
    } while (pairs < PAIRS_PER_SAMPLE && elapsed < SAMPLE_SECONDS && problem_none());
    *seconds = elapsed / pairs;
    wait_for(t, who);
}

void run_reuse(bench_session *session, const bench_case *which, bench_result *out)
{
    trial t = {.session = session, .which = which};
    compare(&t, (measure_plan){.block = reuse_block, .min_rounds = 3},
            which->style == BENCH_ORDERED_BUSY, out);
}

static void busy_free_block(void *context, side who, double *seconds)
{
    const trial *t = context;
    allocation memory;
    if (!allocate(t, who, &memory))
        return;
    /* The kernel writes to the very memory that is freed, where kernels can address it. */
    if (problem_none())
        spin_start(t->session, who == SIDE_XFER,
                   t->which->dst == XFER_DEVICE ? memory.raw : t->kernel_out, FREE_KERNEL_SECONDS);
    double start = machine_now();
    release(t, &memory);
    *seconds = machine_now() - start;
    wait_for(t, who);
    if (machine_now() - start < FREE_KERNEL_SECONDS / 5)
        problem_set(BENCH_NOT_RUN, "the kernel ended too soon to show whether a free waits");
}

void run_busy_free(bench_session *session, const bench_case *which, bench_result *out)
{
    trial t = {.session = session, .which = which};
    compare(&t, (measure_plan){.block = busy_free_block, .min_rounds = 3, .skip_warm_up = true},
            true, out);
}

void run_excess(bench_session *session, const bench_case *which, bench_result *out)
{
    const trial t = {.session = session, .which = which};
    if (!empty_pools(session))
        return;
    double used = session_used_bytes(session);
    allocation memory;
    if (!allocate(&t, SIDE_XFER, &memory))
        return;
    out->device_bytes.xfer = session_used_bytes(session) - used;
    xfer_pool_stats stats;
    if (succeeded(xfer_pool_get_stats(session->device, which->dst, &stats)))
        out->held_bytes = (double)stats.reserved_bytes - (double)which->bytes;
    out->samples = 1;
    release(&t, &memory);
    empty_pools(session);
}
