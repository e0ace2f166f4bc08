/* The start and the end: the environment, the last close, fork and exit. */
#include "subjects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if XFER_HAVE_OPENCL
#include "app_opencl.h"

#include <xfer/opencl.h>
#endif

static void mistyped_environment_is_refused(void)
{
    static const char *const mistakes[][2] = {
        {"XFER_STRATEGY", "fast"},       {"XFER_THREADS", "0"},       {"XFER_THREADS", "two"},
        {"XFER_STAGING_MIB", "-1"},      {"XFER_STAGING_MIB", "64M"}, {"XFER_MAX_THREADS", "65"},
        {"XFER_PROFILE", "dma_up=fast"},
    };
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        xfer_device *device = NULL;
        setenv(mistakes[i][0], mistakes[i][1], 1);
        assert_refused(xfer_device_open("host", &device), XFER_ERROR_INVALID, mistakes[i][0]);
        assert_null(device);
        unsetenv(mistakes[i][0]);
    }
    xfer_buffer *buffer = NULL;
    setenv("XFER_DEFAULT_DEVICE", "cuda:99", 1);
    setenv("XFER_THREADS", "many", 1);
    assert_refused(xfer_alloc(XFER_DEVICE, 1, &buffer), XFER_ERROR_INVALID, "XFER_THREADS");
}

static void last_close_joins_the_threads(void)
{
    assert_int_equal(count_workers().count, 0);
    setenv("XFER_THREADS", "3", 1);
    fixture_open(NULL);
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    assert_eventually(count_workers().count >= 2);

    xfer_device *again = NULL;
    assert_ok(xfer_device_open(fixture.info.name, &again));
    xfer_device_close(again);
    assert_in_range(count_workers().count, 2, 3);

    /* The handles keep the device alive past its last close, which drains it. */
    xfer_queue *queue = NULL;
    xfer_fence *fence = NULL;
    assert_ok(xfer_queue_create(fixture.device, &queue));
    xfer_buffer *device = take_buffer(XFER_DEVICE, 4 * MIB, NULL);
    xfer_buffer *host = take_buffer(XFER_PAGEABLE, 4 * MIB, NULL);
    const uint8_t *bytes = xfer_host_ptr(host);
    require(bytes);
    assert_ok(xfer_fill_async(queue, xfer_view_of(device), "a", 1));
    assert_ok(xfer_copy_async(queue, xfer_view_of(host), xfer_view_of(device)));
    assert_ok(xfer_fence_create(queue, &fence));
    fixture_close();
    assert_int_equal(bytes[4 * MIB - 1], 'a');

    assert_ok(xfer_fill_async(queue, xfer_view_of(device), "b", 1));
    copy_and_wait(queue, xfer_view_of(host), xfer_view_of(device));
    assert_int_equal(bytes[4 * MIB - 1], 'b');
    xfer_queue_destroy(queue);
    xfer_free(device);
    xfer_free(host);
    assert_ok(xfer_fence_wait(fence));
    xfer_fence_destroy(fence);
    /* Linux lists a joined thread for a moment longer. */
    assert_eventually(count_workers().count == 0);
}

/* In globals, as an application would keep them. */
static xfer_queue *global_queue;
static xfer_buffer *global_buffers[3];

static void start_copies(void)
{
    static const xfer_kind kinds[] = {XFER_DEVICE, XFER_PAGEABLE, XFER_PINNED};
    assert_ok(xfer_queue_create(NULL, &global_queue));
    for (size_t i = 0; i < COUNT(kinds); i++)
        assert_ok(xfer_alloc(kinds[i], 8 * MIB, &global_buffers[i]));
    xfer_view device = xfer_view_of(global_buffers[0]);
    for (size_t i = 0; i < 4; i++) {
        xfer_view host = xfer_view_of(global_buffers[1 + i % 2]);
        assert_ok(xfer_copy_async(global_queue, device, host));
        assert_ok(xfer_copy_async(global_queue, host, device));
    }
}

/* The runner checks the exit status. */
static void exit_with_copies_in_flight(void)
{
    start_copies();
}

static xfer_device *global_device;

static void release_everything_silently(void)
{
    int real_stderr = dup(STDERR_FILENO);
    int log = memfd_create("stderr", 0);
    dup2(log, STDERR_FILENO);
    for (size_t i = 0; i < COUNT(global_buffers); i++)
        xfer_free(global_buffers[i]);
    xfer_queue_destroy(global_queue);
    xfer_device_close(global_device);
    dup2(real_stderr, STDERR_FILENO);

    char text[4096] = "";
    if (pread(log, text, sizeof text - 1, 0) != 0) {
        fprintf(stderr, "the exit handler printed: %s\n", text);
        _exit(EXIT_FAILURE);
    }
}

static void release_after_the_driver_has_shut_down(void)
{
    /* Registered before the driver's own handler, it runs after that. */
    require(atexit(release_everything_silently) == 0);
    assert_ok(xfer_device_open(NULL, &global_device));
    start_copies();
    /* OpenCL leaves calls at this stage to the implementation, and so cannot promise a wait. */
    xfer_device_info info;
    assert_ok(xfer_device_get_info(global_device, &info));
    if (info.backend == XFER_BACKEND_OPENCL)
        assert_ok(xfer_queue_wait(global_queue));
}

#if XFER_HAVE_OPENCL
/* PoCL fails a chain of events by locking them in the opposite order to the one that made it. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer looks for this name. */
const char *__tsan_default_suppressions(void)
{
    return "deadlock:libpocl.so";
}

static bool opencl_is_named(void)
{
    return strncmp(setting("XFER_DEFAULT_DEVICE", ""), "opencl", strlen("opencl")) == 0;
}

/* It needs a process of its own, since the context may be of no use afterwards. */
static void a_copy_behind_a_failed_opencl_event_fails_the_queue(void)
{

    fixture_open(NULL);
    test_memory *device = new_memory(MEMORY_DEVICE, 4 * KIB);
    test_memory *host = new_memory(MEMORY_MALLOC, 4 * KIB);
    xfer_queue *queue = new_queue();
    cl_context context = NULL;
    cl_event marker = NULL;
    assert_ok(xfer_opencl_context(fixture.device, &context));
    cl_event doomed = cl_extra.clCreateUserEvent(context, NULL);
    assert_opencl(
        cl.clEnqueueMarkerWithWaitList(fixture.app->stream_of(queue), 1, &doomed, &marker));
    assert_ok(xfer_copy_async(queue, host->view, device->view));
    assert_opencl(cl_extra.clSetUserEventStatus(doomed, CL_OUT_OF_RESOURCES));

    xfer_status status = xfer_queue_wait(queue);
    if (status == XFER_OK)
        fail_test("the wait succeeded, with %zu of %zu bytes copied",
                  noise_matching(host->host, host->bytes, device->seed), host->bytes);
    assert_refused(xfer_queue_wait(queue), status, "failed");
    cl.clReleaseEvent(marker);
    cl.clReleaseEvent(doomed);
}
#endif

static const test_case cases[] = {
    TEST(mistyped_environment_is_refused),
    TEST(last_close_joins_the_threads),
    TEST(exit_with_copies_in_flight),
    TEST(release_after_the_driver_has_shut_down),
#if XFER_HAVE_OPENCL
    TEST_IF(opencl_is_named, a_copy_behind_a_failed_opencl_event_fails_the_queue),
#endif
};

const test_subject lifetime_subject = ISOLATED_SUBJECT("lifetime", cases);
