#include "sweep/stage.h"

#include "machine.h"
#include "parallel.h"
#include "problem.h"

#include <stdlib.h>

/* A page lies between flows, so that no two register the same one. */
static size_t slot_bytes(const stage *s, stage_end end)
{
    return s->regions[end].bytes + PAGE;
}

static void lay_out(stage *s, stage_end end, dice *d)
{
    const sweep_case *which = s->which;
    bench_placement place = s->places[end] = end == OUTER ? which->box.src : which->box.dst;
    s->entry_at[end] = checked_calloc(s->entries, sizeof **s->entry_at);
    s->runs[end] = checked_calloc(s->entries, sizeof **s->runs);
    if (!problem_none())
        return;
    if (which->style == SWEEP_BATCHED && !which->strided) {
        s->regions[end] =
            region_scattered(d, &which->box, place, which->odd ? 1 : PIECE_ALIGNMENT, s->runs[end]);
        for (const region_run *run = s->runs[end]; run < s->runs[end] + s->entries; run++)
            s->entry_at[end][run->index / s->entry_extent.x] = run->offset;
    } else {
        s->regions[end] = region_of_box(&which->box, place);
        for (size_t i = 0; i < s->entries; i++)
            s->entry_at[end][i] = place.offset + i * place.slice_pitch;
    }
}

static void open_flow(stage *s, unsigned number)
{
    const sweep_case *which = s->which;
    bool down = which->direction == SWEEP_DOWN || (which->direction == SWEEP_BOTH && number % 2);
    flow *f = &s->flows[number];
    *f = (flow){.number = number, .dst = down ? OUTER : INNER, .src = down ? INNER : OUTER};
    for (stage_end end = 0; end < ENDS; end++) {
        f->views[end] = checked_calloc(s->entries, sizeof **f->views);
        f->addresses[end] = checked_calloc(s->entries, sizeof **f->addresses);
    }
    if (number == 0)
        f->queue = s->session->queue;
    else if (which->style != SWEEP_BLOCKING)
        succeeded(xfer_queue_create(s->session->device, &f->queue));
}

bool stage_open(bench_session *session, const sweep_case *which, stage *out)
{
    xfer_dim3 extent = {box_row_bytes(&which->box), which->box.extent.y, which->box.extent.z};
    if (which->style == SWEEP_BATCHED)
        extent = (xfer_dim3){extent.x, which->strided ? extent.y : 1, 1};
    *out = (stage){.session = session,
                   .which = which,
                   .entries = sweep_entries(which),
                   .entry_extent = extent,
                   .flow_count = sweep_copies(which),
                   .guards = pattern_fresh()};

    dice d = dice_from(which->seed);
    lay_out(out, OUTER, &d);
    lay_out(out, INNER, &d);
    out->entry_bytes = checked_calloc(out->entries, sizeof *out->entry_bytes);
    for (size_t i = 0; out->entry_bytes && i < out->entries; i++)
        out->entry_bytes[i] = extent.x;
    for (unsigned number = 0; number < out->flow_count; number++)
        open_flow(out, number);
    size_t widest = larger(slot_bytes(out, OUTER), slot_bytes(out, INNER));
    return session_can_hold(session, which->kind == XFER_ZERO_COPY, out->flow_count * widest);
}

void stage_close(stage *s)
{
    for (stage_end end = 0; end < ENDS; end++) {
        free(s->runs[end]);
        free(s->entry_at[end]);
        for (size_t i = 0; i < s->flow_count; i++) {
            free(s->flows[i].views[end]);
            free(s->flows[i].addresses[end]);
        }
    }
    for (size_t i = 1; i < s->flow_count; i++)
        xfer_queue_destroy(s->flows[i].queue);
    free(s->entry_bytes);
    free(s->parcels);
}

/* Copies that go opposite ways use different device buffers, which OpenCL may need in order to
 * overlap them. */
static region_site find_site(const stage *s, const flow *f, stage_home home, stage_end end)
{
    size_t slot = slot_bytes(s, end);
    size_t bytes = arena_roomy_size(s->session, s->flow_count * slot);
    xfer_kind kind = end == INNER ? XFER_DEVICE : home == IN_PINNED ? XFER_PINNED : s->which->kind;
    bool second = kind == XFER_DEVICE && end == f->src && s->which->direction != SWEEP_DOWN;
    const arena *memory = home == IN_HUGE_PAGES && end == OUTER
                              ? arena_get_huge_pages(s->session, bytes)
                              : arena_get(s->session, home == IN_XFER ? OWNER_XFER : OWNER_DRIVER,
                                          kind, second, bytes);
    return (region_site){memory, f->number * slot, &s->regions[end]};
}

static void list_entries(const stage *s, flow *f, stage_home home, stage_end end)
{
    for (size_t i = 0; i < s->entries; i++) {
        if (home == IN_XFER)
            f->views[end][i] = stage_view(s, f, end, i);
        else if (home == IN_DRIVER)
            f->addresses[end][i] =
                raw_address(stage_raw(s, f, home, end, s->entry_at[end][i]).first);
    }
}

bool stage_settle(stage *s, stage_home home)
{
    for (flow *f = s->flows; f < s->flows + s->flow_count; f++) {
        for (stage_end end = 0; end < ENDS; end++) {
            f->sites[home][end] = find_site(s, f, home, end);
            if (!problem_none())
                return false;
            list_entries(s, f, home, end);
        }
        region_write(s->session, f->sites[home][f->dst], NULL, s->guards);
    }
    return problem_none();
}

xfer_view stage_view(const stage *s, const flow *f, stage_end end, size_t entry)
{
    region_site site = f->sites[IN_XFER][end];
    size_t at = s->entry_at[end][entry], elem_size = s->which->box.elem_size;
    xfer_dim3 extent = s->entry_extent;
    if (!s->which->strided)
        return arena_view(site.memory, site.offset + at, extent.x);
    extent.x /= elem_size;
    return xfer_view_as_3d(arena_view(site.memory, site.offset + at, site.where->bytes - at),
                           elem_size, extent, (ptrdiff_t)s->places[end].row_pitch,
                           (ptrdiff_t)s->places[end].slice_pitch);
}

raw_box stage_raw(const stage *s, const flow *f, stage_home home, stage_end end, size_t offset)
{
    region_site site = f->sites[home][end];
    return (raw_box){raw_at(site.memory->raw, site.offset + offset), s->places[end].row_pitch,
                     s->places[end].slice_pitch};
}

static bool is_addressable(region_site site)
{
    return site.memory->raw.host != NULL;
}

void stage_write(const stage *s, const flow *f, stage_home home, bool addressable)
{
    if (is_addressable(f->sites[home][f->src]) == addressable)
        region_write(s->session, f->sites[home][f->src], &f->data, f->data);
}

void stage_check(const stage *s, const flow *f, stage_home home, bool addressable)
{
    if (is_addressable(f->sites[home][f->dst]) == addressable)
        region_check(s->session, f->sites[home][f->dst], f->data, s->guards,
                     home == IN_XFER ? OWNER_XFER : OWNER_DRIVER);
}

typedef struct {
    unsigned char *memory;
    size_t bytes;
} stretch;

static void *evict_stretch(void *argument)
{
    const stretch *part = argument;
    machine_evict(part->memory, part->bytes);
    return NULL;
}

void stage_evict(const stage *s, const flow *f, stage_home home)
{
    if (!is_addressable(f->sites[home][OUTER]))
        return;
    unsigned char *memory = raw_host(stage_raw(s, f, home, OUTER, 0).first);
    size_t pages = s->regions[OUTER].bytes / PAGE;
    size_t count = parallel_parts(pages * PAGE, s->session->machine.cores);
    stretch parts[MAX_PARTS];
    for (size_t i = 0; i < count; i++) {
        size_t first = pages * i / count, end = pages * (i + 1) / count;
        parts[i] = (stretch){memory + first * PAGE, (end - first) * PAGE};
    }
    parallel_run(evict_stretch, parts, sizeof *parts, count);
}

bool stage_is_large(const stage *s)
{
    const region *outer = &s->regions[OUTER];
    return parallel_parts(larger(region_cost(outer), outer->bytes), MAX_PARTS) > 1;
}
