/* The memory that one strided copy takes for itself, starting from none. */
#include "families.h"
#include "problem.h"
#include "strided/box.h"

static bool device_pool(const bench_session *session, xfer_pool_stats *out)
{
    return succeeded(xfer_pool_get_stats(session->device, XFER_DEVICE, out));
}

/* A peak cannot be reset, so the pool is filled up to its earlier peaks: any more then shows. */
static bool fill_to_peak(const bench_session *session, xfer_buffer **ballast)
{
    xfer_pool_stats pool;
    if (!device_pool(session, &pool))
        return false;
    xfer_buffer_desc desc = {.kind = XFER_DEVICE, .device = session->device};
    desc.bytes = larger(pool.peak_requested_bytes - pool.requested_bytes,
                        pool.peak_reserved_bytes - pool.reserved_bytes);
    if (desc.bytes > session->machine.device.max_buffer_bytes) {
        problem_set(BENCH_NOT_RUN, "earlier cases hide the pool's peak; run this one alone");
        return false;
    }
    return succeeded(xfer_buffer_create(&desc, ballast));
}

/* The context is the result. It looks straight after the copy, before idle rings are given back. */
static void move_and_look(const contest *c, const repeat *r)
{
    bench_session *session = c->session;
    bench_result *out = c->context;
    xfer_pool_stats before, after;
    xfer_stats copies;
    double used = session_used_bytes(session);
    if (!device_pool(session, &before))
        return;
    move_box_with_xfer(c, r);
    if (!succeeded(xfer_get_stats(session->device, &copies)) || !device_pool(session, &after))
        return;
    out->held_bytes = (double)copies.ring_bytes;
    out->scratch_bytes = (double)larger(after.peak_requested_bytes - before.peak_requested_bytes,
                                        after.peak_reserved_bytes - before.peak_reserved_bytes);
    out->device_bytes.xfer = session_used_bytes(session) - used;
}

void run_scratch(bench_session *session, const bench_case *which, bench_result *out)
{
    const bench_box *box = &which->box;
    contest c = contest_of(session, which);
    c.context = out;
    contest_enter(&c, SIDE_XFER, move_and_look, region_of_box(box, box->dst),
                  region_of_box(box, box->src));
    xfer_buffer *ballast = NULL;
    if (contest_prepare(&c) && succeeded(xfer_trim(session->device)) &&
        fill_to_peak(session, &ballast))
        contest_run_once(&c, out);
    xfer_free(ballast);
    succeeded(xfer_trim(session->device));
}
