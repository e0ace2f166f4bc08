/* Exit, fork and signals, with work under way. It uses no test double, so it checks real hardware
 * too. The runner checks each process's exit status, and kills one that hangs. */
#include "statics.h"
#include "testing.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Enough to be staged in the background. */
#define BYTES (5 * MIB)

/* For code that runs where cmocka cannot fail a test. */
#define insist(condition)                                                                          \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s is false: %s\n", #condition, xfer_last_error()),           \
                    _exit(EXIT_FAILURE)))

typedef struct {
    xfer_device *device;
    xfer_queue *queue;
    xfer_fence *fence;
    xfer_buffer *on_device, *automatic;
    void *source, *pinned, *result;
    size_t seed;
} pipeline;

static void open_pipeline(pipeline *p)
{
    assert_ok(xfer_device_open(NULL, &p->device));
    assert_ok(xfer_queue_create(p->device, &p->queue));
    assert_ok(xfer_alloc(XFER_DEVICE, BYTES, &p->on_device));
    assert_ok(xfer_alloc(XFER_AUTO, BYTES, &p->automatic));
    assert_ok(xfer_malloc(XFER_PAGEABLE, BYTES, &p->source));
    assert_ok(xfer_malloc(XFER_PINNED, BYTES, &p->pinned));
    assert_ok(xfer_malloc(XFER_PAGEABLE, BYTES, &p->result));
}

/* Blocking when `queue` is NULL. */
static xfer_status send(pipeline *p, xfer_queue *queue)
{
    const xfer_view stops[] = {xfer_view_bytes(p->source, BYTES), xfer_view_of(p->on_device),
                               xfer_view_bytes(p->pinned, BYTES), xfer_view_of(p->automatic),
                               xfer_view_bytes(p->result, BYTES)};
    xfer_status status = XFER_OK;
    for (size_t i = 1; i < COUNT(stops) && status == XFER_OK; i++)
        status = queue ? xfer_copy_async(queue, stops[i], stops[i - 1])
                       : xfer_copy(stops[i], stops[i - 1]);
    return status;
}

static void refill(pipeline *p)
{
    p->seed = noise_fresh();
    noise_write(p->source, BYTES, p->seed);
}

static void start(pipeline *p)
{
    refill(p);
    assert_ok(send(p, p->queue));
    xfer_fence_destroy(p->fence);
    assert_ok(xfer_fence_create(p->queue, &p->fence));
}

static bool arrived(const pipeline *p)
{
    return noise_matching(p->result, BYTES, p->seed) == BYTES;
}

static void close_pipeline(pipeline *p)
{
    xfer_device_close(p->device);
    insist(xfer_free_ptr(p->source) == XFER_OK);
    insist(xfer_free_ptr(p->pinned) == XFER_OK);
    insist(xfer_free_ptr(p->result) == XFER_OK);
    xfer_free(p->on_device);
    xfer_free(p->automatic);
    xfer_fence_destroy(p->fence);
    xfer_queue_destroy(p->queue);
}

static pipeline early, late;

static void finish_early(void)
{
    insist(xfer_fence_wait(early.fence) == XFER_OK && arrived(&early));
    insist(send(&late, late.queue) == XFER_OK);
    close_pipeline(&early);
}

/* The driver may be gone, so each call may fail; but none may hang, or succeed over wrong bytes. */
static void finish_late(void)
{
    xfer_buffer *buffer = NULL;
    insist(xfer_queue_wait(late.queue) != XFER_OK || arrived(&late));
    refill(&late);
    insist(send(&late, NULL) != XFER_OK || arrived(&late));
    (void)xfer_alloc(XFER_PINNED, 2 * BYTES, &buffer);
    xfer_free(buffer);
    (void)xfer_trim(late.device);
    close_pipeline(&late);
}

static void close_late(void)
{
    close_pipeline(&late);
}

static void static_destructors_run_before_and_after_the_drivers_teardown(void)
{
    xfer_device_info info;
    open_pipeline(&early);
    open_pipeline(&late);
    refill(&late);
    start(&early);
    assert_ok(xfer_device_get_info(late.device, &info));
    /* OpenCL leaves new work at that stage to the implementation. */
    call_from_a_global(info.backend == XFER_BACKEND_OPENCL ? close_late : finish_late);
    call_from_a_local_static(finish_early);
}

static atomic_bool stopping;
static atomic_size_t rounds;

static void *keep_busy(void *argument)
{
    pipeline *p = argument;
    while (!atomic_load(&stopping)) {
        void *block = NULL;
        if (xfer_malloc(XFER_PINNED, KIB, &block) == XFER_OK)
            (void)xfer_free_ptr(block);
        if (p && send(p, p->queue) == XFER_OK)
            (void)xfer_queue_wait(p->queue);
        atomic_fetch_add(&rounds, p != NULL);
    }
    return NULL;
}

static void start_threads(pthread_t threads[2])
{
    open_pipeline(&late);
    refill(&late);
    require(pthread_create(&threads[0], NULL, keep_busy, &late) == 0);
    require(pthread_create(&threads[1], NULL, keep_busy, NULL) == 0);
    assert_eventually(atomic_load(&rounds));
}

static void exit_while_other_threads_copy_and_allocate(void)
{
    pthread_t threads[2];
    start_threads(threads);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_detach(threads[i]);
}

/* Whichever locks those threads hold at the fork stay held in the child. */
static void children_of_a_busy_process_release_everything_and_exit(void)
{
    pthread_t threads[2];
    open_pipeline(&early);
    start_threads(threads);
    for (int i = 0; i < 4; i++) {
        start(&early);
        fflush(NULL);
        pid_t child = fork();
        if (child == 0) {
            restart_time_limit();
            insist(xfer_queue_wait(early.queue) == XFER_ERROR_UNSUPPORTED);
            close_pipeline(&early);
            /* A sanitizer's own exit handler cannot do without the lost threads. */
            (TEST_SANITIZED ? _exit : exit)(EXIT_SUCCESS);
        }
        assert_true(child_succeeded(child));
        assert_ok(xfer_queue_wait(early.queue));
        assert_true(arrived(&early));
    }
    atomic_store(&stopping, true);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_true(arrived(&late));
    close_pipeline(&early);
    close_pipeline(&late);
}

static void assert_workers_block(int number)
{
    glob_t threads;
    size_t workers = 0;
    require(glob("/proc/self/task/*/status", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char text[8192] = "";
        FILE *file = fopen(threads.gl_pathv[i], "r");
        if (file && fread(text, 1, sizeof text - 1, file) && strstr(text, "xfer-worker")) {
            const char *mask = strstr(text, "SigBlk:");
            require(mask && strtoull(mask + strlen("SigBlk:"), NULL, 16) >> (number - 1) & 1);
            workers++;
        }
        if (file)
            fclose(file);
    }
    globfree(&threads);
    require(workers);
}

static atomic_size_t interruptions;

static void count_interruption(int number)
{
    (void)number;
    atomic_fetch_add(&interruptions, 1);
}

static void hold_for_a_moment(xfer_queue *queue)
{
    if (on_accelerator()) {
        hold_queue(queue);
        hold_release_soon();
    }
}

static void workers_block_signals_and_waits_survive_them(void)
{
    setenv("XFER_THREADS", "2", 0);
    fixture_open(NULL);
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    assert_eventually(count_workers().count);
    static const int asynchronous[] = {SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGCHLD, SIGPROF};
    for (size_t i = 0; i < COUNT(asynchronous); i++)
        assert_workers_block(asynchronous[i]);

    timer_t timer;
    const struct timespec period = {.tv_nsec = 200000};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    require(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_interruption}, NULL) == 0);
    require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    require(timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) == 0);
    open_pipeline(&early);
    for (int wait = 0; wait < 4; wait++) {
        describe_case("wait %d", wait);
        hold_for_a_moment(early.queue);
        start(&early);
        void *freed = NULL;
        assert_ok(xfer_malloc(XFER_PINNED, 1, &freed));
        assert_ok(xfer_free_ptr(freed));
        if (wait == 0)
            assert_ok(xfer_queue_wait(early.queue));
        else if (wait == 1)
            assert_ok(xfer_fence_wait(early.fence));
        else if (wait == 2)
            assert_ok(xfer_trim(early.device));
        else
            assert_ok(send(&early, NULL));
        assert_true(arrived(&early));
    }
    close_pipeline(&early);
    fixture_close();
    timer_delete(timer);
    require(atomic_load(&interruptions));
}

static const test_case cases[] = {
    TEST(static_destructors_run_before_and_after_the_drivers_teardown),
    TEST(exit_while_other_threads_copy_and_allocate),
    TEST(children_of_a_busy_process_release_everything_and_exit),
    TEST(workers_block_signals_and_waits_survive_them),
};

int main(int argc, char **argv)
{
    static const test_subject subject = ISOLATED_SUBJECT("process", cases);
    return run_subjects((const test_subject *[]){&subject}, 1, argc, argv);
}
