/* What staging costs the process: pinned rings while it works, and CPU time when it does not. */
#include "families.h"
#include "machine.h"
#include "problem.h"

#include <math.h>

enum { STAGING_QUEUES = 16 };
#define SETTLE_SECONDS 0.02 /* Workers may spin briefly after a copy. */
#define IDLE_SECONDS 0.2

/* Sends `bytes` of pageable memory up and back on each queue, all at once. Returns the most ring
 * memory that it saw. */
static double round_trip(bench_session *session, xfer_queue *const *queues, size_t count,
                         size_t bytes)
{
    size_t total = count * bytes;
    const arena *from = arena_get(session, OWNER_XFER, XFER_PAGEABLE, false, total);
    const arena *device = arena_get(session, OWNER_XFER, XFER_DEVICE, false, total);
    const arena *to = arena_get(session, OWNER_XFER, XFER_PAGEABLE, true, total);
    if (!from || !device || !to)
        return NAN;
    pattern data = pattern_fresh();
    arena_write(session, from, 0, total, data);

    double most = 0;
    for (size_t i = 0; i < count; i++) {
        xfer_view there = arena_view(device, i * bytes, bytes);
        xfer_stats stats;
        if (succeeded(xfer_copy_async(queues[i], there, arena_view(from, i * bytes, bytes))) &&
            succeeded(xfer_copy_async(queues[i], arena_view(to, i * bytes, bytes), there)) &&
            succeeded(xfer_get_stats(session->device, &stats)))
            most = fmax(most, (double)stats.ring_bytes);
    }
    for (size_t i = 0; i < count; i++)
        succeeded(xfer_queue_wait(queues[i]));
    arena_check(session, to, 0, total, data, OWNER_XFER);
    return most;
}

void run_staging(bench_session *session, const bench_case *which, bench_result *out)
{
    xfer_queue *queues[STAGING_QUEUES] = {NULL};
    for (size_t i = 0; i < STAGING_QUEUES && problem_none(); i++)
        succeeded(xfer_queue_create(session->device, &queues[i]));
    if (problem_none())
        out->held_bytes =
            round_trip(session, queues, STAGING_QUEUES, which->bytes / STAGING_QUEUES);
    out->samples = 1;
    for (size_t i = 0; i < STAGING_QUEUES; i++)
        xfer_queue_destroy(queues[i]);
}

/* The whole process counts, the driver's threads included. */
void run_idle(bench_session *session, const bench_case *which, bench_result *out)
{
    round_trip(session, &session->queue, 1, which->bytes);
    machine_sleep(SETTLE_SECONDS);
    double start = machine_cpu_time();
    machine_sleep(IDLE_SECONDS);
    out->seconds.xfer = machine_cpu_time() - start;
    out->samples = 1;
}
