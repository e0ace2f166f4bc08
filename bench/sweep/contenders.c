#include "sweep/contenders.h"

#include "families.h"
#include "problem.h"

/* Beyond this the driver's two ways are the same, and pinning a reference takes too long. */
#define MOST_FOR_EXTRAS (256 * MIB)

_Static_assert(RAW_STREAMS > 2 * SWEEP_MAX_THREADS, "each flow has two streams");

void flow_use_stream(const stage *s, const flow *f, size_t which_of_two)
{
    if (s->session->driver->use_stream)
        s->session->driver->use_stream(1 + 2 * f->number + which_of_two % 2);
}

static bool is_contiguous(raw_box box, xfer_dim3 extent)
{
    return (extent.y == 1 || box.row_pitch == extent.x) &&
           (extent.z == 1 || box.slice_pitch == extent.x * extent.y);
}

void driver_copy_async(const baseline *driver, raw_box dst, raw_box src, xfer_dim3 extent)
{
    if (is_contiguous(dst, extent) && is_contiguous(src, extent))
        driver->copy_async(dst.first, src.first, extent.x * extent.y * extent.z);
    else
        driver->copy_box_async(dst, src, extent);
}

static bool allocates(const stage *s)
{
    return s->which->direction == SWEEP_ALLOC;
}

static void allocate_and_free(const stage *s, bench_style style, bool with_xfer)
{
    bench_case which = {.style = style, .dst = s->which->kind, .bytes = s->which->bytes};
    alloc_and_free_once(s->session, &which, with_xfer);
}

/* Making the views is part of what a copy costs. No contender's arrays for a batch are timed. */
static void begin_with_xfer(const stage *s, const flow *f, stage_home home)
{
    (void)home;
    sweep_style style = s->which->style;
    if (allocates(s))
        allocate_and_free(s, style == SWEEP_QUEUED ? BENCH_ORDERED : BENCH_HANDED_OUT, true);
    else if (style == SWEEP_BATCHED)
        succeeded(xfer_copy_batch(f->queue, f->views[f->dst], f->views[f->src], s->entries));
    else if (style == SWEEP_QUEUED)
        succeeded(
            xfer_copy_async(f->queue, stage_view(s, f, f->dst, 0), stage_view(s, f, f->src, 0)));
    else
        succeeded(xfer_copy(stage_view(s, f, f->dst, 0), stage_view(s, f, f->src, 0)));
}

static void wait_for_xfer(const stage *s, const flow *f, stage_home home)
{
    (void)home;
    if (s->which->style != SWEEP_BLOCKING && !allocates(s))
        succeeded(xfer_queue_wait(f->queue));
}

static raw_box entry_of(const stage *s, const flow *f, stage_home home, stage_end end, size_t entry)
{
    return stage_raw(s, f, home, end, s->entry_at[end][entry]);
}

static void begin_with_driver(const stage *s, const flow *f, stage_home home)
{
    const baseline *driver = s->session->driver;
    flow_use_stream(s, f, 0);
    if (allocates(s)) {
        allocate_and_free(s, BENCH_HANDED_OUT, false);
        return;
    }
    for (size_t i = 0; i < s->entries; i++)
        driver_copy_async(driver, entry_of(s, f, home, f->dst, i), entry_of(s, f, home, f->src, i),
                          s->entry_extent);
    if (driver->flush && s->flow_count > s->which->threads)
        driver->flush();
}

static void wait_for_driver(const stage *s, const flow *f, stage_home home)
{
    (void)home;
    flow_use_stream(s, f, 0);
    if (!allocates(s))
        s->session->driver->wait();
}

static void copy_blocking(const stage *s, const flow *f, stage_home home)
{
    flow_use_stream(s, f, 0);
    s->session->driver->copy(entry_of(s, f, home, f->dst, 0).first,
                             entry_of(s, f, home, f->src, 0).first, s->which->bytes);
}

/* Only the flow's own thread touches its item. */
static bool registered[SWEEP_MAX_THREADS];

static void register_and_begin(const stage *s, const flow *f, stage_home home)
{
    raw_memory outer = stage_raw(s, f, home, OUTER, 0).first;
    registered[f->number] = s->session->driver->pin(outer, s->regions[OUTER].bytes);
    begin_with_driver(s, f, home);
}

static void wait_and_unregister(const stage *s, const flow *f, stage_home home)
{
    wait_for_driver(s, f, home);
    if (registered[f->number])
        s->session->driver->unpin(stage_raw(s, f, home, OUTER, 0).first);
}

static void begin_batch_call(const stage *s, const flow *f, stage_home home)
{
    (void)home;
    flow_use_stream(s, f, 0);
    s->session->driver->copy_batch_async(
        &(raw_batch){f->addresses[f->dst], f->addresses[f->src], s->entry_bytes, s->entries,
                     f->src == OUTER ? s->which->kind : XFER_DEVICE});
}

static void allocate_async(const stage *s, const flow *f, stage_home home)
{
    (void)home;
    flow_use_stream(s, f, 0);
    if (!s->session->driver->alloc_free_async(s->which->bytes))
        problem_set(BENCH_NOT_RUN, "the driver has no stream-ordered pool");
}

static bool always(const stage *s)
{
    (void)s;
    return true;
}

static bool is_small_anchor(const stage *s)
{
    return s->which->anchor && s->which->bytes <= MOST_FOR_EXTRAS;
}

static bool has_blocking_call(const stage *s)
{
    const sweep_case *which = s->which;
    return which->style == SWEEP_BLOCKING && !which->strided && !allocates(s) &&
           which->bytes < MOST_FOR_EXTRAS;
}

static bool is_pageable(const stage *s)
{
    return s->which->kind == XFER_PAGEABLE;
}

static bool can_register(const stage *s)
{
    return is_pageable(s) && s->session->driver->pin;
}

static bool gains_by_packing(const stage *s)
{
    return is_pageable(s) || (s->which->strided && s->which->kind != XFER_DEVICE &&
                              !box_is_packed(&s->which->box, s->places[OUTER]));
}

static bool has_batch_call(const stage *s)
{
    return s->which->style == SWEEP_BATCHED && !s->which->strided &&
           s->session->driver->copy_batch_async;
}

static bool has_async_pool(const stage *s)
{
    return allocates(s) && s->which->kind == XFER_DEVICE && s->session->driver->alloc_free_async;
}

const contender contenders[SWEEP_CONTENDERS] = {
    [SWEEP_PINNED] = {"pinned", IN_PINNED, is_small_anchor, NULL, begin_with_driver,
                      wait_for_driver},
    [SWEEP_XFER] = {"libxfer", IN_XFER, always, NULL, begin_with_xfer, wait_for_xfer},
    [SWEEP_DRIVER] = {"driver", IN_DRIVER, always, NULL, begin_with_driver, wait_for_driver},
    [SWEEP_DRIVER_BLOCKING] = {"driver-blocking", IN_DRIVER, has_blocking_call, NULL, copy_blocking,
                               NULL},
    [SWEEP_REGISTER] = {"register", IN_DRIVER, can_register, NULL, register_and_begin,
                        wait_and_unregister},
    [SWEEP_HUGE_PAGES] = {"huge-pages", IN_HUGE_PAGES, is_pageable, NULL, begin_with_driver,
                          wait_for_driver},
    [SWEEP_PIPELINE] = {"pipeline", IN_DRIVER, gains_by_packing, pipeline_prepare, pipeline_run,
                        NULL},
    [SWEEP_BATCH_CALL] = {"batch-call", IN_DRIVER, has_batch_call, NULL, begin_batch_call,
                          wait_for_driver},
    [SWEEP_ALLOC_ASYNC] = {"alloc-async", IN_DRIVER, has_async_pool, NULL, allocate_async, NULL},
};

const char *sweep_contender_name(sweep_contender who)
{
    return contenders[who].name;
}
