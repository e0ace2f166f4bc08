/* The random operations. Each does to the models what it asks libxfer to do to the memory. */
#include "stress.h"

#include "fixture.h"

#include <stdio.h>
#include <string.h>

enum { MAX_BATCH = 48, LARGEST_LAUNCH = 256 * KIB };

/* Where a view may lie. */
typedef struct {
    thing *in;
    size_t offset, bytes;
} room;

typedef struct {
    region dst, src;
} move;

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static room all_of(thing *t)
{
    return (room){t, 0, t->memory.bytes};
}

static thing *some_thing(worker *w)
{
    return &w->things[roll(THINGS)];
}

static region put(xfer_view view, room r, size_t grain)
{
    size_t slack = r.bytes - span_of(view);
    size_t offset = chance(4) ? slack * roll(2) : roll(slack / grain + 1) * grain;
    return place(view, &r.in->memory, r.offset + offset);
}

static move linear_move(room dst, room src)
{
    xfer_view view = xfer_view_bytes(NULL, roll_size(least(dst.bytes, src.bytes)));
    size_t grain = chance(2) ? 1 : 16;
    region to = put(view, dst, grain);
    return (move){to, put(view, src, grain)};
}

/* Rows at each thing's own pitch, which is what XFER_AUTO tracks exactly. */
static move box_move(room dst, room src)
{
    size_t to_pitch = dst.in->pitch, from_pitch = src.in->pitch;
    size_t rows = least(dst.bytes / to_pitch, src.bytes / from_pitch);
    if (!rows)
        return linear_move(dst, src);
    xfer_dim2 extent = {.x = roll_size(least(to_pitch, from_pitch))};
    extent.y = roll_size(rows);
    region to = put(xfer_view_2d(NULL, 1, extent, (ptrdiff_t)to_pitch), dst, 1);
    return (move){to, put(xfer_view_2d(NULL, 1, extent, (ptrdiff_t)from_pitch), src, 1)};
}

static move some_move(room dst, room src)
{
    if (chance(2) || !with(PART_STRIDES))
        return linear_move(dst, src);
    const view_pair *shape = &world.shapes[roll(SHAPES)];
    if (chance(3) || span_of(shape->dst) > dst.bytes || span_of(shape->src) > src.bytes)
        return box_move(dst, src);
    region to = put(shape->dst, dst, shape->grain);
    return (move){to, put(shape->src, src, shape->grain)};
}

static region some_region(thing *t)
{
    return some_move(all_of(t), all_of(t)).dst;
}

static bool is_linear(region r)
{
    return r.view.axes == 1 && r.view.stride[0] == (ptrdiff_t)r.view.elem_size;
}

static void note_region(const char *role, const thing *t, region r)
{
    char axes[XFER_MAX_AXES * 44] = "";
    for (size_t axis = 0, used = 0; axis < r.view.axes; axis++)
        used += (size_t)snprintf(axes + used, sizeof axes - used, " %zu:%td", r.view.extent[axis],
                                 r.view.stride[axis]);
    note("  %s %s at %td, elements of %zu,%s", role, t->name, model_at(r) - t->memory.model,
         r.view.elem_size, axes);
}

/* Does all but the move itself. */
static void prepare(move m, thing *dst, thing *src, const lane *l)
{
    note_region("to", dst, m.dst);
    note_region("from", src, m.src);
    order(dst, l);
    order(src, l);
    dst->changed = true;
    if (is_linear(m.dst) && is_linear(m.src))
        memcpy(model_at(m.dst), model_at(m.src), payload_of(m.dst.view));
    else
        expect_copy(m.dst, m.src);
}

static void copy(worker *w)
{
    room dst = all_of(some_thing(w));
    room src = all_of(some_thing(w));
    if (chance(4) || (dst.in == src.in && dst.bytes < 2)) {
        src = all_of(&w->wells[roll(2)]);
    } else if (dst.in == src.in) {
        src.bytes = dst.bytes /= 2;
        (chance(2) ? &dst : &src)->offset = dst.bytes;
    }
    move m = some_move(dst, src);
    const lane *l = some_lane(w);
    note("copy on %s", name_of(w, l));
    prepare(m, dst.in, src.in, l);
    copy_on(l, m.dst.view, m.src.view);
}

/* Half of the things are read, and the others are cut into a cell for each entry. */
static void batch(worker *w)
{
    xfer_view dst[MAX_BATCH], src[MAX_BATCH];
    const lane *l = &w->lanes[chance(4)];
    size_t cells = roll_size(MAX_BATCH), written = roll(2), count = 0;
    size_t spread = chance(2) ? 1 : THINGS / 2, first = roll(THINGS / 2);
    note("batch on %s", name_of(w, l));
    for (size_t i = 0; i < cells; i++) {
        thing *to = &w->things[(first + roll(spread)) * 2 % THINGS + written];
        thing *from = &w->things[(first + roll(spread)) * 2 % THINGS + !written];
        size_t cell = to->memory.bytes / cells;
        if (!cell)
            continue;
        move m = some_move((room){to, i * cell, cell}, all_of(from));
        prepare(m, to, from, l);
        dst[count] = m.dst.view;
        src[count++] = m.src.view;
    }
    MUST(xfer_copy_batch(l->queue, dst, src, count));
}

static void fill(worker *w)
{
    thing *t = some_thing(w);
    region r = some_region(t);
    size_t run = is_linear(r) ? payload_of(r.view) : r.view.elem_size;
    size_t bytes = roll_size(XFER_MAX_PATTERN);
    while (run % bytes)
        bytes--;
    uint8_t pattern[XFER_MAX_PATTERN];
    noise_write(pattern, bytes, roll(WELL_SEEDS));
    const lane *l = some_lane(w);
    note("fill with %zu bytes on %s", bytes, name_of(w, l));
    note_region("of", t, r);
    order(t, l);
    t->changed = true;
    expect_fill(r, pattern, bytes);
    if (l)
        MUST(xfer_fill_async(l->queue, r.view, pattern, bytes));
    else
        MUST(xfer_fill(r.view, pattern, bytes));
}

static bool can_be_acquired(const thing *t)
{
    return t->memory.buffer || t->memory.pointer;
}

static void visit_on_host(worker *w)
{
    thing *t = some_thing(w);
    if (!can_be_acquired(t) || (t->kind != XFER_AUTO && !w->may_block)) {
        copy(w);
        return;
    }
    region r = some_region(t);
    xfer_access access = (xfer_access)roll(3);
    note("host lease, access %d", access);
    note_region("of", t, r);
    order(t, NULL);
    xfer_lease lease;
    MUST(xfer_acquire(NULL, r.view, access, &lease));
    uint8_t *leased = lease.ptr, *model = model_at(r);
    size_t change = 1 + roll(255);
    cursor c = {.view = r.view};
    for (size_t left = payload_of(r.view); left; left--) {
        ptrdiff_t at = next_byte(&c);
        if (access != XFER_DISCARD && leased[at] != model[at])
            give_up("byte %td of a lease on %s is %u for %u", at, t->name, leased[at], model[at]);
        if (access != XFER_READ)
            leased[at] = model[at] += (uint8_t)change;
    }
    t->changed |= access != XFER_READ;
    MUST(xfer_release(&lease));
}

/* The lease for writing may be wider than what the kernel writes. */
static void run_kernel(worker *w)
{
    thing *dst = some_thing(w), *src = some_thing(w);
    if (dst == src || !can_be_acquired(dst) || !can_be_acquired(src)) {
        copy(w);
        return;
    }
    room from = all_of(src);
    from.bytes = least(from.bytes, LARGEST_LAUNCH);
    move m = linear_move(all_of(dst), from);
    xfer_view leased = m.dst.view;
    xfer_access access = chance(2) ? XFER_DISCARD : XFER_WRITE;
    size_t bytes = payload_of(leased);
    if (access == XFER_WRITE)
        leased.extent[0] = dst->memory.view.origin + dst->memory.bytes - leased.origin;
    const lane *l = &w->lanes[chance(4)];
    note("kernel on %s, access %d", name_of(w, l), access);
    prepare(m, dst, src, l);

    xfer_lease in, out;
    MUST(xfer_acquire(l->queue, m.src.view, XFER_READ, &in));
    MUST(xfer_acquire(l->queue, leased, access, &out));
    if (world.raw)
        world.raw->launch(world.raw->stream_of(l->queue), out, in, bytes);
    else
        memcpy(out.ptr, in.ptr, bytes);
    MUST(xfer_release(&in));
    MUST(xfer_release(&out));
}

static void prefetch(worker *w)
{
    thing *t = some_thing(w);
    if (t->kind != XFER_AUTO) {
        inspect(w, t);
        return;
    }
    region r = some_region(t);
    const lane *l = &w->lanes[roll(LANES)];
    xfer_destination to = chance(2) ? XFER_TO_DEVICE : XFER_TO_HOST;
    note("prefetch to the %s on %s", to == XFER_TO_HOST ? "host" : "device", name_of(w, l));
    note_region("of", t, r);
    t->changed = true;
    MUST(xfer_prefetch(l->queue, r.view, to));
}

static void renew(worker *w)
{
    thing *t = &w->things[world.common_count + roll(THINGS - world.common_count)];
    thing_destroy(w, t);
    thing_create(w, t);
}

/* Whatever is queued for the memory stays queued. */
static void pin_or_unpin(worker *w)
{
    thing *t = w->things;
    while (t < w->things + THINGS && (!t->allocation || t->memory.buffer))
        t++;
    if (t == w->things + THINGS || !has_feature(XFER_FEATURE_PIN)) {
        renew(w);
    } else if (t->pin.bytes) {
        note("unpin %s", t->name);
        MUST(xfer_unpin(&t->pin));
        t->pin.bytes = 0;
    } else {
        size_t bytes = chance(2) ? t->memory.bytes : 1 + roll(t->memory.bytes);
        size_t offset = roll(t->memory.bytes - bytes + 1);
        note("pin %zu bytes of %s at %zu", bytes, t->name, offset);
        t->pin = (xfer_memory_desc){fixture.device, t->memory.host + offset, .bytes = bytes};
        MUST(xfer_pin(&t->pin));
    }
}

static void trim(worker *w)
{
    (void)w;
    note("trim");
    MUST(xfer_trim(fixture.device));
}

void operate(worker *w)
{
    static void (*const operations[])(worker *) = {
        [PART_COPY] = copy,           [PART_BATCH] = batch,       [PART_FILL] = fill,
        [PART_LEASE] = visit_on_host, [PART_KERNEL] = run_kernel, [PART_PREFETCH] = prefetch,
        [PART_RENEW] = renew,         [PART_PIN] = pin_or_unpin,  [PART_TRIM] = trim,
    };
    static const stress_part usual[] = {
        PART_COPY,  PART_COPY,   PART_COPY,     PART_COPY,  PART_COPY, PART_COPY,
        PART_COPY,  PART_COPY,   PART_RENEW,    PART_RENEW, PART_FILL, PART_FILL,
        PART_LEASE, PART_KERNEL, PART_PREFETCH, PART_BATCH,
    };
    stress_part part = PART_TRIM;
    if (!chance(4 * world.rarely))
        part = chance(world.rarely) ? PART_PIN : usual[roll(COUNT(usual))];
    if (with(part))
        operations[part](w);
    else
        inspect(w, some_thing(w));
}
