/* The habits of NVIDIA's driver: that the layer has them, and that libxfer works round them. */
#include "app_opencl.h"
#include "copier.h"
#include "model.h"
#include "subjects.h"

#include <xfer/opencl.h>

static void the_layer_reads_a_small_pageable_source_at_once(void)
{
    static const struct {
        memory_sort sort;
        size_t bytes;
        bool at_once;
    } writes[] = {{MEMORY_MALLOC, 64 * KIB, true},
                  {MEMORY_MALLOC, 64 * KIB + 1, false},
                  {MEMORY_PINNED, KIB, false}};
    open_as("nvidia");
    assert_true(on_nvidia_opencl());
    void *stream = fixture.app->stream_of(new_queue());
    for (size_t i = 0; i < COUNT(writes); i++) {
        test_memory *src = new_memory(writes[i].sort, writes[i].bytes);
        test_memory *dst = new_memory(MEMORY_DEVICE, src->bytes);
        size_t early = src->seed;
        hold_stream(stream);
        fixture.app->upload(stream, dst->buffer, src->host, src->bytes);
        memory_scramble(src);
        hold_release();
        fixture.app->finish(stream);
        assert_holds(dst, writes[i].at_once ? early : src->seed);
    }
}

/* The upload is blocking if its queue is NULL. */
static void check_upload_after_download(xfer_queue *down, xfer_queue *up)
{
    test_memory *src = new_memory(MEMORY_DEVICE, KIB);
    test_memory *between = new_memory(MEMORY_MALLOC, KIB);
    test_memory *dst = new_memory(MEMORY_DEVICE, KIB);
    hold_queue(down);
    assert_ok(xfer_copy_async(down, between->view, src->view));
    if (up && up != down)
        assert_ok(xfer_queue_after(up, new_fence(down)));
    hold_release_soon();
    copy_and_wait(up, dst->view, between->view);
    assert_holds(dst, src->seed);
}

static void a_small_upload_waits_for_the_download_that_writes_its_source(void)
{
    open_as("nvidia");
    xfer_queue *queue = new_queue();
    check_upload_after_download(queue, queue);
    check_upload_after_download(queue, new_queue());
    check_upload_after_download(queue, NULL);
}

static void a_small_upload_does_not_wait_for_other_downloads(void)
{
    open_as("nvidia");
    test_memory *host = new_memory(MEMORY_MALLOC, 2 * KIB);
    test_memory *device = new_memory(MEMORY_DEVICE, KIB);
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, slice(host->view, KIB, KIB), device->view));
    assert_ok(xfer_copy_async(queue, device->view, slice(host->view, 0, KIB)));
    hold_release();
    assert_ok(xfer_queue_wait(queue));
    assert_holds(device, host->seed);
    assert_noise(host->host + KIB, KIB, device->seed);
}

/* Makes the copies meet behind a held queue, so that they and the next ones go in convoys. The
 * `failing` transfer is refused, unless that is 0. */
static void copy_together(copier *copiers, size_t count, long failing)
{
    hold_queue(new_queue());
    opencl_layer_fail_transfer(failing);
    long queues = opencl_layer_get_state().queues;
    copiers_start(copiers, count);
    /* Each one that finds another there makes a command queue. */
    while (opencl_layer_get_state().queues < queues + (long)count - 1 && !hold_is_over())
        sleep_us(200);
    hold_release_soon();
    copiers_join(copiers, count);
}

static copier new_download(void)
{
    return (copier){new_memory(MEMORY_PINNED, KIB), .src = new_memory(MEMORY_DEVICE, KIB)};
}

static void a_refused_transfer_in_a_convoy_fails_one_copy(void)
{
    copier copiers[5];
    open_as("nvidia");
    for (size_t i = 0; i < COUNT(copiers); i++)
        copiers[i] = new_download();
    copy_together(copiers, COUNT(copiers), 3);
    size_t failures = 0;
    for (copier *c = copiers; c < copiers + COUNT(copiers); c++) {
        if (c->status == XFER_OK) {
            assert_string_equal(c->message, "");
            assert_holds(c->dst, c->src->seed);
            continue;
        }
        failures++;
        assert_int_equal(c->status, XFER_ERROR_DRIVER);
        assert_non_null(strstr(c->message, "xfer_copy: clEnqueueReadBuffer"));
        assert_untouched(c->dst);
    }
    assert_int_equal(failures, 1);
    assert_int_equal(copy_stats().direct.calls, COUNT(copiers) - 1);

    /* A parcel's ring serves again after a refusal. */
    test_memory *pageable = new_memory(MEMORY_GUARDED, KIB);
    const xfer_copy_desc staged = {.strategy = XFER_STRATEGY_STAGED};
    assert_ok(xfer_copy_with(&staged, pageable->view, copiers[0].src->view));
    opencl_layer_fail_transfer(1);
    assert_refused(xfer_copy_with(&staged, pageable->view, copiers[1].src->view), XFER_ERROR_DRIVER,
                   "CL_OUT_OF_RESOURCES");
    assert_holds(pageable, copiers[0].src->seed);
    assert_ok(xfer_copy_with(&staged, pageable->view, copiers[1].src->view));
    assert_holds(pageable, copiers[1].src->seed);
    assert_int_equal(copy_stats().staged.calls, 2);
    assert_closes_cleanly();
}

/* A kernel packs the column into scratch, and a parcel has to come behind it. */
static void a_relayed_download_keeps_its_order_among_convoys(void)
{
    const xfer_dim2 column = {4, 4096};
    const xfer_copy_desc relayed = {.strategy = XFER_STRATEGY_RELAYED};
    setenv("XFER_PROFILE", "default", 1);
    open_as("nvidia");
    region src = new_region(MEMORY_DEVICE, xfer_view_2d(NULL, 1, column, 64));
    region dst = new_region(MEMORY_GUARDED, xfer_view_2d(NULL, 1, column, 0));
    assert_ok(xfer_copy_with(&relayed, dst.view, src.view));
    copier copiers[] = {new_download(), new_download()};
    copy_together(copiers, COUNT(copiers), 0);

    memory_scramble(src.memory);
    expect_copy(dst, src);
    xfer_stats before = copy_stats();
    long overtakings = opencl_layer_get_state().overtakings;
    assert_ok(xfer_copy_with(&relayed, dst.view, src.view));
    assert_int_equal(opencl_layer_get_state().overtakings, overtakings);
    assert_int_equal(copy_stats_since(before).kernel.calls, 1);
    assert_int_equal(copy_stats_since(before).staged.calls, 1);
    assert_as_expected(dst.memory);
}

/* Only a few pages of the buffer are ever touched. */
static void fills_reach_past_two_gib(void)
{
    static const char pattern[] = "0123456789abcdef";
    static const size_t widths[] = {1, 3, 16};
    const size_t edge = 2 * GIB;
    const size_t bytes = 48;
    open_as("nvidia");
    xfer_buffer *buffer = new_buffer(XFER_DEVICE, edge + MIB);
    xfer_view around = slice(xfer_view_of(buffer), edge - KIB, 2 * KIB);
    test_memory *seen = new_memory(MEMORY_MALLOC, 2 * KIB);
    cl_mem mem = NULL;
    assert_ok(xfer_opencl_mem(buffer, &mem));
    assert_int_equal(
        cl.clEnqueueFillBuffer(fixture.app->own_stream(), mem, "", 1, edge - 1, 1, 0, NULL, NULL),
        CL_OUT_OF_RESOURCES);

    for (size_t i = 0; i < COUNT(widths); i++) {
        for (size_t offset = KIB - bytes; offset <= KIB + bytes; offset += bytes / 3) {
            describe_case("a pattern of %zu at byte %zu", widths[i], edge - KIB + offset);
            memory_scramble(seen);
            assert_ok(xfer_copy(around, seen->view));
            assert_ok(xfer_fill(slice(around, offset, bytes), pattern, widths[i]));
            assert_ok(xfer_copy(seen->view, around));
            const uint8_t *filled = read_changed_range(seen, offset, bytes);
            for (size_t at = 0; at < bytes; at += widths[i])
                assert_memory_equal(filled + at, pattern, widths[i]);
        }
    }
    assert_closes_cleanly();
}

static void rectangles_reach_past_two_gib(void)
{
    const xfer_dim2 extent = {8 * KIB, 64};
    open_as("nvidia");
    xfer_view whole = xfer_view_of(new_buffer(XFER_DEVICE, 2 * GIB + MIB));
    xfer_view near = xfer_view_as_2d(whole, 1, extent, 16 * KIB);
    xfer_view far = xfer_view_as_2d(slice(whole, 2 * GIB, MIB), 1, extent, 16 * KIB);
    test_memory *from = new_memory(MEMORY_PINNED, extent.x * extent.y);
    test_memory *to = new_memory(MEMORY_PINNED, from->bytes);
    const xfer_copy_desc direct = {.strategy = XFER_STRATEGY_DIRECT};
    assert_ok(xfer_copy_with(&direct, far, from->view));
    assert_ok(xfer_copy_with(&direct, to->view, far));
    assert_holds(to, from->seed);

    /* The planner knows that each row there is a call. */
    xfer_plan plans[2];
    assert_ok(xfer_copy_plan(&direct, near, from->view, &plans[0]));
    assert_ok(xfer_copy_plan(&direct, far, from->view, &plans[1]));
    require(plans[1].chosen.seconds > 2 * plans[0].chosen.seconds);
}

static void a_far_fill_needs_a_kernel_or_scratch(void)
{
    opencl_layer_refuse_builds(true);
    open_as("nvidia");
    xfer_view far = slice(xfer_view_of(new_buffer(XFER_DEVICE, 2 * GIB + MIB)), 2 * GIB, KIB);
    test_memory *seen = new_memory(MEMORY_MALLOC, KIB);
    opencl_layer_refuse_buffers(true);
    assert_int_equal(xfer_fill(far, "x", 1), XFER_ERROR_OUT_OF_MEMORY);
    assert_non_null(strstr(xfer_last_error(), "needs scratch"));
    opencl_layer_refuse_buffers(false);
    assert_ok(xfer_fill(far, "x", 1));
    assert_ok(xfer_copy(seen->view, far));
    for (size_t i = 0; i < KIB; i++)
        assert_int_equal(seen->host[i], 'x');
}

static void kernels_find_a_pinned_buffer_within_its_slab(void)
{
    const xfer_dim2 extent = {8, 64};
    const xfer_copy_desc by_kernel = {.strategy = XFER_STRATEGY_KERNEL};
    open_as("nvidia");
    test_memory *neighbour = new_memory(MEMORY_PINNED, KIB);
    test_memory *src = new_memory(MEMORY_PINNED, KIB);
    test_memory *dst = new_memory(MEMORY_PINNED, KIB);
    xfer_view device = new_memory(MEMORY_DEVICE, KIB / 2)->view;
    assert_ok(xfer_copy_with(&by_kernel, device, xfer_view_as_2d(src->view, 1, extent, 16)));
    assert_ok(xfer_copy_with(&by_kernel, xfer_view_as_2d(dst->view, 1, extent, 16), device));
    for (size_t row = 0; row < extent.y; row++)
        assert_memory_equal(dst->host + 16 * row, src->host + 16 * row, extent.x);
    assert_untouched(neighbour);
    assert_int_equal(opencl_layer_get_state().sub_buffers_made, 0);
}

/* The driver crashes if one is made or released while a kernel uses another of the same buffer. */
static void no_sub_buffer_is_ever_made(void)
{
    open_as("nvidia");
    for (size_t bytes = 1; bytes <= 4 * MIB; bytes = bytes * 3 + 1) {
        test_memory *device = new_memory(MEMORY_DEVICE, bytes);
        check_copy(new_queue(), device, 0, new_memory(MEMORY_PINNED, bytes), 0, bytes);
        cl_mem mem = NULL;
        size_t size = 0;
        assert_ok(xfer_opencl_mem(device->buffer, &mem));
        assert_opencl(cl.clGetMemObjectInfo(mem, CL_MEM_SIZE, sizeof size, &size, NULL));
        assert_int_equal(size, bytes);
    }
    xfer_view far = slice(xfer_view_of(new_buffer(XFER_DEVICE, 2 * GIB + MIB)), 2 * GIB, MIB);
    assert_ok(xfer_fill(far, "x", 1));
    assert_ok(
        xfer_copy(xfer_view_as_2d(far, 1, (xfer_dim2){100, 4}, 512),
                  xfer_view_as_2d(slice(far, 8 * KIB, 8 * KIB), 1, (xfer_dim2){100, 4}, 256)));
    assert_int_equal(opencl_layer_get_state().sub_buffers_made, 0);
}

static void cycle(size_t bytes)
{
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_buffer_create(&(xfer_buffer_desc){XFER_DEVICE, bytes, .device = fixture.device},
                                 &buffer));
    xfer_free(buffer);
}

static void a_buffer_serves_again_for_the_same_size(void)
{
    enum { SIZES = 100 };
    open_as("nvidia");
    for (size_t i = 0; i < 3 * (size_t)SIZES; i++)
        cycle(64 * KIB + i % SIZES);
    assert_int_equal(pool_stats(XFER_DEVICE).peak_reserved_bytes,
                     64 * KIB * SIZES + SIZES * (SIZES - 1) / 2);
}

static void sizes_that_never_come_again_do_not_fill_a_busy_device(void)
{
    open_as("nvidia");
    hold_queue(new_queue());
    for (size_t i = 0; i < 40; i++)
        cycle(64 * MIB + i);
    hold_release();
    assert_in_range(pool_stats(XFER_DEVICE).peak_reserved_bytes, 512 * MIB, 1200 * MIB);
}

static void children_inherit_the_whole_list_of_drivers(void)
{
    setenv("OCL_ICD_FILENAMES", "libpocl.so.2:second.so:third.so", 1);
    open_as("nvidia");
    assert_string_equal(setting("OCL_ICD_FILENAMES", ""), "libpocl.so.2:second.so:third.so");
}

static const test_case cases[] = {
    TEST(the_layer_reads_a_small_pageable_source_at_once),
    TEST(a_small_upload_waits_for_the_download_that_writes_its_source),
    TEST(a_small_upload_does_not_wait_for_other_downloads),
    TEST(a_refused_transfer_in_a_convoy_fails_one_copy),
    TEST(a_relayed_download_keeps_its_order_among_convoys),
    TEST(fills_reach_past_two_gib),
    TEST(rectangles_reach_past_two_gib),
    TEST(a_far_fill_needs_a_kernel_or_scratch),
    TEST(kernels_find_a_pinned_buffer_within_its_slab),
    TEST(no_sub_buffer_is_ever_made),
    TEST(a_buffer_serves_again_for_the_same_size),
    TEST(sizes_that_never_come_again_do_not_fill_a_busy_device),
    TEST(children_inherit_the_whole_list_of_drivers),
};

const test_subject nvidia_subject = ISOLATED_SUBJECT("nvidia", cases);
