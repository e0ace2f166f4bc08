/* Making, ordering, inspecting and freeing the memory that operations work on. */
#include "stress.h"

#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void wait_for(thing *t)
{
    if (t->busy_on)
        MUST(xfer_queue_wait(t->busy_on->queue));
    t->busy_on = NULL;
}

static void follow(xfer_queue *later, xfer_queue *earlier)
{
    xfer_fence *fence = NULL;
    bool reached = false;
    MUST(xfer_fence_create(earlier, &fence));
    if (chance(4))
        MUST(xfer_fence_poll(fence, &reached));
    if (chance(32) || !with(PART_FENCES))
        MUST(xfer_fence_wait(fence));
    else if (!reached)
        MUST(xfer_queue_after(later, fence));
    xfer_fence_destroy(fence);
}

/* It does no more than the contract asks, and so nothing for XFER_AUTO. */
void order(thing *t, const lane *next)
{
    if (t->kind == XFER_AUTO || t->constant)
        return;
    if (t->busy_on && next && t->busy_on->queue != next->queue)
        follow(next->queue, t->busy_on->queue);
    if (t->busy_on && !next && t->busy_on->independent)
        wait_for(t);
    t->busy_on = next;
}

const lane *some_lane(worker *w)
{
    return w->may_block && chance(4) ? NULL : &w->lanes[chance(4)];
}

xfer_queue *queue_of(const lane *l)
{
    return l ? l->queue : NULL;
}

const char *name_of(const worker *w, const lane *l)
{
    static const char *const names[][LANES] = {{"lane 0", "lane 1"},
                                               {"independent lane 0", "independent lane 1"}};
    return l ? names[l->independent][l - w->lanes] : "host";
}

void copy_on(const lane *l, xfer_view dst, xfer_view src)
{
    if (l)
        MUST(xfer_copy_async(l->queue, dst, src));
    else
        MUST(xfer_copy(dst, src));
}

region part_of(thing *t, size_t offset, size_t bytes)
{
    return (region){&t->memory, slice(t->memory.view, offset, bytes)};
}

void compare(const char *name, const uint8_t *seen, const uint8_t *expected, size_t bytes)
{
    if (memcmp(seen, expected, bytes) == 0)
        return;
    size_t wrong = 0, first = 0, last = 0;
    for (size_t i = 0; i < bytes; i++)
        if (seen[i] != expected[i]) {
            first = wrong++ ? first : i;
            last = i;
        }
    give_up("%zu of %zu bytes of %s are wrong, from %zu (%u for %u) to %zu", wrong, bytes, name,
            first, seen[first], expected[first], last);
}

/* Writing through the pointer at once shows up memory that was handed out while still in use. */
static void christen(worker *w, thing *t, const char *sort)
{
    test_memory *m = &t->memory;
    size_t seed = roll(WELL_SEEDS);
    snprintf(t->name, sizeof t->name, "%s %zu", sort, ++w->births);
    note("new %s: %zu bytes, pitch %zu%s", t->name, m->bytes, t->pitch,
         t->busy_on ? ", for a queue" : "");
    m->model = must_malloc(m->bytes);
    noise_write(m->model, m->bytes, seed);
    t->changed = true;
    if (m->host && !t->busy_on && !chance(4)) {
        memcpy(m->host, m->model, m->bytes);
        return;
    }
    const lane *l = some_lane(w);
    order(t, l);
    copy_on(l, m->view, part_of(&w->wells[roll(2)], seed, m->bytes).view);
}

static bool lasting_pointer(xfer_kind kind)
{
    return kind != XFER_AUTO && has_host_pointer(kind);
}

static void create_buffer(worker *w, thing *t)
{
    test_memory *m = &t->memory;
    xfer_buffer_desc desc = {.kind = t->kind, .bytes = m->bytes, .device = fixture.device};
    desc.use.host = (xfer_host_use)roll(4);
    desc.use.device = (xfer_device_use)roll(4);
    desc.use.once = chance(4);
    if (chance(3)) {
        desc.extent = (xfer_dim3){t->pitch, m->bytes / t->pitch, 1};
        desc.elem_size = 1;
        desc.pitch = XFER_PITCH_PACKED;
        desc.bytes = 0;
        m->bytes -= m->bytes % t->pitch;
    }
    if (t->kind == XFER_DEVICE && chance(2)) {
        t->busy_on = &w->lanes[0];
        desc.queue = t->busy_on->queue;
    }
    MUST(xfer_buffer_create(&desc, &m->buffer));
    if (lasting_pointer(t->kind) && chance(2))
        m->host = xfer_host_ptr(m->buffer);
}

static const char *create_memory(worker *w, thing *t)
{
    test_memory *m = &t->memory;
    if (chance(4) || !has_kind(t->kind)) {
        size_t skew = chance(2) ? roll(64) : 0;
        t->kind = XFER_PAGEABLE;
        t->allocation = must_malloc(skew + m->bytes);
        m->host = (uint8_t *)t->allocation + skew;
        if (!chance(world.rarely / 40 + 1) || !with(PART_WRAPPED) ||
            (on_cuda() && !has_feature(XFER_FEATURE_PIN)))
            return "malloc";
        xfer_memory_desc desc = {.device = fixture.device, .ptr = m->host, .bytes = m->bytes};
        MUST(xfer_wrap_host(&desc, &m->buffer, NULL));
        m->host = xfer_host_ptr(m->buffer);
        return "wrapped";
    }
    if (chance(4) && (t->kind == XFER_DEVICE || lasting_pointer(t->kind))) {
        MUST(xfer_malloc_on(fixture.device, t->kind, m->bytes, &m->pointer));
        m->host = t->kind == XFER_DEVICE ? NULL : m->pointer;
    } else {
        create_buffer(w, t);
    }
    return xfer_kind_name(t->kind);
}

static xfer_view bytes_of(xfer_buffer *buffer, size_t offset, size_t bytes)
{
    return (xfer_view){buffer, offset, .elem_size = 1, .axes = 1, .extent = {bytes}, .stride = {1}};
}

void thing_create(worker *w, thing *t)
{
    static const xfer_kind kinds[] = {XFER_AUTO,      XFER_AUTO,   XFER_PAGEABLE, XFER_PINNED,
                                      XFER_ZERO_COPY, XFER_DEVICE, XFER_DEVICE,   XFER_DEVICE};
    size_t most = world.set.thing_kib * KIB;
    test_memory *m = &t->memory;
    *t = (thing){.kind = kinds[roll(COUNT(kinds))]};
    if (t->kind != XFER_DEVICE && !with((stress_part)(PART_AUTO + t->kind)))
        t->kind = XFER_DEVICE;
    m->bytes = chance(4) ? roll_size(most) : 1 + roll(chance(8) ? most : most / 16);
    t->pitch = roll_size(m->bytes);
    const char *sort = create_memory(w, t);
    m->view = m->buffer ? bytes_of(m->buffer, 0, m->bytes)
                        : xfer_view_bytes(m->pointer ? m->pointer : m->host, m->bytes);
    christen(w, t, sort);
}

void thing_borrow(worker *w, thing *t, xfer_buffer *common, xfer_kind kind)
{
    size_t bytes = xfer_view_of(common).extent[0] / world.set.threads;
    *t = (thing){.kind = kind, .borrowed = true, .pitch = roll_size(bytes)};
    t->memory.bytes = bytes;
    t->memory.buffer = common;
    t->memory.view = bytes_of(common, w->number * bytes, bytes);
    christen(w, t, kind == XFER_AUTO ? "common auto" : "common device");
}

/* libxfer's own memory goes with its work still queued. */
static void free_memory(worker *w, thing *t)
{
    test_memory *m = &t->memory;
    for (size_t i = 0; i < LANES && !with(PART_BUSY_FREES); i++)
        MUST(xfer_queue_wait(w->lanes[i].queue));
    if (t->pin.bytes)
        MUST(xfer_unpin(&t->pin));
    else if (t->allocation && !m->buffer)
        wait_for(t);

    if (m->pointer) {
        MUST(xfer_free_ptr(m->pointer));
    } else if (m->buffer && !t->allocation && chance(2)) {
        const lane *l = &w->lanes[chance(4)];
        order(t, l);
        note("free %s on %s", t->name, name_of(w, l));
        MUST(xfer_free_async(l->queue, m->buffer));
    } else {
        doing("xfer_free");
        xfer_free(m->buffer);
    }
    if (t->allocation)
        memset(t->allocation, 0, m->bytes);
    free(t->allocation);
}

void thing_destroy(worker *w, thing *t)
{
    if (t->changed)
        inspect(w, t);
    note("end of %s", t->name);
    if (!t->borrowed)
        free_memory(w, t);
    free(t->memory.model);
    *t = (thing){0};
}

void inspect(worker *w, thing *t)
{
    test_memory *m = &t->memory;
    t->changed = false;
    if (m->host && (!t->busy_on || chance(16))) {
        wait_for(t);
        compare(t->name, m->host, m->model, m->bytes);
        return;
    }
    if (w->snapshot_count == MAX_SNAPSHOTS || m->bytes > w->darkroom_bytes - w->darkroom_used)
        settle(w);
    size_t pinned = roll(2);
    snapshot *s = &w->snapshots[w->snapshot_count++];
    s->seen = w->darkrooms[pinned] + w->darkroom_used;
    s->expected = memcpy(w->expected + w->darkroom_used, m->model, m->bytes);
    s->bytes = m->bytes;
    memcpy(s->name, t->name, sizeof s->name);
    w->darkroom_used += m->bytes;

    const lane *l = some_lane(w);
    note("snapshot of %s to %s on %s", t->name, pinned ? "pinned" : "malloc", name_of(w, l));
    memset(s->seen, 0, s->bytes);
    order(t, l);
    copy_on(l, xfer_view_bytes(s->seen, s->bytes), m->view);
}

void settle(worker *w)
{
    for (size_t i = 0; i < LANES; i++)
        MUST(xfer_queue_wait(w->lanes[i].queue));
    for (size_t i = 0; i < THINGS; i++)
        w->things[i].busy_on = NULL;
    for (const snapshot *s = w->snapshots; s < w->snapshots + w->snapshot_count; s++)
        compare(s->name, s->seen, s->expected, s->bytes);
    w->snapshot_count = w->darkroom_used = 0;
}
