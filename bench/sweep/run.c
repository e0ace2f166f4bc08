/* Times the contenders of one case in alternating blocks.
 *
 * Before each repeat a host source gets fresh data, and after it a host destination is checked.
 * Device memory is written before a block and checked after it. */
#include "machine.h"
#include "problem.h"
#include "sweep/contenders.h"
#include "sweep/crew.h"
#include "transfer.h"

#include <math.h>
#include <stdio.h>

_Static_assert((int)SWEEP_PINNED == SIDE_REFERENCE && (int)SWEEP_XFER == SIDE_XFER &&
                   (int)SWEEP_REGISTER == SIDE_RIVAL && (int)SWEEP_CONTENDERS <= SIDE_COUNT,
               "a contender's number is its side");

enum { MOST_REPEATS = 16, ROUNDS = 3, SECOND_ROUNDS = 7, QUICK_ALLOCATIONS = 64 };
#define BLOCK_SECONDS 3e-3
#define LINGER_SECONDS 1.5e-3 /* Longer than libxfer's workers spin. */
#define SLOW_SECONDS 15e-3    /* A repeat this long needs no warm-up, and varies little. */
#define DEAR_SECONDS 2.5e-3   /* For a repeat with its writing. */
#define QUICK_SECONDS 10e-6
#define FAR_BEHIND 1.5

typedef struct {
    bool running, settled;
    double repeat_seconds; /* With its writing and checking. */
    double cpu_seconds, cpu_repeats;
} runner;

/* What one thread saw of a block. Each is alone in its cache lines. */
typedef struct {
    _Alignas(128) double start[MOST_REPEATS];
    double end[MOST_REPEATS];
    double untimed_cpu;
} log_book;

typedef struct {
    stage stage;
    crew team;
    sweep_result *out;
    runner runners[SWEEP_CONTENDERS];
    unsigned routes;

    const contender *now;
    size_t repeats;
    size_t calls; /* In a repeat. One allocation is too quick for the clock. */
    log_book logs[SWEEP_MAX_THREADS];
} race;

#define FOR_OWN_FLOWS(f, r, member)                                                                \
    for (flow *f = (r)->stage.flows + (member); (f) < (r)->stage.flows + (r)->stage.flow_count;    \
         (f) += (r)->team.size)

static bool has_data(const race *r)
{
    return r->stage.which->direction != SWEEP_ALLOC;
}

static void open_streams(void *context, unsigned member)
{
    race *r = context;
    FOR_OWN_FLOWS(f, r, member)
    {
        flow_use_stream(&r->stage, f, 1);
        flow_use_stream(&r->stage, f, 0);
    }
}

static void write_sources(void *context, unsigned member)
{
    race *r = context;
    stage_home home = r->now->home;
    FOR_OWN_FLOWS(f, r, member)
    {
        if (f->sites[home][f->src].memory->raw.host)
            f->data = pattern_after(f->data, sizeof f->data.first);
        stage_write(&r->stage, f, home, true);
        if (r->stage.which->cold)
            stage_evict(&r->stage, f, home);
    }
}

static void check_destinations(void *context, unsigned member)
{
    race *r = context;
    FOR_OWN_FLOWS(f, r, member)
    {
        stage_check(&r->stage, f, r->now->home, true);
    }
}

static void move(race *r, unsigned member)
{
    const contender *who = r->now;
    FOR_OWN_FLOWS(f, r, member)
    {
        who->begin(&r->stage, f, who->home);
    }
    FOR_OWN_FLOWS(f, r, member)
    {
        if (who->finish)
            who->finish(&r->stage, f, who->home);
    }
}

/* No thread writes or checks while another is being timed. */
static void time_repeats(void *context, unsigned member)
{
    race *r = context;
    log_book *log = &r->logs[member];
    double first_cpu = machine_thread_cpu_time(), timed_cpu = 0;
    for (size_t i = 0; i < r->repeats; i++) {
        if (i > 0 && has_data(r)) {
            crew_meet(&r->team);
            check_destinations(r, member);
            write_sources(r, member);
        }
        crew_meet(&r->team);
        double cpu = machine_thread_cpu_time();
        log->start[i] = machine_now();
        for (size_t call = 0; call < r->calls; call++)
            move(r, member);
        log->end[i] = machine_now();
        timed_cpu += machine_thread_cpu_time() - cpu;
    }
    log->untimed_cpu = machine_thread_cpu_time() - first_cpu - timed_cpu;
}

static double seconds_of(const race *r, size_t repeat)
{
    double start = INFINITY, end = 0;
    for (const log_book *log = r->logs; log < r->logs + r->team.size; log++) {
        start = fmin(start, log->start[repeat]);
        end = fmax(end, log->end[repeat]);
    }
    return (end - start) / (double)r->calls;
}

/* Gives the CPU time. Workers that spin between repeats, or after the last, count in it. */
static double time_block(race *r, sweep_contender who)
{
    xfer_device *device = r->stage.session->device;
    xfer_stats before, after;
    if (!succeeded(xfer_get_stats(device, &before)))
        return NAN;
    double cpu = -machine_cpu_time();
    crew_run(&r->team, time_repeats, r);
    if (who == SWEEP_XFER && succeeded(xfer_get_stats(device, &after))) {
        r->routes |= transfer_routes(&before, &after);
        if (after.staged.calls + after.cpu.calls > before.staged.calls + before.cpu.calls)
            machine_sleep(LINGER_SECONDS);
    }
    cpu += machine_cpu_time();
    for (unsigned member = 0; member < r->team.size; member++)
        cpu -= r->logs[member].untimed_cpu;
    return cpu / (double)r->calls;
}

static void write_block(race *r)
{
    for (flow *f = r->stage.flows; f < r->stage.flows + r->stage.flow_count; f++) {
        f->data = pattern_fresh();
        stage_write(&r->stage, f, r->now->home, false);
    }
    crew_run(&r->team, write_sources, r);
}

static void check_block(race *r)
{
    crew_run(&r->team, check_destinations, r);
    for (const flow *f = r->stage.flows; f < r->stage.flows + r->stage.flow_count; f++)
        stage_check(&r->stage, f, r->now->home, false);
}

/* A peer's problem ends its own race only. It may have spoiled the others' padding. */
static void retire_on_problem(race *r, sweep_contender who)
{
    if (problem_none() || who == SWEEP_XFER)
        return;
    sweep_timing *timing = &r->out->timings[who];
    *timing = (sweep_timing){
        .entered = true, .outcome = problem_outcome(), .seconds = NAN, .cpu_seconds = NAN};
    snprintf(timing->reason, sizeof timing->reason, "%s", bench_problem());
    problem_clear();
    r->runners[who].running = false;
    for (runner *each = r->runners; each < r->runners + SWEEP_CONTENDERS; each++)
        each->settled = false;
}

/* The timing is that of the latest block, until a measurement replaces it. */
static void run_block(race *r, sweep_contender who, double *seconds)
{
    runner *self = &r->runners[who];
    sweep_timing *timing = &r->out->timings[who];
    r->now = &contenders[who];
    r->calls = !has_data(r) && timing->seconds < QUICK_SECONDS ? QUICK_ALLOCATIONS : 1;
    bool one = timing->samples == 0 || (has_data(r) && stage_is_large(&r->stage));
    r->repeats = one ? 1 : (size_t)fmin(MOST_REPEATS, 1 + BLOCK_SECONDS / self->repeat_seconds);

    if (has_data(r) && !self->settled)
        self->settled = stage_settle(&r->stage, r->now->home);
    double start = machine_now(), cpu = NAN;
    if (has_data(r) && problem_none())
        write_block(r);
    double writing = machine_now() - start;
    if (problem_none())
        cpu = time_block(r, who);
    if (has_data(r) && problem_none())
        check_block(r);
    if (!problem_none()) {
        retire_on_problem(r, who);
        return;
    }

    for (size_t i = 0; i < r->repeats; i++)
        seconds[i] = seconds_of(r, i);
    double timed = r->logs[0].end[r->repeats - 1] - r->logs[0].start[0];
    self->repeat_seconds = (timed + (r->repeats > 1 ? 0 : writing)) / (double)r->repeats;
    self->cpu_seconds += cpu;
    self->cpu_repeats += (double)r->repeats;
    timing->seconds = median_of(seconds, r->repeats);
    timing->cpu_seconds = self->cpu_seconds / self->cpu_repeats;
    timing->samples = r->repeats;
}

static bool is_dear(const race *r, sweep_contender who)
{
    return r->runners[who].repeat_seconds > DEAR_SECONDS;
}

/* Whether more samples of a peer could change nothing: it is far behind libxfer, and is either dear
 * to time or far behind another peer too. */
static bool is_hopeless(const race *r, sweep_contender who)
{
    const sweep_timing *timings = r->out->timings;
    double seconds = timings[who].seconds;
    double best = timings[sweep_standing_of(r->out).best_peer].seconds;
    return seconds > FAR_BEHIND * timings[SWEEP_XFER].seconds &&
           (is_dear(r, who) || seconds > FAR_BEHIND * best);
}

static void measure_side(void *context, side number, double *seconds)
{
    race *r = context;
    sweep_contender who = (sweep_contender)number;
    runner *self = &r->runners[who];
    if (!self->running)
        return;
    run_block(r, who, seconds);
    if (number >= SIDE_RIVAL && is_hopeless(r, who))
        self->running = false;
}

static void warm_up(race *r, sweep_contender who)
{
    runner *self = &r->runners[who];
    sweep_timing *timing = &r->out->timings[who];
    const contender *way = &contenders[who];
    if (!way->applies(&r->stage))
        return;
    timing->entered = self->running = true;
    if (way->prepare && !way->prepare(&r->stage))
        retire_on_problem(r, who);

    /* A first repeat may be slow for reasons that pass, and libxfer learns from its first few. A
     * peer that stops here keeps the better of its blocks. */
    double seconds[MOST_REPEATS];
    bool is_steady = r->stage.which->bytes >= 16 * MIB || r->stage.which->strided;
    for (int block = 0; block < 2 && self->running && problem_none(); block++) {
        sweep_timing earlier = *timing;
        self->cpu_seconds = self->cpu_repeats = 0;
        run_block(r, who, seconds);
        if (earlier.seconds < timing->seconds)
            *timing = earlier;
        if (is_steady && timing->seconds > SLOW_SECONDS)
            break;
    }
    if (is_dear(r, who) && is_hopeless(r, who))
        self->running = false;
}

static void run_rounds(race *r, unsigned rounds, double seconds)
{
    measure_plan plan = {.block = measure_side,
                         .context = r,
                         .first = SIDE_REFERENCE,
                         .last = SIDE_DRIVER_ALT,
                         .rivals = (1U << BENCH_MAX_RIVALS) - 1,
                         .repeats = MOST_REPEATS,
                         .min_rounds = rounds,
                         .skip_warm_up = true};
    for (runner *each = r->runners; each < r->runners + SWEEP_CONTENDERS; each++)
        each->cpu_seconds = each->cpu_repeats = 0;
    r->routes = 0;
    measurement found;
    if (!problem_none() || !measure(&plan, seconds, &found))
        return;
    for (sweep_contender who = 0; who < SWEEP_CONTENDERS; who++) {
        sweep_timing *timing = &r->out->timings[who];
        if (found.taken[who] > 0 && timing->outcome == BENCH_MEASURED) {
            timing->seconds = found.medians[who];
            timing->samples = found.taken[who];
        }
    }
}

static void note_plan(race *r)
{
    const flow *f = &r->stage.flows[0];
    sweep_style style = r->stage.which->style;
    xfer_copy_desc desc = {.queue = style == SWEEP_QUEUED ? f->queue : NULL};
    xfer_plan plan;
    if (has_data(r) && style != SWEEP_BATCHED && problem_none() &&
        succeeded(xfer_copy_plan(&desc, f->views[f->dst][0], f->views[f->src][0], &plan)))
        r->out->plan = plan.chosen;
    transfer_name_route(r->routes, r->out->route);
}

static void run_race(race *r, double seconds)
{
    sweep_result *out = r->out;
    crew_run(&r->team, open_streams, r);
    warm_up(r, SWEEP_XFER);
    for (sweep_contender who = 0; who < SWEEP_CONTENDERS && problem_none(); who++)
        if (who != SWEEP_XFER)
            warm_up(r, who);
    run_rounds(r, r->stage.which->bytes > GIB ? 1 : ROUNDS, seconds);

    out->remeasured = problem_none() && sweep_standing_of(out).behind_driver &&
                      out->timings[SWEEP_XFER].seconds < SLOW_SECONDS / SECOND_ROUNDS;
    if (out->remeasured)
        run_rounds(r, SECOND_ROUNDS, seconds);
    note_plan(r);
}

/* Uploads and downloads have a lane each. */
static double limit_seconds(bench_session *session, const sweep_case *which)
{
    if (which->direction > SWEEP_BOTH)
        return NAN;
    double bytes = (double)(sweep_copies(which) * which->bytes);
    if (which->direction != SWEEP_BOTH)
        return bytes / transfer_pinned_rate(session, which->direction == SWEEP_UP);
    return bytes / 2 /
           fmin(transfer_pinned_rate(session, true), transfer_pinned_rate(session, false));
}

static void clear(bench_outcome outcome, const char *reason, sweep_result *out)
{
    *out = (sweep_result){.outcome = outcome, .limit_seconds = NAN};
    snprintf(out->reason, sizeof out->reason, "%s", reason);
    for (sweep_contender who = 0; who < SWEEP_CONTENDERS; who++)
        out->timings[who].seconds = out->timings[who].cpu_seconds = NAN;
}

void sweep_skip(const char *reason, sweep_result *out)
{
    clear(BENCH_NOT_RUN, reason, out);
}

void sweep_run(bench_session *session, const sweep_case *which, double seconds, sweep_result *out)
{
    double start = machine_now();
    problem_clear();
    clear(BENCH_MEASURED, "", out);
    out->limit_seconds = limit_seconds(session, which);

    race r = {.out = out};
    if (stage_open(session, which, &r.stage)) {
        if (crew_start(&r.team, which->threads))
            run_race(&r, seconds);
        crew_stop(&r.team);
    }
    stage_close(&r.stage);
    if (session->driver->use_stream)
        session->driver->use_stream(0);
    if (!problem_none())
        clear(problem_outcome(), bench_problem(), out);
    out->spent_seconds = machine_now() - start;
}
