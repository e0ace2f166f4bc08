/* Copies on the application's stream or command queue, which the baseline's own stands for, and
 * behind the application's kernel. */
#include "families.h"
#include "machine.h"
#include "problem.h"
#include "spin.h"
#include "strided/contest.h"

#define KERNEL_SECONDS 0.1

static void move_on_wrapped(const contest *c, const repeat *r)
{
    xfer_queue *queue = c->context;
    size_t bytes = c->which->bytes;
    if (succeeded(xfer_copy_async(queue, arena_view(r->dst.memory, r->dst.offset, bytes),
                                  arena_view(r->src.memory, r->src.offset, bytes))))
        succeeded(xfer_queue_wait(queue));
}

void run_wrapped(bench_session *session, const bench_case *which, bench_result *out)
{
    xfer_queue *queue;
    if (!session->driver->wrap_queue) {
        problem_set(BENCH_NOT_RUN, "the device has no queues to wrap");
        return;
    }
    if (!session->driver->wrap_queue(&queue))
        return;
    region plain = region_plain(0, which->bytes);
    contest c = contest_of(session, which);
    c.context = queue;
    contest_enter(&c, SIDE_XFER, move_on_wrapped, plain, plain);
    contest_enter_reference(&c, OWNER_XFER);
    contest_run(&c, out);
    xfer_queue_destroy(queue);
}

static void move_with_drop_in(const contest *c, const repeat *r)
{
    c->session->driver->drop_in_copy_async(site_raw(r->dst), site_raw(r->src), c->which->bytes);
    c->session->driver->wait();
}

/* Both sides work on the driver's memory, as in a program that changes one line. */
void run_drop_in(bench_session *session, const bench_case *which, bench_result *out)
{
    if (!session->driver->drop_in_copy_async) {
        problem_set(BENCH_NOT_RUN, "the call is for CUDA");
        return;
    }
    region plain = region_plain(0, which->bytes);
    contest c = contest_of(session, which);
    contest_enter(&c, SIDE_XFER, move_with_drop_in, plain, plain);
    contest_enter(&c, SIDE_DRIVER, move_plain_with_driver, plain, plain);
    c.lanes[SIDE_XFER].owner = OWNER_DRIVER;
    contest_run(&c, out);
}

typedef struct {
    bench_session *session;
    const bench_case *which;
    const arena *scribble; /* For the kernel to write to. */
} held_up;

/* Only the call that queues the copy is timed. */
static void copy_behind_kernel(void *context, side who, double *seconds)
{
    const held_up *h = context;
    bench_session *session = h->session;
    size_t bytes = h->which->bytes;
    arena_owner owner = who == SIDE_XFER ? OWNER_XFER : OWNER_DRIVER;
    const arena *dst = arena_get(session, owner, h->which->dst, false, bytes);
    const arena *src = arena_get(session, owner, h->which->src, false, bytes);
    if (!dst || !src)
        return;
    pattern data = pattern_fresh();
    arena_write(session, src, 0, bytes, data);

    spin_start(session, who == SIDE_XFER, h->scribble->raw, KERNEL_SECONDS);
    double start = machine_now();
    if (who == SIDE_XFER)
        succeeded(
            xfer_copy_async(session->queue, arena_view(dst, 0, bytes), arena_view(src, 0, bytes)));
    else
        session->driver->copy_async(dst->raw, src->raw, bytes);
    *seconds = machine_now() - start;

    succeeded(xfer_queue_wait(session->queue));
    session->driver->wait();
    arena_check(session, dst, 0, bytes, data, owner);
}

void run_behind_kernel(bench_session *session, const bench_case *which, bench_result *out)
{
    held_up h = {session, which, arena_get(session, OWNER_DRIVER, XFER_DEVICE, true, KIB)};
    measure_plan plan = {.block = copy_behind_kernel,
                         .context = &h,
                         .first = SIDE_XFER,
                         .last = SIDE_DRIVER,
                         .repeats = 1,
                         .min_rounds = CONTEST_ROUNDS,
                         .skip_warm_up = true};
    measurement found;
    if (h.scribble && spin_prepare(session, h.scribble->raw) && measure(&plan, 0, &found)) {
        out->seconds = found.median;
        out->samples = found.samples;
    }
}
