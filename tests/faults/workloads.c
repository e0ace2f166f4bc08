/* The sweep's work on any backend: a short piece for each feature. */
#include "sweep.h"

#include <dlpack/dlpack.h>
#include <xfer/dlpack.h>

static xfer_view in(size_t bytes)
{
    return xfer_view_bytes(source, bytes);
}

static xfer_view out(size_t bytes)
{
    return xfer_view_bytes(result, bytes);
}

static bool offers(const scene *s, uint64_t feature)
{
    xfer_device_info info;
    assert_ok(xfer_device_get_info(s->device, &info));
    return info.features & feature;
}

static void opening(scene *s)
{
    xfer_queue_destroy(s->queue);
    xfer_device_close(s->device);
    s->queue = NULL;
    begin_faults(s);
    STEP(xfer_device_open(NULL, &s->device));
    STEP(xfer_queue_create(s->device, &s->queue));
}
WORKLOAD(opening, .strategy = "direct")

static void every_kind(scene *s)
{
    bool zero_copy = offers(s, XFER_FEATURE_ZERO_COPY);
    begin_faults(s);
    xfer_view last = in(SMALL);
    for (xfer_kind kind = XFER_AUTO; kind <= XFER_DEVICE; kind++) {
        if (kind == XFER_ZERO_COPY && !zero_copy)
            continue;
        STEP(xfer_alloc(kind, SMALL, &s->buffers[kind]));
        STEP(xfer_copy(xfer_view_of(s->buffers[kind]), last));
        last = xfer_view_of(s->buffers[kind]);
    }
    STEP(xfer_malloc(XFER_DEVICE, SMALL, &s->pointer));
    STEP(xfer_copy(xfer_view_bytes(s->pointer, SMALL), last));
    STEP(xfer_memcpy(result, s->pointer, SMALL));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(every_kind, .strategy = "direct", .disguise = "integrated")

static void freeing(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, 2 * MIB);
    assert_ok(xfer_pool_set_limit(s->device, XFER_DEVICE, 2 * MIB));
    begin_faults(s);
    for (size_t round = 0; round < 2; round++) {
        STEP(xfer_copy_async(s->queue, slice(device, 0, SMALL), in(SMALL)));
        STEP(xfer_copy_async(s->queue, out(SMALL), slice(device, 0, SMALL)));
        if (round)
            STEP(xfer_free_async(s->queue, s->buffers[0]));
        else
            xfer_free(s->buffers[0]);
        s->buffers[0] = NULL;
        STEP(xfer_alloc(XFER_DEVICE, 2 * MIB, &s->buffers[0]));
        assert_noise(result, SMALL, s->seed); /* At the limit, that has waited. */
        memset(result, 0, SMALL);
        device = xfer_view_of(s->buffers[0]);
    }
    STEP(xfer_trim(s->device));
}
WORKLOAD(freeing, .strategy = "direct")

static void staged_copies(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, WORK_BYTES);
    begin_faults(s);
    STEP(xfer_copy(device, in(WORK_BYTES)));
    STEP(xfer_copy(out(WORK_BYTES), device));
    assert_noise(result, WORK_BYTES, s->seed);
}
WORKLOAD(staged_copies, .strategy = "staged")

/* On CUDA these go behind gates. */
static void queued_copies(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, WORK_BYTES);
    begin_faults(s);
    STEP(xfer_fill_async(s->queue, device, "", 1));
    STEP(xfer_copy_async(s->queue, device, in(WORK_BYTES)));
    STEP(xfer_copy_async(s->queue, out(WORK_BYTES), device));
    STEP(xfer_queue_wait(s->queue));
    assert_noise(result, WORK_BYTES, s->seed);
}
WORKLOAD(queued_copies, .strategy = "staged")

static void host_copies(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, SMALL);
    xfer_view pinned = scene_buffer(s, XFER_PINNED, SMALL);
    begin_faults(s);
    STEP(xfer_copy_async(s->queue, device, in(SMALL)));
    STEP(xfer_copy_async(s->queue, pinned, device));
    STEP(xfer_copy_async(s->queue, out(SMALL), pinned));
    STEP(xfer_queue_wait(s->queue));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(host_copies, .strategy = "direct")

static void fences(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, SMALL);
    begin_faults(s);
    STEP(xfer_queue_create_with(&(xfer_queue_desc){.independent = true}, &s->other_queue));
    STEP(xfer_copy_async(s->queue, device, in(SMALL)));
    STEP(xfer_fence_create(s->queue, &s->fence));
    STEP(xfer_queue_after(s->other_queue, s->fence));
    bool reached = false;
    STEP(xfer_fence_poll(s->fence, &reached));
    xfer_fence_destroy(s->fence);
    s->fence = NULL;
    STEP(xfer_copy_async(s->other_queue, out(SMALL), device));
    STEP(xfer_fence_create(s->other_queue, &s->fence));
    STEP(xfer_fence_wait(s->fence));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(fences, .strategy = "direct")

static xfer_view rows_of(xfer_view bytes, ptrdiff_t pitch)
{
    return xfer_view_as_2d(bytes, 4, (xfer_dim2){256, 4}, pitch);
}

/* Up into padded rows, across to other ones, and back. */
static void strided_trip(scene *s, bool rearranged)
{
    xfer_view first = rows_of(scene_buffer(s, XFER_DEVICE, SMALL), 1536);
    xfer_view second = rows_of(scene_buffer(s, XFER_DEVICE, SMALL), 2048);
    if (rearranged)
        second = xfer_view_flip(second, 0);
    begin_faults(s);
    STEP(xfer_copy(first, in(4 * KIB)));
    STEP(xfer_copy_async(s->queue, second, first));
    STEP(xfer_copy_async(s->queue, out(4 * KIB), second));
    STEP(xfer_queue_wait(s->queue));
    assert_noise(result, 4 * KIB, s->seed);
}

static void rectangles(scene *s)
{
    strided_trip(s, false);
}
WORKLOAD(rectangles, .strategy = "direct")

static void packed_rows(scene *s)
{
    strided_trip(s, false);
}
WORKLOAD(packed_rows, .strategy = "staged")

static void relayed_copies(scene *s)
{
    strided_trip(s, true);
}
WORKLOAD(relayed_copies, .strategy = "relayed", .kernels = true)

static void batches(scene *s)
{
    enum { PIECES = 32, PIECE = 128 };
    xfer_view device = scene_buffer(s, XFER_DEVICE, SMALL);
    xfer_view from[PIECES], middle[PIECES], to[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        from[i] = slice(in(SMALL), i * PIECE, PIECE);
        middle[i] = slice(device, (PIECES - i) * 2 * PIECE, PIECE);
        to[i] = slice(out(SMALL), i * PIECE, PIECE);
    }
    begin_faults(s);
    STEP(xfer_copy_batch(s->queue, middle, from, PIECES));
    STEP(xfer_copy_batch(s->queue, to, middle, PIECES));
    STEP(xfer_queue_wait(s->queue));
    assert_noise(result, (size_t)PIECES * PIECE, s->seed);
}
WORKLOAD(batches, .kernels = true)

static void fills(scene *s)
{
    enum { ODD = 3, BYTES = ODD * 4096 };
    xfer_view device = scene_buffer(s, XFER_DEVICE, BYTES);
    xfer_view rows = xfer_view_as_2d(device, ODD, (xfer_dim2){8, 128}, (ptrdiff_t)32 * ODD);
    begin_faults(s);
    STEP(xfer_fill(device, source, ODD));
    STEP(xfer_fill_async(s->queue, rows, source + ODD, ODD));
    STEP(xfer_copy(out(BYTES), device));
    for (size_t i = 0; i < BYTES / ODD; i++)
        require(memcmp(result + i * ODD, source + (i % 32 < 8 ? ODD : 0), ODD) == 0);
}
WORKLOAD(fills, .kernels = true)

/* Writes through a host lease, takes one for kernels, and reads through another. */
static void lease_trip(scene *s, xfer_view view)
{
    xfer_lease lease;
    begin_faults(s);
    STEP(xfer_acquire(NULL, view, XFER_DISCARD, &lease));
    memcpy(lease.ptr, source, SMALL);
    STEP(xfer_release(&lease));
    STEP(xfer_prefetch(s->queue, slice(view, 0, KIB), XFER_TO_DEVICE));
    STEP(xfer_acquire(s->queue, view, XFER_WRITE, &lease));
    STEP(xfer_release(&lease));
    STEP(xfer_acquire(NULL, view, XFER_READ, &lease));
    assert_noise(lease.ptr, SMALL, s->seed);
    STEP(xfer_release(&lease));
}

static void device_leases(scene *s)
{
    lease_trip(s, scene_buffer(s, XFER_DEVICE, SMALL));
}
WORKLOAD(device_leases, .strategy = "direct")

static void pageable_leases(scene *s)
{
    lease_trip(s, scene_buffer(s, XFER_PAGEABLE, SMALL));
}
WORKLOAD(pageable_leases, .strategy = "direct")

static void zero_copy_leases(scene *s)
{
    lease_trip(s, scene_buffer(s, XFER_ZERO_COPY, SMALL));
}
WORKLOAD(zero_copy_leases, .strategy = "direct", .disguise = "integrated")

static void mirrors(scene *s)
{
    lease_trip(s, scene_buffer(s, XFER_AUTO, SMALL));
}
WORKLOAD(mirrors, .strategy = "direct")

static void copies_of_mirrors(scene *s)
{
    xfer_view first = scene_buffer(s, XFER_AUTO, SMALL);
    xfer_view second = scene_buffer(s, XFER_AUTO, SMALL);
    assert_ok(xfer_queue_create(s->device, &s->other_queue));
    begin_faults(s);
    STEP(xfer_fill_async(s->queue, first, "", 1));
    STEP(xfer_copy(first, in(SMALL)));
    STEP(xfer_copy_async(s->queue, second, first));
    STEP(xfer_copy_async(s->other_queue, out(SMALL), second));
    STEP(xfer_queue_wait(s->other_queue));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(copies_of_mirrors, .strategy = "direct")

static const xfer_memory_desc pins_made[] = {{.ptr = source, .bytes = SMALL, .read_only = true},
                                             {.ptr = result + KIB, .bytes = KIB},
                                             {.ptr = result, .bytes = SMALL}};
static size_t pin_count;

static void unpin_the_rest(void)
{
    while (pin_count)
        assert_ok(xfer_unpin(&pins_made[--pin_count]));
}

static void pins(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, SMALL);
    s->undo = unpin_the_rest;
    begin_faults(s);
    for (; pin_count < COUNT(pins_made); pin_count++)
        STEP(xfer_pin(&pins_made[pin_count]));
    STEP(xfer_copy_async(s->queue, device, in(SMALL)));
    STEP(xfer_copy_async(s->queue, out(SMALL), device));
    for (; pin_count; pin_count--)
        STEP(xfer_unpin(&pins_made[pin_count - 1]));
    STEP(xfer_queue_wait(s->queue));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(pins, .strategy = "direct", .disguise = "cpu")

static void wrapped_memory(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, SMALL);
    begin_faults(s);
    STEP(xfer_wrap_host(&(xfer_memory_desc){.ptr = source, .bytes = SMALL}, &s->buffers[1], NULL));
    STEP(xfer_copy_async(s->queue, device, xfer_view_of(s->buffers[1])));
    STEP(xfer_copy(out(SMALL), device));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(wrapped_memory, .strategy = "direct")

static void tensors(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, SMALL);
    DLManagedTensorVersioned *tensor = NULL;
    xfer_view imported;
    begin_faults(s);
    STEP(xfer_dlpack_export(&(xfer_dlpack_desc){.code = kDLUInt, .bits = 8}, device, &tensor));
    if (!SUCCEEDS(s, xfer_dlpack_import(s->device, tensor, &s->buffers[1], &imported))) {
        tensor->deleter(tensor);
        return;
    }
    STEP(xfer_copy_async(s->queue, imported, in(SMALL)));
    STEP(xfer_copy_async(s->queue, out(SMALL), imported));
    xfer_free(s->buffers[1]);
    s->buffers[1] = NULL;
    STEP(xfer_queue_wait(s->queue));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(tensors, .strategy = "direct")

static void spans(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, SMALL);
    xfer_times times;
    begin_faults(s);
    STEP(xfer_queue_create_with(&(xfer_queue_desc){.timed = true}, &s->other_queue));
    STEP(xfer_span_begin(s->other_queue, "trip", &s->span));
    STEP(xfer_copy_async(s->other_queue, device, in(SMALL)));
    STEP(xfer_copy_async(s->other_queue, out(SMALL), device));
    STEP(xfer_span_end(s->span));
    STEP(xfer_span_get_times(s->span, &times));
    require(times.device_seconds >= 0 || refused_request());
    STEP(xfer_queue_wait(s->other_queue));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(spans, .strategy = "direct")

static void tracing(scene *s)
{
    char *json = NULL;
    xfer_trace_enable(true); /* The file is given up at its first failure. */
    begin_faults(s);
    STEP(xfer_buffer_create(&(xfer_buffer_desc){XFER_DEVICE, SMALL, .name = "frame"},
                            &s->buffers[0]));
    STEP(xfer_copy(xfer_view_of(s->buffers[0]), in(SMALL)));
    STEP(xfer_copy_async(s->queue, out(SMALL), xfer_view_of(s->buffers[0])));
    STEP(xfer_queue_wait(s->queue));
    assert_noise(result, SMALL, s->seed);
    xfer_trace_flush();
    STEP(xfer_get_stats_json(s->device, &json));
    require(strstr(json, "frame") && strrchr(json, '}'));
    free_for_libxfer(json);
}
WORKLOAD(tracing, .strategy = "direct", .variable = {"XFER_TRACE", "faults-trace.json"})

static void warming_up(scene *s)
{
    xfer_view device = scene_buffer(s, XFER_DEVICE, KIB);
    begin_faults(s);
    STEP(xfer_device_warm_up(s->device, &(xfer_warm_up_desc){.pinned_bytes = MIB}));
    STEP(xfer_copy(xfer_view_flip(device, 0), in(KIB)));
    STEP(xfer_copy(out(KIB), xfer_view_flip(device, 0)));
    assert_noise(result, KIB, s->seed);
}
WORKLOAD(warming_up, .variable = {"XFER_PROFILE", ""}, .long_running = true)

static const test_case cases[] = {
    TEST(sweep_opening),        TEST(sweep_every_kind),        TEST(sweep_freeing),
    TEST(sweep_staged_copies),  TEST(sweep_queued_copies),     TEST(sweep_host_copies),
    TEST(sweep_fences),         TEST(sweep_rectangles),        TEST(sweep_packed_rows),
    TEST(sweep_relayed_copies), TEST(sweep_batches),           TEST(sweep_fills),
    TEST(sweep_device_leases),  TEST(sweep_pageable_leases),   TEST(sweep_zero_copy_leases),
    TEST(sweep_mirrors),        TEST(sweep_copies_of_mirrors), TEST(sweep_pins),
    TEST(sweep_wrapped_memory), TEST(sweep_tensors),           TEST(sweep_spans),
    TEST(sweep_tracing),        TEST(sweep_warming_up),
};

const test_subject workloads_subject = ISOLATED_SUBJECT("workloads", cases);
