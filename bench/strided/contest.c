#include "strided/contest.h"

#include "machine.h"
#include "problem.h"
#include "transfer.h"

#include <math.h>

#define SLOT_BYTES (32 * MIB)
#define BLOCK_SECONDS 6e-3

contest contest_of(bench_session *session, const bench_case *which)
{
    return (contest){.session = session,
                     .which = which,
                     .slot_bytes = SLOT_BYTES,
                     .block_seconds = BLOCK_SECONDS,
                     .link_rate = NAN};
}

void contest_enter(contest *c, side who, mover *move, region dst, region src)
{
    c->lanes[who] = (lane){.move = move,
                           .owner = who == SIDE_XFER ? OWNER_XFER : OWNER_DRIVER,
                           .dst = {.where = dst},
                           .src = {.where = src}};
}

xfer_view site_view(region_site site)
{
    size_t first = site.where->first.offset;
    return arena_view(site.memory, site.offset + first, site.where->bytes - first);
}

raw_memory site_raw(region_site site)
{
    return raw_at(site.memory->raw, site.offset + site.where->first.offset);
}

void contest_copy(const contest *c, xfer_view dst, xfer_view src)
{
    xfer_queue *queue = c->session->queue;
    if (c->which->style == BENCH_BLOCKING)
        succeeded(xfer_copy(dst, src));
    else if (succeeded(xfer_copy_async(queue, dst, src)))
        succeeded(xfer_queue_wait(queue));
}

static void move_plain_with_xfer(const contest *c, const repeat *r)
{
    contest_copy(c, arena_view(r->dst.memory, r->dst.offset, c->which->bytes),
                 arena_view(r->src.memory, r->src.offset, c->which->bytes));
}

void move_plain_with_driver(const contest *c, const repeat *r)
{
    const baseline *driver = c->session->driver;
    if (c->which->style == BENCH_BLOCKING) {
        driver->copy(site_raw(r->dst), site_raw(r->src), c->which->bytes);
    } else {
        driver->copy_async(site_raw(r->dst), site_raw(r->src), c->which->bytes);
        driver->wait();
    }
}

void contest_enter_reference(contest *c, arena_owner owner)
{
    region plain = region_plain(0, c->which->bytes);
    contest_enter(c, SIDE_REFERENCE,
                  owner == OWNER_XFER ? move_plain_with_xfer : move_plain_with_driver, plain,
                  plain);
    c->lanes[SIDE_REFERENCE].owner = owner;
}

region_site operand_slot(const operand *end, size_t slot)
{
    return (region_site){end->memory, end->base + slot * end->where.bytes, &end->where};
}

static size_t count_slots(const contest *c)
{
    const lane *own = &c->lanes[SIDE_XFER];
    size_t allowed = smaller(c->slot_bytes, c->session->options.max_bytes);
    size_t fitting = allowed / larger(own->dst.where.bytes, own->src.where.bytes);
    return own->dst.memory || fitting == 0 ? 1 : smaller(fitting, CONTEST_REPEATS);
}

static void place(const contest *c, arena_owner owner, xfer_kind kind, bool second, size_t base,
                  operand *end)
{
    if (end->memory || end->where.bytes == 0 || !problem_none())
        return;
    end->base = base;
    size_t bytes = arena_roomy_size(c->session, base + c->slots * end->where.bytes);
    end->memory = arena_get(c->session, owner, kind, second, bytes);
}

bool contest_prepare(contest *c)
{
    const bench_case *which = c->which;
    c->slots = count_slots(c);
    c->guards = pattern_fresh();

    /* Lanes share arenas, and the reference would overwrite the others' padding, so they lie behind
     * it. They are placed first, so that an arena grows only once. */
    size_t reference_bytes = c->slots * c->lanes[SIDE_REFERENCE].dst.where.bytes;
    for (int who = SIDE_DRIVER; who >= SIDE_REFERENCE; who--) {
        lane *l = &c->lanes[who];
        size_t base = who == SIDE_REFERENCE ? 0 : reference_bytes;
        place(c, l->owner, which->src, false, base, &l->src);
        place(c, l->owner, which->dst, which->dst == which->src, base, &l->dst);
    }
    for (const lane *l = c->lanes; l <= &c->lanes[SIDE_DRIVER]; l++)
        for (size_t slot = 0; l->move && slot < c->slots && problem_none(); slot++)
            region_write(c->session, operand_slot(&l->dst, slot), NULL, c->guards);
    return problem_none();
}

/* The source's padding gets fresh data too, so that a copy of it shows. */
static void refresh(const contest *c, repeat *r)
{
    if (!r->src.memory) {
        r->data = pattern_fresh_fill(c->which->pattern_bytes);
        return;
    }
    r->data = pattern_fresh();
    region_write(c->session, r->src, &r->data, r->data);
}

size_t contest_run_block(contest *c, side who, size_t most, double *seconds)
{
    const lane *l = &c->lanes[who];
    bool device_source = l->src.memory && !l->src.memory->raw.host;
    size_t slots = smaller(c->slots, most);
    repeat repeats[CONTEST_REPEATS] = {0};
    for (size_t slot = 0; slot < slots; slot++) {
        repeats[slot] =
            (repeat){.dst = operand_slot(&l->dst, slot), .src = operand_slot(&l->src, slot)};
        if (device_source)
            refresh(c, &repeats[slot]);
    }

    xfer_stats before, after;
    if (!succeeded(xfer_get_stats(c->session->device, &before)))
        return 0;
    size_t done = 0;
    double end = machine_now() + c->block_seconds;
    for (size_t slot = 0; done < most && problem_none() && (done == 0 || machine_now() < end);
         done++, slot = slot + 1 < slots ? slot + 1 : 0) {
        if (!device_source)
            refresh(c, &repeats[slot]);
        double start = machine_now();
        l->move(c, &repeats[slot]);
        seconds[done] = machine_now() - start;
    }
    if (who == SIDE_XFER && succeeded(xfer_get_stats(c->session->device, &after)))
        c->routes |= transfer_routes(&before, &after);

    for (size_t slot = 0; slot < smaller(slots, done) && problem_none(); slot++)
        region_check(c->session, repeats[slot].dst, repeats[slot].data, c->guards,
                     who == SIDE_XFER ? OWNER_XFER : l->owner);
    return done;
}

static void run_block(void *context, side who, double *seconds)
{
    contest_run_block(context, who, CONTEST_REPEATS, seconds);
}

bool contest_run_once(contest *c, bench_result *out)
{
    double seconds;
    contest_run_block(c, SIDE_XFER, 1, &seconds);
    out->samples = 1;
    transfer_name_route(c->routes, out->route);
    return problem_none();
}

bool contest_measure(contest *c, unsigned min_rounds, double budget, bench_result *out)
{
    const lane *reference = &c->lanes[SIDE_REFERENCE];
    measure_plan plan = {.block = run_block,
                         .context = c,
                         .first = reference->move ? SIDE_REFERENCE : SIDE_XFER,
                         .last = c->lanes[SIDE_DRIVER].move ? SIDE_DRIVER : SIDE_XFER,
                         .repeats = CONTEST_REPEATS,
                         .min_rounds = min_rounds,
                         .skip_warm_up = out->samples > 0};
    measurement found;
    if (!measure(&plan, budget, &found))
        return false;
    transfer_record(c->which, &found, c->link_rate, out);
    transfer_name_route(c->routes, out->route);
    if (reference->move)
        out->reference = reference->owner == OWNER_XFER ? "libxfer linear" : "driver linear";
    return true;
}

void contest_run(contest *c, bench_result *out)
{
    c->link_rate = transfer_link_rate(c->session, c->which);
    if (contest_prepare(c))
        contest_measure(c, CONTEST_ROUNDS, c->session->options.seconds, out);
}
