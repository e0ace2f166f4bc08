/* When libxfer runs the application's code, which is deleters and the log callback, and what a call
 * leaves behind on its thread. */
#include "testing.h"

#if XFER_HAVE_CUDA
#include "app_cuda.h"

#include <xfer/cuda.h>
#endif

#include <dlpack/dlpack.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xfer/dlpack.h>

static int deletions;

static void count_deletion(DLManagedTensor *tensor)
{
    (void)tensor;
    deletions++;
}

/* Queues a copy from a producer's tensor. The caller frees the buffer. */
static xfer_buffer *upload_a_tensor(xfer_queue *queue, memory_sort sort)
{
    static int64_t shape = KIB;
    static DLManagedTensor tensor = {{NULL, {kDLCPU, 0}, 1, {kDLUInt, 8, 1}, &shape, NULL, 0},
                                     .deleter = count_deletion};
    xfer_buffer *buffer = NULL;
    xfer_view view;
    tensor.dl_tensor.data = new_memory(sort, KIB)->host;
    assert_ok(xfer_dlpack_import_legacy(fixture.device, &tensor, &buffer, &view));
    xfer_buffer *target = take_buffer(XFER_DEVICE, KIB, NULL);
    assert_ok(xfer_copy_async(queue, xfer_view_of(target), view));
    xfer_free(target);
    return buffer;
}

static void use_libxfers_own_queues(void)
{
    xfer_buffer *pair = take_buffer(XFER_AUTO, KIB, NULL);
    xfer_lease lease;
    assert_ok(xfer_fill(xfer_view_of(pair), "x", 1));
    assert_ok(xfer_acquire(NULL, xfer_view_of(pair), XFER_READ, &lease));
    assert_ok(xfer_release(&lease));
    xfer_free(pair);
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    assert_int_equal(copy_stats().setup[XFER_SETUP_PROBES].calls, 1);
}

static void only_the_documented_calls_run_a_deleter(void)
{
    unsetenv("XFER_PROFILE");
    fixture_open(NULL);
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    xfer_free(upload_a_tensor(queue, on_cuda() ? MEMORY_CUDA_PINNED : MEMORY_MALLOC));
    hold_release();
    assert_ok(xfer_fence_wait(new_fence(queue)));
    use_libxfers_own_queues();
    assert_int_equal(deletions, 0);
    assert_ok(xfer_queue_wait(queue));
    assert_int_equal(deletions, 1);
}

#if XFER_HAVE_CUDA
static bool cuda_is_named(void)
{
    return strncmp(setting("XFER_DEFAULT_DEVICE", ""), "cuda", strlen("cuda")) == 0;
}

static void a_deleter_waits_for_a_queue_that_was_destroyed_in_a_capture(void)
{
    fixture_open(NULL);
    CUstream stream = cuda_new_stream(CU_STREAM_DEFAULT);
    xfer_queue *queue = NULL;
    assert_ok(xfer_cuda_wrap_stream(stream, &queue));
    hold_stream(stream);
    xfer_buffer *buffer = upload_a_tensor(queue, MEMORY_CUDA_PINNED);
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    xfer_queue_destroy(queue);
    xfer_free(buffer);
    assert_capture_survived(stream);
    assert_ok(xfer_queue_wait(new_independent_queue()));
    assert_int_equal(deletions, 0);
    hold_release();
    assert_ok(xfer_trim(fixture.device));
    assert_int_equal(deletions, 1);
}

static void the_end_of_a_graph_runs_no_deleter_in_an_allocation(void)
{
    fixture_open(NULL);
    xfer_queue *queue = new_queue();
    CUstream stream = fixture.app->stream_of(queue);
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    xfer_buffer *buffer = upload_a_tensor(queue, MEMORY_CUDA_PINNED);
    CUgraph graph = NULL;
    assert_cuda_in_context(cu_extra.cuStreamEndCapture(stream, &graph));
    xfer_free(buffer);
    assert_ok(xfer_queue_wait(queue));
    assert_cuda_in_context(cu_extra.cuGraphDestroy(graph));
    assert_eventually(!pool_stats(XFER_DEVICE).buffers);
    new_buffer(XFER_DEVICE, 8 * MIB);
    assert_int_equal(deletions, 0);
    assert_ok(xfer_queue_wait(queue));
    assert_int_equal(deletions, 1);
}
#endif

static void a_call_that_succeeds_leaves_the_message(void)
{
    fixture_open(NULL);
    xfer_queue *queue = new_queue();
    test_memory *host = new_memory(MEMORY_GUARDED, 64 * KIB);
    xfer_buffer *wrapped = NULL;
    xfer_memory_desc desc = {.ptr = host->host, .bytes = 4 * KIB, .read_only = true};
    assert_ok(xfer_wrap_host(&desc, &wrapped, NULL));
    free_later(wrapped);
    xfer_view to = xfer_view_of(new_buffer(XFER_DEVICE, KIB));
    xfer_view from = slice(host->view, 32 * KIB, KIB);
    assert_invalid(xfer_queue_wait(NULL), "NULL");
    assert_ok(xfer_copy_batch(queue, &to, &from, 1));
    assert_string_equal(xfer_last_error(), "xfer_queue_wait: queue is NULL");
}

static size_t logged, failures;

static void count_event(const xfer_event *event, void *context)
{
    (void)context;
    logged++;
    failures += event->type == XFER_EVENT_ALLOC && event->failed;
}

static void stop_log(void *unused)
{
    (void)unused;
    xfer_set_log(NULL, NULL);
}

static void the_log_tells_which_calls_failed(void)
{
    fixture_open(NULL);
    xfer_set_log(count_event, NULL);
    defer(stop_log, NULL);
    xfer_buffer *buffer = NULL;
    new_buffer(XFER_DEVICE, KIB);
    assert_int_equal(failures, 0);
    assert_refused(xfer_alloc(XFER_DEVICE, SIZE_MAX / 4, &buffer), XFER_ERROR_TOO_LARGE, "large");
    assert_int_equal(failures, 1);
}

/* Passing an event on takes locks, which another thread may have held at the fork. */
static void a_forked_child_logs_nothing(void)
{
    fixture_open(NULL);
    xfer_set_log(count_event, NULL);
    defer(stop_log, NULL);
    pid_t child = fork();
    if (child == 0) {
        xfer_buffer *buffer = NULL;
        _exit(xfer_alloc(XFER_DEVICE, KIB, &buffer) != XFER_ERROR_UNSUPPORTED || logged);
    }
    assert_true(child_succeeded(child));
}

static const test_case cases[] = {
    TEST(only_the_documented_calls_run_a_deleter),
#if XFER_HAVE_CUDA
    TEST_IF(cuda_is_named, a_deleter_waits_for_a_queue_that_was_destroyed_in_a_capture),
    TEST_IF(cuda_is_named, the_end_of_a_graph_runs_no_deleter_in_an_allocation),
#endif
    TEST(a_call_that_succeeds_leaves_the_message),
    TEST(the_log_tells_which_calls_failed),
    TEST(a_forked_child_logs_nothing),
};

int main(int argc, char **argv)
{
    static const test_subject subject = ISOLATED_SUBJECT("callbacks", cases);
    return run_subjects((const test_subject *[]){&subject}, 1, argc, argv);
}
