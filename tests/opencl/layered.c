/* What libxfer makes of each sort of device, and the calls that it makes to them. */
#include "app_opencl.h"
#include "subjects.h"

#include <pthread.h>
#include <xfer/opencl.h>

/* The conformance suite leaves out what a device does not claim, so the claims are pinned here. */

static void a_discrete_gpu_stages_and_has_no_zero_copy(void)
{
    open_as("discrete");
    assert_int_equal(fixture.info.features, XFER_FEATURE_GPU);
    assert_ok(run_workload("opencl"));
    assert_true(copy_stats().staged.calls >= 2);
}

static void an_integrated_gpu_has_zero_copy_that_needs_a_map(void)
{
    open_as("integrated");
    assert_int_equal(fixture.info.features,
                     XFER_FEATURE_GPU | XFER_FEATURE_SHARED_MEMORY | XFER_FEATURE_ZERO_COPY);
    assert_ok(run_workload("opencl"));
    assert_int_equal(copy_stats().staged.calls, 0);
}

static void a_cpu_device_comes_before_the_host(void)
{
    disguise("cpu");
    fixture_open(NULL);
    assert_true(on_opencl());
    assert_int_equal(fixture.info.features, XFER_FEATURE_SHARED_MEMORY | XFER_FEATURE_ZERO_COPY |
                                                XFER_FEATURE_ZERO_COPY_POINTER | XFER_FEATURE_PIN);
}

static void with_no_platform_the_host_is_the_default(void)
{
    xfer_device *device = NULL;
    setenv("OCL_ICD_VENDORS", "no-such-vendor.icd", 1);
    assert_opens(NULL, "host");
    assert_refused(xfer_device_open("opencl", &device), XFER_ERROR_NO_DEVICE, "platform");
    assert_int_equal(backend_info(XFER_BACKEND_OPENCL).state, XFER_BACKEND_ABSENT);
}

#if XFER_HAVE_CUDA
static void cuda_comes_before_an_opencl_gpu(void)
{
    setenv("FAKE_CUDA_DEVICES", "1", 1);
    disguise("discrete");
    assert_opens(NULL, "cuda:0");
    assert_opens("opencl", "opencl:0");
}
#endif

static void a_broken_platform_is_an_error_and_no_fallback(void)
{
    xfer_device *device = NULL;
    disguise("broken");
    assert_refused(xfer_device_open(NULL, &device), XFER_ERROR_DRIVER, "CL_OUT_OF_RESOURCES");
    assert_int_equal(backend_info(XFER_BACKEND_OPENCL).state, XFER_BACKEND_BROKEN);
    assert_ok(run_workload("host"));
}

static void maps_pass_the_right_flags_and_copy_nothing(void)
{
    open_as("integrated");
    xfer_view view = xfer_view_of(new_buffer(XFER_ZERO_COPY, MIB));
    opencl_layer_state before = opencl_layer_get_state();
    for (xfer_access access = XFER_READ; access <= XFER_DISCARD; access++) {
        xfer_lease lease;
        assert_ok(xfer_acquire(NULL, view, access, &lease));
        opencl_layer_state mapped = opencl_layer_get_state();
        assert_int_equal(mapped.maps, before.maps + 1);
        if (access == XFER_WRITE)
            assert_int_equal(mapped.last_map_flags | CL_MAP_READ, CL_MAP_WRITE | CL_MAP_READ);
        else
            assert_int_equal(mapped.last_map_flags,
                             access == XFER_READ ? CL_MAP_READ : CL_MAP_WRITE_INVALIDATE_REGION);
        assert_ok(xfer_release(&lease));
        assert_int_equal(opencl_layer_get_state().maps, before.maps);
    }
    assert_int_equal(opencl_layer_get_state().transfers, before.transfers);
}

static void freeing_leaves_no_mapping_behind(void)
{
    xfer_lease lease;
    open_as("integrated");
    xfer_buffer *buffer = take_buffer(XFER_ZERO_COPY, MIB, NULL);
    long before = opencl_layer_get_state().maps;
    for (size_t frame = 0; frame < 100; frame++)
        assert_ok(
            xfer_acquire(NULL, slice(xfer_view_of(buffer), frame % 3, KIB), XFER_READ, &lease));
    assert_true(opencl_layer_get_state().maps > before);
    xfer_free(buffer);
    assert_int_equal(opencl_layer_get_state().maps, before);
}

static void touch(xfer_queue *queue, xfer_view view, xfer_access access, size_t seed)
{
    xfer_lease lease;
    assert_ok(xfer_acquire(queue, view, access, &lease));
    if (!queue && access == XFER_DISCARD)
        noise_write(lease.ptr, view.extent[0], seed);
    else if (!queue)
        assert_noise(lease.ptr, view.extent[0], seed);
    assert_ok(xfer_release(&lease));
}

static void an_auto_buffer_that_stays_on_one_queue_needs_no_events(void)
{
    open_as("discrete");
    xfer_queue *queue = new_queue();
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_buffer_create(&(xfer_buffer_desc){.bytes = KIB, .use.once = true}, &buffer));
    xfer_view view = xfer_view_of(free_later(buffer));
    opencl_layer_state before = opencl_layer_get_state();
    for (int step = 0; step < 100; step++)
        touch(queue, view, XFER_WRITE, 0);
    opencl_layer_state after = opencl_layer_get_state();
    assert_int_equal(after.events, before.events);
    assert_int_equal(after.transfers, before.transfers);
}

static void a_failed_queue_leaves_no_stale_auto_bytes_looking_current(void)
{
    open_as("discrete");
    xfer_queue *doomed = new_queue();
    xfer_queue *healthy = new_queue();
    xfer_view view = xfer_view_of(new_buffer(XFER_AUTO, 2 * KIB));
    xfer_view written = slice(view, 0, KIB);
    xfer_view uploaded = slice(view, KIB, KIB);
    size_t seed = noise_fresh();
    xfer_lease lease;
    touch(NULL, uploaded, XFER_DISCARD, seed);
    touch(doomed, uploaded, XFER_WRITE, 0);
    touch(NULL, uploaded, XFER_WRITE, seed);
    touch(doomed, written, XFER_DISCARD, 0);
    opencl_layer_fail_transfer(1);
    assert_refused(xfer_acquire(doomed, uploaded, XFER_WRITE, &lease), XFER_ERROR_DRIVER,
                   "CL_OUT_OF_RESOURCES");

    /* The upload that failed is made again. */
    long transfers = opencl_layer_get_state().transfers;
    touch(healthy, uploaded, XFER_WRITE, 0);
    assert_int_equal(opencl_layer_get_state().transfers, transfers + 1);
    touch(NULL, uploaded, XFER_READ, seed);

    /* What the queue was to write is refused until it has been overwritten. */
    assert_refused(xfer_acquire(NULL, view, XFER_READ, &lease), XFER_ERROR_DRIVER, "lost");
    assert_refused(xfer_acquire(healthy, written, XFER_READ, &lease), XFER_ERROR_DRIVER, "lost");
    touch(NULL, written, XFER_DISCARD, seed + 1);
    touch(healthy, written, XFER_WRITE, 0);
    touch(NULL, written, XFER_READ, seed + 1);
    assert_closes_cleanly();
}

/* The sides' edits alternate, so that they cannot be merged and have to be moved. */
static void lost_bytes_do_not_stand_in_the_way_of_the_others(void)
{
    open_as("discrete");
    xfer_queue *doomed = new_queue();
    xfer_queue *healthy = new_queue();
    xfer_view view = xfer_view_of(new_buffer(XFER_AUTO, KIB));
    size_t seed = noise_fresh();
    xfer_lease lease;
    touch(doomed, slice(view, 0, 1), XFER_DISCARD, 0);
    touch(NULL, slice(view, 1, 1), XFER_DISCARD, seed);
    opencl_layer_fail_transfer(1);
    assert_refused(xfer_acquire(doomed, slice(view, 1, 1), XFER_READ, &lease), XFER_ERROR_DRIVER,
                   "CL_OUT_OF_RESOURCES");
    for (size_t at = 2; at < KIB; at++)
        touch(at % 2 ? NULL : healthy, slice(view, at, 1), XFER_DISCARD, seed);
    touch(NULL, slice(view, 1, 1), XFER_READ, seed);
    assert_refused(xfer_acquire(NULL, view, XFER_READ, &lease), XFER_ERROR_DRIVER, "lost");
    touch(NULL, view, XFER_DISCARD, seed + 1);
    touch(healthy, view, XFER_WRITE, 0);
    touch(NULL, view, XFER_READ, seed + 1);
    assert_closes_cleanly();
}

static void check_last_close(const char *mode)
{
    open_as(mode);
    assert_ok(xfer_device_warm_up(fixture.device, &(xfer_warm_up_desc){MIB, MIB, {0}}));
    assert_ok(run_workload("opencl"));
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        xfer_lease lease;
        assert_ok(
            xfer_acquire(NULL, new_memory(memory_of_kind(kind), KIB)->view, XFER_READ, &lease));
    }
    assert_ok(xfer_queue_after(new_queue(), new_fence(new_independent_queue())));
    assert_true(opencl_layer_get_state().mems > 0);
    assert_closes_cleanly();
}

static void the_last_close_balances_a_discrete_gpus_objects(void)
{
    check_last_close("discrete");
}

static void the_last_close_balances_an_integrated_gpus_objects(void)
{
    check_last_close("integrated");
}

static void the_last_close_balances_a_cpus_objects(void)
{
    check_last_close("cpu");
}

/* Once it has the command queue, the application can wait on a callback and never flush. With
 * other drivers, the marker after each call flushes anyway. */
static void queued_work_is_flushed(void)
{
    open_as("nvidia");
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, MIB));
    xfer_view pinned = xfer_view_of(new_buffer(XFER_PINNED, MIB));
    xfer_queue *queue = new_queue();
    fixture.app->stream_of(queue);
    assert_ok(xfer_fill_async(queue, device, "", 1));
    assert_false(opencl_layer_get_state().unflushed);
    assert_ok(xfer_copy_async(queue, slice(device, 0, KIB), slice(device, KIB, KIB)));
    assert_false(opencl_layer_get_state().unflushed);
    assert_ok(xfer_copy_async(queue, pinned, device));
    assert_false(opencl_layer_get_state().unflushed);
    assert_ok(xfer_copy_async(queue, device, pinned));
    assert_false(opencl_layer_get_state().unflushed);
    xfer_view dst[] = {slice(pinned, 0, KIB), slice(pinned, 2 * KIB, KIB)};
    xfer_view src[] = {slice(device, 0, KIB), slice(device, 3 * KIB, KIB)};
    assert_ok(xfer_copy_batch(queue, dst, src, COUNT(dst)));
    assert_false(opencl_layer_get_state().unflushed);
}

static void *fail_soon(void *event)
{
    sleep_us(30000);
    cl_extra.clSetUserEventStatus(event, CL_OUT_OF_RESOURCES);
    return NULL;
}

/* The driver cancels whatever is behind the application's failed command, and a wait hides that. */
static void check_behind_a_failure(memory_sort to, xfer_strategy strategy)
{
    open_as("discrete");
    test_memory *src = new_memory(MEMORY_DEVICE, KIB);
    test_memory *dst = new_memory(to, KIB);
    cl_context context = NULL;
    cl_event marker = NULL;
    pthread_t thread;
    assert_ok(xfer_opencl_context(fixture.device, &context));
    cl_event doomed = cl_extra.clCreateUserEvent(context, NULL);
    assert_opencl(
        cl.clEnqueueMarkerWithWaitList(fixture.app->stream_of(new_queue()), 1, &doomed, &marker));
    require(pthread_create(&thread, NULL, fail_soon, doomed) == 0);
    xfer_status status =
        xfer_copy_with(&(xfer_copy_desc){.strategy = strategy}, dst->view, src->view);
    pthread_join(thread, NULL);
    if (status == XFER_OK)
        assert_holds(dst, src->seed);
    cl.clReleaseEvent(marker);
    cl.clReleaseEvent(doomed);
}

static void a_cancelled_parcel_is_no_success(void)
{
    check_behind_a_failure(MEMORY_GUARDED, XFER_STRATEGY_STAGED);
}

static void a_cancelled_pinned_download_is_no_success(void)
{
    check_behind_a_failure(MEMORY_PINNED, XFER_STRATEGY_DIRECT);
}

static void a_cancelled_pageable_download_is_no_success(void)
{
    check_behind_a_failure(MEMORY_GUARDED, XFER_STRATEGY_DIRECT);
}

static void too_large_is_not_out_of_memory(void)
{
    xfer_buffer *buffer = NULL;
    open_as("discrete");
    assert_int_equal(fixture.info.memory_bytes, 4 * GIB);
    assert_int_equal(fixture.info.max_buffer_bytes, GIB);
    assert_refused(xfer_alloc(XFER_DEVICE, GIB + 1, &buffer), XFER_ERROR_TOO_LARGE, "1073741824");

    opencl_layer_refuse_buffers(true);
    assert_refused(xfer_alloc(XFER_DEVICE, MIB, &buffer), XFER_ERROR_OUT_OF_MEMORY,
                   "out of memory");
    assert_refused(xfer_alloc(XFER_PINNED, MIB, &buffer), XFER_ERROR_OUT_OF_MEMORY,
                   "out of memory");
    opencl_layer_refuse_buffers(false);
    assert_ok(run_workload("opencl"));
    assert_closes_cleanly();
}

static const test_case cases[] = {
    TEST(a_discrete_gpu_stages_and_has_no_zero_copy),
    TEST(an_integrated_gpu_has_zero_copy_that_needs_a_map),
    TEST(a_cpu_device_comes_before_the_host),
    TEST(with_no_platform_the_host_is_the_default),
#if XFER_HAVE_CUDA
    TEST(cuda_comes_before_an_opencl_gpu),
#endif
    TEST(a_broken_platform_is_an_error_and_no_fallback),
    TEST(maps_pass_the_right_flags_and_copy_nothing),
    TEST(freeing_leaves_no_mapping_behind),
    TEST(an_auto_buffer_that_stays_on_one_queue_needs_no_events),
    TEST(a_failed_queue_leaves_no_stale_auto_bytes_looking_current),
    TEST(lost_bytes_do_not_stand_in_the_way_of_the_others),
    TEST(the_last_close_balances_a_discrete_gpus_objects),
    TEST(the_last_close_balances_an_integrated_gpus_objects),
    TEST(the_last_close_balances_a_cpus_objects),
    TEST(queued_work_is_flushed),
    TEST(a_cancelled_parcel_is_no_success),
    TEST(a_cancelled_pinned_download_is_no_success),
    TEST(a_cancelled_pageable_download_is_no_success),
    TEST(too_large_is_not_out_of_memory),
};

const test_subject layered_subject = ISOLATED_SUBJECT("layered", cases);
