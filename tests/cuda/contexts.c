/* What wrapped contexts, graphs and copies between GPUs leave behind, and how they fail. */
#include "subjects.h"

#include <pthread.h>
#include <stdatomic.h>
#include <xfer/cuda.h>
#if XFER_HAVE_OPENCL
#include "app_opencl.h"
#include <xfer/opencl.h>
#endif

#define BYTES (3 * MIB)

static xfer_view take_on(xfer_device *device, xfer_kind kind)
{
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_buffer_create(&(xfer_buffer_desc){kind, BYTES, .device = device}, &buffer));
    return xfer_view_of(free_later(buffer));
}

static void a_wrapped_context_is_left_empty_and_no_primary_one_appears(void)
{
    CUcontext context = NULL;
    xfer_device *device = NULL;
    assert_cuda(cuInit(0));
    assert_cuda(cuCtxCreate_v2(&context, 0, 1));
    fake_cuda_fail_call("cuDevicePrimaryCtxRetain", 1, CUDA_ERROR_UNKNOWN);
    assert_ok(xfer_cuda_wrap_context(context, &device));
    assert_ok(run_workload(NULL));
    assert_cuda(cuCtxPopCurrent(NULL));
    assert_ok(run_workload(NULL));
    assert_true(fake_cuda_get_usage_of(context).device_blocks > 0);
    xfer_device_close(device);
    assert_false(fake_cuda_disarm());
    assert_nothing_leaked_in(context);
    assert_cuda(cuCtxDestroy(context));
}

static void a_graph_keeps_a_closed_device_until_it_goes(void)
{
    CUstream stream = NULL;
    CUgraph graph = NULL;
    xfer_queue *queue = NULL;
    assert_cuda(cuCtxPushCurrent(retain_context(0)));
    assert_cuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    xfer_device *device = new_device("cuda:0");
    xfer_view dst = take_on(device, XFER_DEVICE);
    xfer_view src = take_on(device, XFER_PINNED);
    assert_ok(xfer_cuda_wrap_stream(stream, &queue));
    assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    static const char *const failing[] = {"cuUserObjectCreate", "cuGraphRetainUserObject"};
    for (size_t i = 0; i < COUNT(failing); i++) {
        fake_cuda_fail_call(failing[i], 1, CUDA_ERROR_OUT_OF_MEMORY);
        assert_refused(xfer_copy_async(queue, dst, src), XFER_ERROR_OUT_OF_MEMORY, failing[i]);
    }
    assert_ok(xfer_copy_async(queue, dst, src));
    assert_cuda(cuStreamEndCapture(stream, &graph));
    xfer_queue_destroy(queue);
    fixture_clean_up();
    assert_int_equal(fake_cuda_get_usage(0).device_blocks, 1);

    assert_cuda(cuGraphDestroy(graph));
    assert_cuda(cuStreamDestroy(stream));
    assert_eventually(run_workload("host") == XFER_OK && fake_cuda_get_usage(0).retains == 1);
    assert_nothing_leaked(0);
}

static void closing_a_wrapped_context_allows_for_its_graphs_late_end(void)
{
    CUcontext context = NULL;
    CUgraph graph = NULL;
    xfer_device *device = NULL;
    assert_cuda(cuInit(0));
    assert_cuda(cuCtxCreate_v2(&context, 0, 0));
    assert_ok(xfer_cuda_wrap_context(context, &device));
    xfer_view dst = take_on(device, XFER_DEVICE);
    xfer_view src = take_on(device, XFER_PINNED);
    xfer_queue *queue = new_queue_on(device);
    CUstream stream = NULL;
    assert_ok(xfer_cuda_stream(queue, &stream));
    assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(xfer_copy_async(queue, dst, src));
    assert_cuda(cuStreamEndCapture(stream, &graph));
    fixture_clean_up();
    assert_cuda(cuGraphDestroy(graph));
    xfer_device_close(device);
    assert_nothing_leaked_in(context);
}

static void peers_copy_without_the_host(void)
{
    fixture_open("cuda:0");
    xfer_view here = take_on(fixture.device, XFER_DEVICE);
    xfer_view there = take_on(new_device("cuda:1"), XFER_DEVICE);
    assert_ok(xfer_copy(here, there));
    assert_ok(xfer_copy(there, here));
    copy_and_wait(new_queue(), slice(there, 0, 64), xfer_view_flip(slice(here, 0, 64), 0));
    assert_int_equal(fake_cuda_get_usage(0).host_blocks + fake_cuda_get_usage(1).host_blocks, 0);
}

static void any_failing_call_between_gpus_leaks_nothing(void)
{
    setenv("FAKE_CUDA_NO_PEERS", "1", 1);
    setenv("FAKE_CUDA_DELAY_US", "0", 1);
    retain_context(0);
    retain_context(1);
    static const char *const calls[] = {"cuMemcpy", "cuEventCreate", "cuEventRecord",
                                        "cuStreamCreate", "cuStreamWaitEvent"};
    size_t failures = 0;
    for (unsigned n = 0; n < 2 * COUNT(calls) * 4; n++) {
        describe_case("case %u", n);
        xfer_device *device = new_device("cuda:0");
        xfer_view here = take_on(device, XFER_DEVICE);
        xfer_view there = take_on(new_device("cuda:1"), XFER_DEVICE);
        xfer_copy_desc desc = {.queue = n % 2 ? new_queue_on(device) : NULL};
        fake_cuda_fail_call(calls[n / 2 % COUNT(calls)], 1 + 2 * (unsigned)(n / 2 / COUNT(calls)),
                            CUDA_ERROR_UNKNOWN);
        xfer_status status = xfer_copy_with(&desc, there, here);
        assert_int_equal(status, fake_cuda_disarm() ? XFER_ERROR_DRIVER : XFER_OK);
        if (desc.queue)
            assert_int_equal(xfer_queue_wait(desc.queue), status);
        failures += status != XFER_OK;
        fixture_clean_up();
        assert_nothing_leaked(0);
        assert_nothing_leaked(1);
    }
    assert_true(failures > 0);
}

static void check_fault_on_the_other_gpu(bool uploads)
{
    setenv("FAKE_CUDA_NO_PEERS", "1", 1);
    fixture_open("cuda:0");
    xfer_view here = take_on(fixture.device, XFER_DEVICE);
    xfer_view there = take_on(new_device("cuda:1"), XFER_DEVICE);
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    fake_cuda_fault(1, 3);
    assert_ok(uploads ? xfer_copy_async(queue, there, here) : xfer_copy_async(queue, here, there));
    xfer_fence *fence = new_fence(queue);
    hold_release();
    assert_refused(xfer_fence_wait(fence), XFER_ERROR_DRIVER, "ILLEGAL_ADDRESS");
    assert_refused(xfer_queue_wait(queue), XFER_ERROR_DRIVER, "ILLEGAL_ADDRESS");
}

static void a_fault_in_the_other_gpus_upload_fails_the_queue(void)
{
    check_fault_on_the_other_gpu(true);
}

static void a_fault_in_the_other_gpus_download_fails_the_queue(void)
{
    check_fault_on_the_other_gpu(false);
}

static void its_fault_after_the_wait_does_not(void)
{
    setenv("FAKE_CUDA_NO_PEERS", "1", 1);
    fixture_open("cuda:0");
    xfer_queue *queue = new_queue();
    copy_and_wait(queue, take_on(fixture.device, XFER_DEVICE),
                  take_on(new_device("cuda:1"), XFER_DEVICE));
    fake_cuda_fault(1, 0);
    assert_ok(xfer_queue_wait(queue));
}

typedef struct {
    xfer_queue *queue;
    xfer_view dst, src;
    xfer_status status;
} traffic;

static void *keep_sending(void *argument)
{
    traffic *t = argument;
    for (int round = 0; round < 6 && t->status == XFER_OK; round++)
        t->status =
            xfer_copy_with(&(xfer_copy_desc){.queue = round % 3 ? t->queue : NULL}, t->dst, t->src);
    return NULL;
}

static void check_both_ways_at_once(const char *other)
{
    describe_case("with %s", other);
    xfer_device *devices[] = {fixture.device, new_device(other)};
    test_memory *sent[2];
    traffic ways[2];
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++) {
        ways[i] = (traffic){new_queue_on(devices[i]), take_on(devices[!i], XFER_DEVICE),
                            take_on(devices[i], XFER_DEVICE), XFER_OK};
        sent[i] = new_memory(MEMORY_GUARDED, BYTES);
        assert_ok(xfer_copy(ways[i].src, sent[i]->view));
    }
    for (size_t i = 0; i < 2; i++)
        require(pthread_create(&threads[i], NULL, keep_sending, &ways[i]) == 0);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < 2; i++) {
        test_memory *arrived = new_memory(MEMORY_GUARDED, BYTES);
        assert_int_equal(ways[i].status, XFER_OK);
        assert_ok(xfer_queue_wait(ways[i].queue));
        assert_ok(xfer_copy(arrived->view, ways[i].dst));
        assert_holds(arrived, sent[i]->seed);
    }
}

static void two_threads_copy_in_opposite_directions(void)
{
    setenv("FAKE_CUDA_NO_PEERS", "1", 1);
    fixture_open("cuda:0");
    check_both_ways_at_once("cuda:1");
    if (XFER_HAVE_OPENCL)
        check_both_ways_at_once("opencl");
}

#if XFER_HAVE_OPENCL
/* The test's environment dresses the OpenCL device up as a discrete GPU. */
static void memory_between_cuda_and_opencl_is_pinned_for_both_and_once(void)
{
    retain_context(0);
    for (int opencl_closes_first = 0; opencl_closes_first < 2; opencl_closes_first++) {
        xfer_device *devices[2];
        assert_ok(xfer_device_open("cuda:0", &devices[opencl_closes_first]));
        assert_ok(xfer_device_open("opencl", &devices[!opencl_closes_first]));
        xfer_view a = take_on(devices[0], XFER_DEVICE);
        xfer_view b = take_on(devices[1], XFER_DEVICE);
        assert_ok(xfer_copy(a, b));
        assert_ok(xfer_copy(b, a));
        for (size_t i = 0; i < COUNT(devices); i++) {
            xfer_stats stats;
            assert_ok(xfer_get_stats(devices[i], &stats));
            assert_int_equal(stats.direct.bytes, 2 * BYTES);
        }
        assert_int_equal(fake_cuda_get_usage(0).host_blocks, 1);
        fixture_clean_up();
        xfer_device_close(devices[0]);
        assert_int_equal(fake_cuda_get_usage(0).host_blocks, 0);
        xfer_device_close(devices[1]);
        assert_nothing_leaked(0);
    }
}

static void an_opencl_context_that_is_wrapped_first_comes_before_a_cuda_gpu(void)
{
    cl_device_id id = NULL;
    fixture_open("opencl");
    assert_ok(xfer_opencl_device(fixture.device, &id));
    cl_context context = cl.clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    fixture_close();

    xfer_device *device = NULL;
    assert_ok(xfer_opencl_wrap_context(context, id, &device));
    assert_opencl(cl.clReleaseContext(context));
    assert_ptr_equal(xfer_queue_device(new_queue_on(NULL)), device);
    assert_ptr_equal(new_device("opencl"), device);
    assert_ok(run_workload(NULL));
    assert_int_equal(fake_cuda_get_usage(0).retains, 0);
    fixture_clean_up();
    xfer_device_close(device);
    assert_opens(NULL, "cuda:0");
}
#endif

static atomic_bool stop_churning;

static void *churn(void *unused)
{
    for (void *block = NULL; !atomic_load(&stop_churning); sleep_us(20)) {
        if (xfer_malloc(XFER_PINNED, MIB, &block) == XFER_OK)
            (void)xfer_free_ptr(block);
        (void)xfer_trim(NULL);
    }
    return unused;
}

/* The strict driver aborts if another thread's housekeeping asks about a destroyed stream. */
static void a_stream_may_be_destroyed_straight_after_its_queue(void)
{
    pthread_t thread;
    fixture_open("cuda:0");
    require(pthread_create(&thread, NULL, churn, NULL) == 0);
    for (int round = 0; round < 500; round++) {
        CUstream stream = NULL;
        xfer_queue *queue = NULL;
        assert_cuda_in_context(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        assert_ok(xfer_cuda_wrap_stream(stream, &queue));
        xfer_queue_destroy(queue);
        assert_cuda_in_context(cuStreamDestroy(stream));
    }
    atomic_store(&stop_churning, true);
    pthread_join(thread, NULL);
}

/* The other thread's housekeeping looks at every open device and queue. */
static void a_context_may_be_destroyed_straight_after_its_last_handle(void)
{
    pthread_t thread;
    fixture_open("cuda:0");
    require(pthread_create(&thread, NULL, churn, NULL) == 0);
    for (int round = 0; round < 150; round++) {
        CUcontext context = NULL;
        CUstream stream = NULL;
        xfer_queue *queue = NULL;
        xfer_device *device = NULL;
        describe_case("round %d", round);
        assert_cuda(cuCtxCreate_v2(&context, 0, 0));
        assert_cuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        assert_ok(round % 2 ? xfer_cuda_wrap_stream(stream, &queue)
                            : xfer_cuda_wrap_context(context, &device));
        sleep_us(200);
        xfer_queue_destroy(queue);
        xfer_device_close(device);
        assert_cuda(cuStreamDestroy(stream));
        assert_nothing_leaked_in(context);
        assert_cuda(cuCtxDestroy(context));
    }
    atomic_store(&stop_churning, true);
    pthread_join(thread, NULL);
}

static const test_case cases[] = {
    TEST(a_wrapped_context_is_left_empty_and_no_primary_one_appears),
    TEST(a_graph_keeps_a_closed_device_until_it_goes),
    TEST(closing_a_wrapped_context_allows_for_its_graphs_late_end),
    TEST(peers_copy_without_the_host),
    TEST(any_failing_call_between_gpus_leaks_nothing),
    TEST(a_fault_in_the_other_gpus_upload_fails_the_queue),
    TEST(a_fault_in_the_other_gpus_download_fails_the_queue),
    TEST(its_fault_after_the_wait_does_not),
    TEST(two_threads_copy_in_opposite_directions),
#if XFER_HAVE_OPENCL
    TEST(memory_between_cuda_and_opencl_is_pinned_for_both_and_once),
    TEST(an_opencl_context_that_is_wrapped_first_comes_before_a_cuda_gpu),
#endif
    TEST(a_stream_may_be_destroyed_straight_after_its_queue),
    TEST(a_context_may_be_destroyed_straight_after_its_last_handle),
};

const test_subject contexts_subject = ISOLATED_SUBJECT("contexts", cases);
