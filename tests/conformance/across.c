/* Copies between the device and every other one that the machine has, a second context on the
 * device included. */
#include "dice.h"
#include "shapes.h"
#include "wrapping.h"

#include <string.h>
#if XFER_HAVE_CUDA
#include "app_cuda.h"
#include <xfer/cuda.h>
#endif
#if XFER_HAVE_OPENCL
#include "app_opencl.h"
#include <xfer/opencl.h>
#endif

static struct {
    xfer_device *device;
    xfer_device_info info;
} others[16];
static size_t other_count;

static void add_other(xfer_device *device)
{
    others[other_count].device = device;
    assert_ok(xfer_device_get_info(device, &others[other_count].info));
    print_message("testing with %s (%s)\n", others[other_count].info.name,
                  others[other_count].info.model);
    other_count++;
}

static xfer_device *second_context(void)
{
    xfer_device *device = NULL;
#if XFER_HAVE_CUDA
    if (on_cuda()) {
        CUcontext context = NULL;
        assert_cuda(cu_extra.cuCtxCreate_v2(&context, 0, fixture.info.ordinal));
        cuda_pop();
        assert_ok(xfer_cuda_wrap_context(context, &device));
    }
#endif
#if XFER_HAVE_OPENCL
    if (on_opencl()) {
        cl_device_id id = NULL;
        assert_ok(xfer_opencl_device(fixture.device, &id));
        cl_context context = cl.clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
        assert_ok(xfer_opencl_wrap_context(context, id, &device));
        assert_opencl(cl.clReleaseContext(context));
    }
#endif
    return device;
}

/* Opening is slow, so they stay open. That is why this subject is the last. */
static void open_all(void)
{
    xfer_device_info listed[COUNT(others)];
    size_t count = 0;
    if (other_count)
        return;
    add_other(second_context());
    assert_ok(xfer_device_list(listed, COUNT(listed), &count));
    for (size_t i = 0; i < count && other_count < COUNT(others); i++) {
        xfer_device *device = NULL;
        if (listed[i].backend == XFER_BACKEND_HOST || !strcmp(listed[i].name, fixture.info.name))
            continue;
        assert_ok(xfer_device_open(listed[i].name, &device));
        add_other(device);
    }
}

static bool share_events(size_t other)
{
    return on_cuda() && others[other].info.backend == XFER_BACKEND_CUDA;
}

/* Device memory, with a host array that holds what it should. */
typedef struct {
    xfer_buffer *buffer;
    test_memory *model;
    region in_model;
    xfer_view view;
} twin;

static twin new_twin(xfer_device *device, xfer_view shape, size_t grain)
{
    twin t = {.in_model = place_at_random(shape, grain, MEMORY_GUARDED)};
    t.model = t.in_model.memory;
    t.buffer = new_buffer_on(device, XFER_DEVICE, t.model->bytes);
    assert_ok(xfer_copy(xfer_view_of(t.buffer), t.model->view));
    t.view = t.in_model.view;
    t.view.buffer = t.buffer;
    t.view.origin -= (uintptr_t)t.model->host;
    return t;
}

/* Each direction, blocking and on a queue of either device. */
enum { WAYS = 6 };

static void try_across(size_t other, size_t way, view_pair views, xfer_strategy strategy)
{
    xfer_device *devices[] = {fixture.device, others[other].device};
    describe_more(", with %s, way %zu", others[other].info.name, way);
    twin dst = new_twin(devices[way % 2], views.dst, views.grain);
    twin src = new_twin(devices[1 - way % 2], views.src, views.grain);
    xfer_copy_desc desc = {way < 2 ? NULL : new_queue_on(devices[way / 4]), .strategy = strategy};
    expect_copy(dst.in_model, src.in_model);
    assert_ok(xfer_copy_with(&desc, dst.view, src.view));
    if (desc.queue)
        assert_ok(xfer_queue_wait(desc.queue));
    assert_ok(xfer_copy(dst.model->view, xfer_view_of(dst.buffer)));
    assert_was_as_expected(dst.model, dst.model->host);
    fixture_clean_up();
}

static view_pair linear(size_t bytes)
{
    xfer_view view = packed(bytes, (xfer_dim3){1, 1, 1});
    return (view_pair){view, view, 1};
}

static void linear_copies_arrive_by_either_route(void)
{
    static const size_t sizes[] = {2 * MIB + 7, 512 * KIB + 1, 1};
    open_all();
    size_t pairs = other_count * WAYS;
    for (size_t n = 0; next_case(&n, pairs * (TEST_SANITIZED ? 1 : COUNT(sizes)));)
        try_across(n / WAYS % other_count, n % WAYS, linear(sizes[(n - 1) / pairs % COUNT(sizes)]),
                   one_in(2) ? XFER_STRATEGY_STAGED : XFER_STRATEGY_AUTO);
}

static void strided_copies_arrive(void)
{
    open_all();
    /* So that every device has kernels if the fixture's has, as random_views() supposes. */
    for (size_t i = 0; i < other_count; i++)
        assert_ok(xfer_device_warm_up(others[i].device, NULL));
    for (size_t n = 0; next_case(&n, other_count * WAYS * 3);) {
        size_t bytes = n / WAYS % 3 || TEST_SANITIZED ? 32 * random_size(2 * KIB) : 3 * MIB;
        try_across(n / WAYS / 3 % other_count, n % WAYS, random_views(bytes, FEW_CALLS),
                   XFER_STRATEGY_AUTO);
    }
}

static size_t pinned_bytes(xfer_device *device)
{
    xfer_pool_stats stats;
    assert_ok(xfer_pool_get_stats(device, XFER_PINNED, &stats));
    return stats.reserved_bytes;
}

/* There and back again, several times, behind the application's work. */
static void check_queue_order(size_t other, xfer_strategy strategy, size_t bytes)
{
    describe_case("with %s, strategy %d", others[other].info.name, (int)strategy);
    test_memory *src = new_memory(MEMORY_PINNED, bytes);
    test_memory *dst = new_memory(MEMORY_PINNED, bytes);
    test_memory *a = new_memory(MEMORY_DEVICE, bytes);
    test_memory *b = new_memory(MEMORY_DEVICE, bytes);
    xfer_buffer *there = NULL;
    xfer_buffer_desc where = {XFER_DEVICE, bytes, .device = others[other].device};
    assert_ok(xfer_buffer_create(&where, &there));
    xfer_copy_desc desc = {new_independent_queue(), .strategy = strategy};
    void *stream = fixture.app->stream_of(desc.queue);

    hold_stream(stream);
    app_writes(stream, a, src);
    if (!share_events(other))
        hold_release_soon();
    assert_ok(xfer_copy_with(&desc, xfer_view_of(there), a->view));
    assert_ok(xfer_copy_with(&desc, b->view, xfer_view_of(there)));
    size_t reserved = pinned_bytes(fixture.device);
    for (int round = 0; round < 3; round++)
        assert_ok(xfer_copy_with(&desc, b->view, xfer_view_of(there)));
    assert_int_equal(pinned_bytes(fixture.device), reserved);
    app_reads(stream, b, dst);
    xfer_free(there);
    there = new_buffer_on(where.device, XFER_DEVICE, bytes);
    if (!share_events(other))
        assert_ok(xfer_fill(xfer_view_of(there), "", 1));
    hold_release();
    assert_ok(xfer_queue_wait(desc.queue));
    assert_holds(dst, src->seed);
    fixture_clean_up();
}

static void a_queued_copy_keeps_its_place_in_bounded_memory(void)
{
    open_all();
    for (size_t other = 0; other < other_count; other++) {
        check_queue_order(other, XFER_STRATEGY_AUTO, 3 * MIB);
        check_queue_order(other, XFER_STRATEGY_STAGED, 3 * MIB);
    }
}

static void a_blocking_copy_or_a_fence_waits_for_the_other_devices_work(void)
{
    open_all();
    for (size_t n = 0; n < 2 * other_count; n++) {
        xfer_device *other = others[n / 2].device;
        test_memory *src = new_memory(MEMORY_PINNED, MIB);
        test_memory *dst = new_memory(MEMORY_GUARDED, MIB);
        test_memory *here = new_memory(MEMORY_DEVICE, MIB);
        xfer_view there = xfer_view_of(new_buffer_on(other, XFER_DEVICE, MIB));
        xfer_queue *queue = new_queue();
        xfer_queue *theirs = n % 2 ? new_queue_on(other) : NULL;
        hold_queue(queue);
        app_writes(fixture.app->stream_of(queue), here, src);
        if (theirs && share_events(n / 2))
            assert_ok(xfer_queue_after(theirs, new_fence(queue)));
        hold_release_soon();
        if (theirs && !share_events(n / 2))
            assert_ok(xfer_queue_after(theirs, new_fence(queue)));
        copy_and_wait(theirs, there, here->view);
        assert_ok(xfer_copy(dst->view, there));
        assert_holds(dst, src->seed);
        fixture_clean_up();
    }
}

static void a_long_copy_takes_little_pinned_memory(void)
{
    open_all();
    const size_t bytes = (on_a_large_gpu() ? 256 : 20) * MIB;
    for (size_t other = 0; other < other_count; other++) {
        xfer_device *device = others[other].device;
        xfer_view here = xfer_view_of(new_buffer(XFER_DEVICE, bytes));
        xfer_view there = xfer_view_of(new_buffer_on(device, XFER_DEVICE, bytes));
        test_memory *end = new_memory(MEMORY_GUARDED, KIB);
        xfer_copy_desc desc = {.strategy = XFER_STRATEGY_STAGED};
        xfer_plan plan;
        assert_ok(xfer_trim(device));
        assert_ok(xfer_trim(fixture.device));
        size_t before = pinned_bytes(device) + pinned_bytes(fixture.device);
        assert_ok(xfer_copy(slice(here, bytes - KIB, KIB), end->view));
        size_t seed = end->seed;
        memory_scramble(end);
        assert_ok(xfer_copy_plan(&desc, there, here, &plan));
        assert_int_equal(plan.chosen.strategy, XFER_STRATEGY_STAGED);
        assert_ok(xfer_copy_with(&desc, there, here));
        assert_true(pinned_bytes(device) + pinned_bytes(fixture.device) <= before + 16 * MIB);
        assert_ok(xfer_copy(end->view, slice(there, bytes - KIB, KIB)));
        assert_holds(end, seed);
        fixture_clean_up();
    }
}

static void a_batch_mixes_them_with_other_copies(void)
{
    enum { PIECE = 256, PIECES = 8, BYTES = PIECE * PIECES };
    open_all();
    for (size_t other = 0; other < other_count; other++) {
        test_memory *here = new_memory(MEMORY_DEVICE, BYTES);
        test_memory *host = new_memory(MEMORY_GUARDED, BYTES);
        test_memory *dst = new_memory(MEMORY_DEVICE, 2 * (size_t)BYTES);
        xfer_view there = xfer_view_of(new_buffer_on(others[other].device, XFER_DEVICE, BYTES));
        xfer_queue *queue = new_queue();
        xfer_view to[2 * PIECES];
        xfer_view from[2 * PIECES];
        for (size_t i = 0; i < COUNT(to); i++) {
            to[i] = slice(dst->view, i % 2 * BYTES + i / 2 * PIECE, PIECE);
            from[i] = slice(i % 2 ? there : host->view, i / 2 * PIECE, PIECE);
        }
        assert_ok(xfer_copy_batch(queue, &there, &here->view, 1));
        assert_ok(xfer_copy_batch(queue, to, from, COUNT(to)));
        assert_ok(xfer_queue_wait(queue));
        assert_noise(memory_read(dst), BYTES, host->seed);
        assert_noise(memory_read(dst) + BYTES, BYTES, here->seed);
    }
}

static void a_queue_of_neither_device_and_a_wrong_strategy_are_refused(void)
{
    open_all();
    test_memory *here = new_memory(MEMORY_DEVICE, KIB);
    xfer_view there = xfer_view_of(new_buffer_on(others[0].device, XFER_DEVICE, KIB));
    xfer_copy_desc desc = {new_queue(), .strategy = XFER_STRATEGY_CPU};
    assert_refused(xfer_copy_async(new_queue_on(new_device("host")), here->view, there),
                   XFER_ERROR_UNSUPPORTED, "host");
    assert_refused(xfer_copy_with(&desc, here->view, there), XFER_ERROR_UNSUPPORTED,
                   "between devices");
    assert_ok(xfer_queue_wait(desc.queue));
    assert_untouched(here);
}

static const test_case cases[] = {
    TEST_IF(on_accelerator, linear_copies_arrive_by_either_route),
    TEST_IF(on_accelerator, strided_copies_arrive),
    TEST_IF(on_accelerator, a_queued_copy_keeps_its_place_in_bounded_memory),
    TEST_IF(on_accelerator, a_blocking_copy_or_a_fence_waits_for_the_other_devices_work),
    TEST_IF(on_accelerator, a_long_copy_takes_little_pinned_memory),
    TEST_IF(on_accelerator, a_batch_mixes_them_with_other_copies),
    TEST_IF(on_accelerator, a_queue_of_neither_device_and_a_wrong_strategy_are_refused),
};

const test_subject across_subject = SUBJECT("across", cases);
