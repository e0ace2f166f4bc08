/* The threads' loops. A worker goes in rounds: it queues operations on two lanes, which other
 * workers may be using too, then waits and compares all that it changed. */
#include "stress.h"

#include "fixture.h"
#include "process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_ROUND = 96, APPLICATION_PAUSE_US = 20000 };

static void allocate_pair(uint8_t *pair[2], size_t bytes)
{
    void *pinned = NULL;
    MUST(xfer_malloc_on(fixture.device, XFER_PINNED, bytes, &pinned));
    pair[0] = memset(must_malloc(bytes), 1, bytes);
    pair[1] = memset(pinned, 1, bytes);
}

static void free_pair(uint8_t *pair[2])
{
    free(pair[0]);
    MUST(xfer_free_ptr(pair[1]));
}

void worker_create(worker *w, size_t number)
{
    *w = (worker){.number = number, .darkroom_bytes = 2 * world.set.thing_kib * KIB};
    memcpy(w->wells, world.wells, sizeof w->wells);
    allocate_pair(w->landings, world.set.large_mib * MIB);
    allocate_pair(w->darkrooms, w->darkroom_bytes);
    w->expected = memset(must_malloc(w->darkroom_bytes), 1, w->darkroom_bytes);
}

void worker_destroy(worker *w)
{
    free_pair(w->landings);
    free_pair(w->darkrooms);
    free(w->expected);
}

static void choose_lanes(worker *w)
{
    for (size_t i = 0; i < LANES; i++) {
        size_t own = w->number + i * world.set.threads;
        w->lanes[i] = world.lanes[(chance(4) ? roll(MAX_QUEUES) : own) % world.set.queues];
    }
    w->may_block = chance(8);
}

static double operations_done(void)
{
    return (double)atomic_load_explicit(&verified.operations, memory_order_relaxed) /
           (double)world.set.operations;
}

static double bytes_done(void)
{
    if (!with(PART_HAUL))
        return INFINITY;
    return (double)atomic_load_explicit(&verified.bytes, memory_order_relaxed) /
           ((double)world.set.megabytes * 1e6);
}

bool awaits_probes(void)
{
    xfer_profile profile;
    if (!world.set.probes)
        return false;
    MUST(xfer_device_get_profile(fixture.device, &profile));
    return profile.probe_seconds <= 0;
}

/* Hauls come as often as it takes for bytes and operations to reach their goals together. */
static void play_round(worker *w)
{
    choose_lanes(w);
    bool passing_queue = chance(32) && with(PART_PASSING_QUEUES);
    if (passing_queue) {
        xfer_queue_desc desc = {fixture.device, .independent = chance(2)};
        w->lanes[1].independent = desc.independent;
        MUST(xfer_queue_create_with(&desc, &w->lanes[1].queue));
    }
    bool hauls_first = awaits_probes();
    size_t count = 1 + roll(hauls_first ? LONGEST_ROUND / 8 : LONGEST_ROUND);
    size_t haul_at = hauls_first || bytes_done() <= operations_done() ? roll(count) : count;
    for (size_t i = 0; i < count; i++)
        (i == haul_at ? haul_start : operate)(w);
    for (thing *t = w->things; t < w->things + THINGS; t++)
        if (t->changed)
            inspect(w, t);
    settle(w);
    atomic_fetch_add_explicit(&verified.bytes, haul_check(w), memory_order_relaxed);
    atomic_fetch_add_explicit(&verified.operations, count, memory_order_relaxed);
    if (passing_queue) {
        doing("xfer_queue_destroy");
        xfer_queue_destroy(w->lanes[1].queue);
    }
    forget_notes();
}

void worker_run(worker *w, double share, uint64_t deadline_ms)
{
    choose_lanes(w);
    for (size_t i = 0; i < THINGS; i++)
        if (i < world.common_count)
            thing_borrow(w, &w->things[i], world.common[i], i ? XFER_AUTO : XFER_DEVICE);
        else
            thing_create(w, &w->things[i]);
    settle(w);

    while ((operations_done() < share || bytes_done() < share || awaits_probes()) &&
           now_ms() < deadline_ms)
        play_round(w);

    choose_lanes(w);
    for (thing *t = w->things; t < w->things + THINGS; t++) {
        inspect(w, t);
        thing_destroy(w, t);
    }
    settle(w);
}

size_t application_run(const atomic_bool *stop)
{
    const raw_driver *raw = world.raw;
    size_t most = world.set.thing_kib * KIB, trips = 0;
    uint8_t *result = must_malloc(most);
    do {
        size_t bytes = roll_size(most);
        xfer_lease first = raw->allocate(bytes), second = raw->allocate(bytes);
        do {
            const uint8_t *source = world.wells[roll(2)].memory.host + roll(WELL_SEEDS);
            raw->round_trip(result, second, first, source, bytes);
            compare("the application's memory", result, source, bytes);
            trips++;
            sleep_us((unsigned)roll(APPLICATION_PAUSE_US));
        } while (!*stop && !chance(8));
        raw->release(first);
        raw->release(second);
    } while (!*stop);
    free(result);
    return trips;
}
