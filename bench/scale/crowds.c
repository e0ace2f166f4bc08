/* Allocating and freeing among many live buffers, and on many threads. The reference is the same
 * work with few buffers, or on one thread. */
#include "families.h"
#include "machine.h"
#include "measure.h"
#include "problem.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { FEW_BUFFERS = 1000, MANY_BUFFERS = 100000, THREADS = 8 };
enum { SIZE_STEPS = 4, BURST = 16 };
#define SAMPLE_SECONDS 0.02
enum { STEADY_SAMPLES = 3 };
#define SETTLING_SECONDS 3.0

typedef struct {
    xfer_device *device;
    const bench_case *which;
    void **live; /* Room for twice MANY_BUFFERS. */
} crowd;

/* *out is a buffer, or a pointer where the case hands its memory out. */
static xfer_status take(const crowd *c, size_t number, void **out)
{
    size_t bytes = c->which->bytes / SIZE_STEPS * (1 + number % SIZE_STEPS);
    if (c->which->style == BENCH_HANDED_OUT)
        return xfer_malloc_on(c->device, c->which->dst, bytes, out);
    xfer_buffer_desc desc = {.kind = c->which->dst, .bytes = bytes, .device = c->device};
    xfer_buffer *buffer;
    xfer_status status = xfer_buffer_create(&desc, &buffer);
    *out = buffer;
    return status;
}

static void give_back(const crowd *c, void *memory)
{
    if (c->which->style == BENCH_HANDED_OUT)
        (void)xfer_free_ptr(memory);
    else
        xfer_free(memory);
}

/* A thread's share of a sample. It stays clear of problem.h, which is for one thread. */
typedef struct {
    const crowd *crowd;
    const _Atomic double *end; /* 0 until the sample starts. */
    size_t pairs;
    double finished;
    char failure[256];
} churner;

static void *churn(void *context)
{
    churner *own = context;
    double end, now;
    while ((end = atomic_load(own->end)) == 0)
        sched_yield();
    size_t pairs = 0, held;
    do {
        void *burst[BURST];
        for (held = 0; held < BURST && take(own->crowd, held, &burst[held]) == XFER_OK;)
            held++;
        if (held < BURST)
            snprintf(own->failure, sizeof own->failure, "%s", xfer_last_error());
        for (size_t i = 0; i < held; i++)
            give_back(own->crowd, burst[i]);
        pairs += held;
    } while ((now = machine_now()) < end && held == BURST);
    own->pairs = pairs;
    own->finished = now;
    return NULL;
}

/* The time that passes for each allocation and free, whichever thread makes it. */
static double seconds_a_pair(const crowd *c, size_t threads)
{
    _Atomic double end = 0;
    churner churners[THREADS];
    pthread_t ids[THREADS];
    size_t started = 0;
    for (; started < threads; started++) {
        churners[started] = (churner){.crowd = c, .end = &end};
        if (pthread_create(&ids[started], NULL, churn, &churners[started]) != 0) {
            problem_set(BENCH_NOT_RUN, "cannot start %zu threads", threads);
            break;
        }
    }
    double start = machine_now(), finished = start, pairs = 0;
    atomic_store(&end, start + SAMPLE_SECONDS);
    for (size_t i = 0; i < started; i++) {
        pthread_join(ids[i], NULL);
        if (churners[i].failure[0])
            problem_set(BENCH_FAILED, "%s", churners[i].failure);
        pairs += (double)churners[i].pairs;
        if (churners[i].finished > finished)
            finished = churners[i].finished;
    }
    return (finished - start) / pairs;
}

/* A sample is shorter than the first growth of a pool. One that never stops growing is timed as it
 * is. */
static bool let_pool_settle(const crowd *c)
{
    xfer_pool_stats stats = {0};
    double give_up = machine_now() + SETTLING_SECONDS;
    for (int steady = 0; steady < STEADY_SAMPLES && machine_now() < give_up && problem_none();) {
        size_t before = stats.reserved_bytes;
        (void)seconds_a_pair(c, THREADS);
        succeeded(xfer_pool_get_stats(c->device, c->which->dst, &stats));
        steady = stats.reserved_bytes == before ? steady + 1 : 0;
    }
    return problem_none();
}

static void among_threads(void *context, side who, double *seconds)
{
    *seconds = seconds_a_pair(context, who == SIDE_XFER ? THREADS : 1);
}

/* Every other buffer is freed, so that the pool has as many holes as buffers to look
 * through, and the timed allocations land between live ones. */
static void among_buffers(void *context, side who, double *seconds)
{
    const crowd *c = context;
    size_t wanted = (size_t)2 * (who == SIDE_XFER ? MANY_BUFFERS : FEW_BUFFERS), made = 0;
    while (made < wanted && succeeded(take(c, made / 2, &c->live[made])))
        made++;
    for (size_t i = 1; i < made; i += 2)
        give_back(c, c->live[i]);
    if (problem_none()) {
        (void)seconds_a_pair(c, 1); /* The pool catches up with those frees. */
        *seconds = seconds_a_pair(c, 1);
    }
    for (size_t i = 0; i < made; i += 2)
        give_back(c, c->live[i]);
    succeeded(xfer_trim(c->device));
}

static void compare(bench_session *session, crowd *c, measure_block *block, const char *reference,
                    bench_result *out)
{
    measure_plan plan = {.block = block,
                         .context = c,
                         .first = SIDE_REFERENCE,
                         .last = SIDE_XFER,
                         .repeats = 1,
                         .min_rounds = c->live ? 3 : 7,
                         .skip_warm_up = c->live != NULL};
    measurement found;
    arena_release_all(session);
    if (!succeeded(xfer_trim(c->device)) || (!c->live && !let_pool_settle(c)) ||
        !measure(&plan, session->options.seconds, &found))
        return;
    out->seconds.xfer = found.median.xfer;
    out->samples = found.samples;
    result_refer(out, reference, found.reference_median);
}

void run_many_buffers(bench_session *session, const bench_case *which, bench_result *out)
{
    crowd c = {session->device, which, checked_calloc((size_t)2 * MANY_BUFFERS, sizeof(void *))};
    if (c.live)
        compare(session, &c, among_buffers, "1000 live buffers", out);
    free(c.live);
}

void run_many_threads(bench_session *session, const bench_case *which, bench_result *out)
{
    compare(session, &(crowd){session->device, which, NULL}, among_threads, "one thread", out);
}
