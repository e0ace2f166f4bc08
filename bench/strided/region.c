#include "strided/region.h"

#include "parallel.h"
#include "problem.h"

enum { PLAIN_RUN = 16 * 1024, GUARD_BYTES = 32, SAMPLED_GAPS = 64 };
enum { RUN_COST = 64 }; /* A run takes about as long to visit as this many contiguous bytes. */

#define NONE SIZE_MAX

size_t region_padded(size_t bytes)
{
    return round_up(bytes + GUARD_BYTES, PAGE);
}

region region_plain(size_t offset, size_t payload)
{
    return (region){.bytes = region_padded(offset + payload),
                    .payload = payload,
                    .run_bytes = PLAIN_RUN,
                    .first = {offset, 0},
                    .axes = {{pieces_in(payload, PLAIN_RUN), PLAIN_RUN, PLAIN_RUN}}};
}

region region_of_box(const bench_box *box, bench_placement place)
{
    if (box_is_packed(box, place))
        return region_plain(place.offset, box_payload(box));
    size_t row = box_row_bytes(box);
    return (region){.bytes = region_padded(box_reach(box, place)),
                    .payload = box_payload(box),
                    .run_bytes = row,
                    .first = {place.offset, 0},
                    .axes = {{box->extent.y, place.row_pitch, row},
                             {box->extent.z, place.slice_pitch, row * box->extent.y}}};
}

region region_scattered(dice *d, const bench_box *box, bench_placement place, size_t alignment,
                        region_run *runs)
{
    size_t count = box->extent.y, bytes = box_row_bytes(box), cell = place.row_pitch;
    size_t positions = (cell - bytes) / alignment;
    for (size_t i = 0; i < count; i++) {
        runs[i].offset = i * cell + dice_below(d, positions) * alignment;
        size_t other = dice_below(d, i + 1);
        runs[i].index = runs[other].index;
        runs[other].index = i * bytes;
    }
    return (region){.bytes = region_padded(count * cell),
                    .payload = count * bytes,
                    .run_bytes = bytes,
                    .list = runs};
}

static size_t count_runs(const region *where)
{
    return pieces_in(where->payload, where->run_bytes);
}

size_t region_cost(const region *where)
{
    return count_runs(where) * (where->run_bytes + RUN_COST);
}

static size_t length_of(const region *where, region_run run)
{
    return smaller(where->run_bytes, where->payload - run.index);
}

typedef struct {
    region_run run;
    size_t position[REGION_AXES];
} cursor;

static cursor seek(const region *where, size_t number)
{
    cursor at = {.run = where->list ? where->list[number] : where->first};
    for (size_t i = 0; i < REGION_AXES && where->axes[i].count > 0; i++) {
        const region_axis *axis = &where->axes[i];
        at.position[i] = number % axis->count;
        number /= axis->count;
        at.run.offset += at.position[i] * axis->stride;
        at.run.index += at.position[i] * axis->step;
    }
    return at;
}

/* Moves on to run `number`, which is the next one, without seek's divisions. */
static void advance(const region *where, cursor *at, size_t number)
{
    if (where->list)
        at->run = where->list[number];
    for (size_t i = 0; i < REGION_AXES && where->axes[i].count > 0; i++) {
        const region_axis *axis = &where->axes[i];
        at->run.offset += axis->stride;
        at->run.index += axis->step;
        if (++at->position[i] < axis->count)
            return;
        at->position[i] = 0;
        at->run.offset -= axis->count * axis->stride;
        at->run.index -= axis->count * axis->step;
    }
}

/* Gap n comes before run n, and there is one more gap than runs. */
static size_t gap_start(const region *where, size_t gap)
{
    if (gap == 0)
        return 0;
    region_run before = seek(where, gap - 1).run;
    return before.offset + length_of(where, before);
}

static size_t gap_end(const region *where, size_t gap)
{
    return gap == count_runs(where) ? where->bytes : seek(where, gap).run.offset;
}

/* Where the bytes of the runs before `end` stop. The last run has the last gap with it. */
static size_t stretch_end(const region *where, size_t end)
{
    return end == count_runs(where) ? where->bytes : gap_start(where, end);
}

/* Writes or checks a stretch of runs, and the gaps before them, in host memory. */
typedef struct {
    const region *where;
    const pattern *payload;
    pattern guards;
    bool checks;
    size_t first, end;
    unsigned char *memory;
    size_t memory_offset;              /* In the region. */
    size_t wrong_payload, wrong_guard; /* The lowest such offsets, or NONE. */
} pass;

/* Gives the offset of the first wrong byte, or NONE. */
static size_t visit(const pass *p, pattern data, region_run run, size_t bytes)
{
    unsigned char *memory = p->memory + (run.offset - p->memory_offset);
    if (!p->checks) {
        pattern_write_run(data, run.index, memory, bytes);
        return NONE;
    }
    size_t matching = pattern_compare_run(data, run.index, memory, bytes);
    return matching < bytes ? run.offset + matching : NONE;
}

static void *visit_runs(void *argument)
{
    pass *p = argument;
    size_t wrong = NONE;
    cursor at = {0};
    for (size_t number = p->first; number < p->end && wrong == NONE; number++) {
        if (number == p->first)
            at = seek(p->where, number);
        else
            advance(p->where, &at, number);
        wrong = visit(p, *p->payload, at.run, length_of(p->where, at.run));
    }
    p->wrong_payload = wrong;
    return NULL;
}

static void visit_payload(pass *p, unsigned threads)
{
    size_t runs = p->end - p->first;
    size_t count = parallel_parts(runs * (p->where->run_bytes + RUN_COST), threads);
    pass parts[MAX_PARTS];
    for (size_t i = 0; i < count; i++) {
        parts[i] = *p;
        parts[i].first = p->first + runs * i / count;
        parts[i].end = p->first + runs * (i + 1) / count;
    }
    parallel_run(visit_runs, parts, sizeof *parts, count);
    for (size_t i = 0; i < count; i++)
        p->wrong_payload = smaller(p->wrong_payload, parts[i].wrong_payload);
}

static void visit_gap(pass *p, size_t gap)
{
    size_t start = gap_start(p->where, gap), end = gap_end(p->where, gap);
    size_t bytes = smaller(end - start, GUARD_BYTES);
    const size_t offsets[] = {start, end - bytes};
    for (size_t i = 0; i < 2; i++) {
        region_run guard = {offsets[i], offsets[i]};
        p->wrong_guard = smaller(p->wrong_guard, visit(p, p->guards, guard, bytes));
    }
}

static void visit_stretch(pass *p, unsigned threads)
{
    if (p->payload)
        visit_payload(p, threads);
    size_t runs = count_runs(p->where), every = runs / SAMPLED_GAPS | 1;
    for (size_t gap = round_up(p->first, every); gap < p->end; gap += every)
        visit_gap(p, gap);
    if (p->end == runs)
        visit_gap(p, runs);
}

/* The end of the longest stretch from `first` that fits in `bytes`; `first` if none does. */
static size_t fitting_end(const region *where, size_t first, size_t bytes)
{
    size_t limit = gap_start(where, first) + bytes, low = first, high = count_runs(where);
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (stretch_end(where, middle) <= limit)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static void visit_through_window(bench_session *session, raw_memory place, pass *p)
{
    const region *where = p->where;
    const arena *window = arena_window(session, where->bytes);
    for (p->first = 0; window && problem_none() && p->first < count_runs(where);
         p->first = p->end) {
        p->end = fitting_end(where, p->first, window->bytes);
        if (p->end == p->first) {
            problem_set(BENCH_FAILED, "a gap is too long for the benchmark's window");
            return;
        }
        p->memory = window->raw.host;
        p->memory_offset = gap_start(where, p->first);
        raw_memory there = raw_at(place, p->memory_offset);
        size_t bytes = stretch_end(where, p->end) - p->memory_offset;
        if (p->checks)
            session->driver->copy(window->raw, there, bytes);
        visit_stretch(p, session->machine.cores);
        if (!p->checks)
            session->driver->copy(there, window->raw, bytes);
    }
}

static pass visit_region(bench_session *session, region_site site, const pattern *payload,
                         pattern guards, bool checks)
{
    pass p = {.where = site.where,
              .payload = payload,
              .guards = guards,
              .checks = checks,
              .wrong_payload = NONE,
              .wrong_guard = NONE};
    raw_memory place = raw_at(site.memory->raw, site.offset);
    if (place.host) {
        p.end = count_runs(site.where);
        p.memory = raw_host(place);
        visit_stretch(&p, session->machine.cores);
    } else {
        visit_through_window(session, place, &p);
    }
    return p;
}

void region_write(bench_session *session, region_site site, const pattern *payload, pattern guards)
{
    visit_region(session, site, payload, guards, false);
}

void region_check(bench_session *session, region_site site, pattern payload, pattern guards,
                  arena_owner culprit)
{
    pass found = visit_region(session, site, &payload, guards, true);
    if (found.wrong_payload != NONE)
        problem_set(BENCH_FAILED, "%s left a wrong byte at offset %zu", arena_owner_name(culprit),
                    found.wrong_payload);
    if (found.wrong_guard != NONE)
        problem_set(BENCH_FAILED, "%s changed the padding at offset %zu", arena_owner_name(culprit),
                    found.wrong_guard);
}
