/* Copies and fills. Every repeat has a slot of its own and data that no other repeat has, and
 * every byte is checked. Checks come at the end of a block, so that repeats follow each other as
 * closely as in a program that streams. */
#include "families.h"
#include "machine.h"
#include "measure.h"
#include "problem.h"
#include "transfer.h"

#define PAUSE_SECONDS 0.02
enum { MAX_REPEATS = 32, MAX_SLOTS = 64, BURST_COPIES = 64 };

typedef struct {
    const arena *dst, *src;
} arena_pair;

typedef struct {
    bench_session *session;
    const bench_case *which;
    const baseline *driver;
    arena_pair arenas[OWNER_COUNT];
    size_t copies;             /* In one repeat. */
    size_t span;               /* The bytes of one repeat. */
    size_t dst_skew, src_skew; /* From the start of a slot. */
    size_t stride, slots, next_slot;
    unsigned repeats;
} trial;

typedef struct {
    arena_pair in;
    size_t dst_at, src_at;
    pattern data;
} repeat;

static bool is_burst(const bench_case *which)
{
    return which->style == BENCH_BURST || which->style == BENCH_BURST_PRIVATE;
}

static bool is_queued(const bench_case *which)
{
    return which->style == BENCH_QUEUED || is_burst(which);
}

/* Making the views is part of what a copy costs. */
static void move_with_xfer(const trial *t, const repeat *r)
{
    const bench_case *which = t->which;
    xfer_queue *queue = is_queued(which) ? t->session->queue : NULL;
    if (which->style == BENCH_BURST_PRIVATE)
        queue = t->session->private_queue;
    size_t bytes = which->bytes;
    if (which->style == BENCH_MEMCPY) {
        succeeded(
            xfer_memcpy(r->in.dst->pointer + r->dst_at, r->in.src->pointer + r->src_at, bytes));
        return;
    }
    for (size_t at = 0; at < t->span; at += bytes) {
        xfer_view dst = arena_view(r->in.dst, r->dst_at + at, bytes);
        if (which->family == BENCH_FILL) {
            succeeded(queue ? xfer_fill_async(queue, dst, &r->data.first, which->pattern_bytes)
                            : xfer_fill(dst, &r->data.first, which->pattern_bytes));
        } else {
            xfer_view src = arena_view(r->in.src, r->src_at + at, bytes);
            succeeded(queue ? xfer_copy_async(queue, dst, src) : xfer_copy(dst, src));
        }
    }
    if (queue)
        succeeded(xfer_queue_wait(queue));
}

static void move_with_driver(const trial *t, const repeat *r, bool blocking)
{
    const bench_case *which = t->which;
    for (size_t at = 0; at < t->span; at += which->bytes) {
        raw_memory dst = raw_at(r->in.dst->raw, r->dst_at + at);
        if (which->family == BENCH_FILL)
            t->driver->fill_async(dst, &r->data.first, which->pattern_bytes, which->bytes);
        else if (blocking)
            t->driver->copy(dst, raw_at(r->in.src->raw, r->src_at + at), which->bytes);
        else
            t->driver->copy_async(dst, raw_at(r->in.src->raw, r->src_at + at), which->bytes);
    }
    if (!blocking)
        t->driver->wait();
}

static repeat next_repeat(trial *t, arena_pair in)
{
    size_t slot = t->next_slot++ % t->slots * t->stride;
    return (repeat){
        .in = in,
        .dst_at = t->which->style == BENCH_UNTOUCHED ? 0 : slot + t->dst_skew,
        .src_at = slot + t->src_skew,
        .data = in.src ? pattern_fresh() : pattern_fresh_fill(t->which->pattern_bytes),
    };
}

static void run_block(void *context, side who, double *seconds)
{
    trial *t = context;
    const unsigned count = t->repeats;
    arena_owner owner = who == SIDE_XFER ? OWNER_XFER : OWNER_DRIVER;
    arena_pair in = t->arenas[owner];
    arena untouched = {0};
    if (t->which->style == BENCH_UNTOUCHED) {
        if (!arena_create_untouched(t->span, &untouched))
            return;
        in.dst = &untouched;
    }

    /* A host source is written just before its copy, as by a producer. A device source takes
     * copies to write, which are kept out of the timed stretch. */
    repeat repeats[MAX_REPEATS];
    for (unsigned i = 0; i < count; i++) {
        repeats[i] = next_repeat(t, in);
        if (in.src && !in.src->raw.host)
            arena_write(t->session, in.src, repeats[i].src_at, t->span, repeats[i].data);
    }

    for (unsigned i = 0; i < count && problem_none(); i++) {
        if (t->which->style == BENCH_PAUSED)
            machine_sleep(PAUSE_SECONDS);
        if (in.src && in.src->raw.host)
            arena_write(t->session, in.src, repeats[i].src_at, t->span, repeats[i].data);
        double start = machine_now();
        if (who == SIDE_XFER)
            move_with_xfer(t, &repeats[i]);
        else
            move_with_driver(t, &repeats[i], who == SIDE_DRIVER_ALT);
        seconds[i] = (machine_now() - start) / (double)t->copies;
    }

    for (unsigned i = 0; i < count && problem_none(); i++)
        arena_check(t->session, in.dst, repeats[i].dst_at, t->span, repeats[i].data, owner);
    arena_release(&untouched);
}

static void lay_out(trial *t)
{
    const bench_case *which = t->which;
    t->copies = is_burst(which) ? BURST_COPIES : 1;
    t->span = t->copies * which->bytes;
    if (which->bytes > 1 && which->bytes % 2 == 1) { /* Odd sizes go to odd addresses. */
        t->src_skew = 1;
        t->dst_skew = 3;
    }
    t->stride = round_up(t->dst_skew + t->span, PAGE);
    t->slots = smaller(MAX_SLOTS, transfer_working_set(t->session) / t->stride);
    if (t->slots == 0)
        t->slots = 1;

    bool streams = t->span <= 4 * MIB && which->style != BENCH_PAUSED;
    size_t repeats = !streams ? 1 : t->span >= MIB || t->copies > 1 ? 8 : MAX_REPEATS;
    t->repeats = (unsigned)smaller(repeats, t->slots);
}

static bool get_arenas(trial *t)
{
    const bench_case *which = t->which;
    size_t bytes = t->slots * t->stride;
    for (arena_owner owner = 0; owner < OWNER_COUNT && problem_none(); owner++) {
        arena_pair *pair = &t->arenas[owner];
        if (which->family == BENCH_COPY)
            pair->src = arena_get(t->session, owner, which->src, false, bytes);
        if (which->style != BENCH_UNTOUCHED)
            pair->dst = arena_get(t->session, owner, which->dst, which->dst == which->src, bytes);
    }
    return problem_none();
}

void run_transfer(bench_session *session, const bench_case *which, bench_result *out)
{
    bool copy = which->family == BENCH_COPY;
    bool up = which->dst == XFER_DEVICE, down = which->src == XFER_DEVICE;
    trial t = {.session = session,
               .which = which,
               .driver = up || down ? session->driver : &baseline_host};
    lay_out(&t);
    double link = transfer_link_rate(session, which);

    bool two_ways = copy && !is_queued(which) && t.driver != &baseline_host;
    bool large = which->bytes > 64 * MIB;
    measure_plan plan = {.block = run_block,
                         .context = &t,
                         .first = SIDE_XFER,
                         .last = two_ways ? SIDE_DRIVER_ALT : SIDE_DRIVER,
                         .repeats = t.repeats,
                         .min_rounds = large || t.repeats > 1 ? 3 : 7,
                         .one_driver_way = large};
    measurement found;
    xfer_stats before, after;
    if (!get_arenas(&t) || !succeeded(xfer_get_stats(session->device, &before)) ||
        !measure(&plan, session->options.seconds, &found) ||
        !succeeded(xfer_get_stats(session->device, &after)))
        return;

    transfer_record(which, &found, link, out);
    if (two_ways)
        out->driver_way = found.driver_side == SIDE_DRIVER_ALT ? "blocking" : "async";
    transfer_name_route(transfer_routes(&before, &after), out->route);
}
