/* Several threads in the library at once. */
#include "subjects.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, ROUNDS = TEST_SANITIZED ? 8 : 16, LARGEST = 2500 * 1000 };

typedef struct worker {
    bool (*round)(struct worker *self);
    pthread_t thread;
    unsigned random;
    xfer_queue *queue;
    uint8_t *src, *dst;
    char failure[600];
} worker;

static bool ok(worker *self, xfer_status status)
{
    if (status != XFER_OK && !self->failure[0])
        snprintf(self->failure, sizeof self->failure, "%s", xfer_last_error());
    return status == XFER_OK;
}

static void *work(void *argument)
{
    worker *self = argument;
    for (int round = 0; round < ROUNDS && !self->failure[0]; round++)
        if (!self->round(self) && !self->failure[0])
            snprintf(self->failure, sizeof self->failure, "wrong result in round %d", round);
    return NULL;
}

static void run_threads(bool (*round)(worker *), xfer_queue *shared_queue)
{
    worker workers[THREADS];
    for (unsigned i = 0; i < THREADS; i++)
        workers[i] = (worker){.round = round,
                              .random = i + 1,
                              .queue = shared_queue,
                              .src = new_memory(MEMORY_GUARDED, LARGEST)->host,
                              .dst = new_memory(MEMORY_GUARDED, LARGEST)->host};
    for (size_t i = 0; i < THREADS; i++)
        require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < THREADS; i++)
        assert_string_equal(workers[i].failure, "");
}

static size_t random_size(worker *self)
{
    size_t largest = (size_t)LARGEST >> rand_r(&self->random) % 4;
    return 1 + (size_t)rand_r(&self->random) % largest;
}

static bool copy(worker *self, xfer_view dst, xfer_view src)
{
    return ok(self, self->queue ? xfer_copy_async(self->queue, dst, src) : xfer_copy(dst, src));
}

/* Pageable, device, pinned, device, pageable. The buffers are freed without waiting. */
static bool round_trip(worker *self)
{
    static const xfer_kind kinds[] = {XFER_DEVICE, XFER_PINNED, XFER_DEVICE};
    size_t bytes = random_size(self);
    size_t seed = noise_fresh();
    noise_write(self->src, bytes, seed);

    xfer_view from = xfer_view_bytes(self->src, bytes);
    xfer_buffer *previous = NULL;
    bool good = true;
    for (size_t i = 0; i < COUNT(kinds) && good; i++) {
        xfer_buffer *next = NULL;
        good = ok(self, xfer_alloc(kinds[i], bytes, &next)) && copy(self, xfer_view_of(next), from);
        xfer_free(previous);
        previous = next;
        from = xfer_view_of(next);
    }
    good = good && copy(self, xfer_view_bytes(self->dst, bytes), from);
    xfer_free(previous);
    if (self->queue)
        good &= ok(self, xfer_queue_wait(self->queue));
    return good && noise_matching(self->dst, bytes, seed) == bytes;
}

static void blocking_copies(void)
{
    run_threads(round_trip, NULL);
}

static void queued_copies_on_one_queue(void)
{
    run_threads(round_trip, new_queue());
}

/* The upload is queued, so the download has to follow it though other threads' waits are under way.
 * Short copies that meet may be made by one of the threads. */
static bool short_copies_behind_a_queue(worker *self)
{
    enum { ROWS = 7, PITCH = 3000 };
    xfer_buffer *device = NULL, *pinned = NULL;
    xfer_queue *queue = NULL;
    bool good = ok(self, xfer_queue_create(NULL, &queue)) &&
                ok(self, xfer_alloc(XFER_DEVICE, (size_t)ROWS * PITCH, &device)) &&
                ok(self, xfer_alloc(XFER_PINNED, (size_t)ROWS * PITCH, &pinned));
    for (int i = 0; i < 16 && good; i++) {
        xfer_dim2 size = {1 + (size_t)rand_r(&self->random) % PITCH, i & 1 ? ROWS : 1};
        size_t bytes = size.x * size.y;
        size_t seed = noise_fresh();
        uint8_t *src = i & 2 ? self->src : xfer_host_ptr(pinned);
        uint8_t *dst = i & 2 ? xfer_host_ptr(pinned) : self->dst;
        xfer_view there = xfer_view_as_2d(xfer_view_of(device), 1, size, PITCH);
        xfer_view from = xfer_view_bytes(src, bytes);
        noise_write(src, bytes, seed);
        good = ok(self, i & 4 ? xfer_copy(there, from) : xfer_copy_async(queue, there, from)) &&
               ok(self, xfer_copy(xfer_view_bytes(dst, bytes), there)) &&
               noise_matching(dst, bytes, seed) == bytes;
    }
    xfer_queue_destroy(queue);
    xfer_free(device);
    xfer_free(pinned);
    return good;
}

static void short_blocking_copies_meet(void)
{
    run_threads(short_copies_behind_a_queue, NULL);
}

static bool round_trip_on_a_new_queue(worker *self)
{
    xfer_device *device = NULL;
    bool good = ok(self, xfer_device_open(NULL, &device)) &&
                ok(self, xfer_queue_create(device, &self->queue)) && round_trip(self);
    xfer_queue_destroy(self->queue);
    self->queue = NULL;
    xfer_device_close(device);
    return good && (rand_r(&self->random) % 8 || ok(self, xfer_trim(NULL)));
}

static void queues_come_and_go_while_pools_are_trimmed(void)
{
    run_threads(round_trip_on_a_new_queue, NULL);
}

static bool own_pinned_blocks(worker *self)
{
    bool good = true;
    for (int i = 0; i < 4 && good; i++) {
        void *block = NULL;
        size_t bytes = random_size(self) / 2 + 1;
        size_t seed = noise_fresh();
        if (!ok(self, xfer_malloc(XFER_PINNED, bytes, &block)))
            return false;
        noise_write(block, bytes, seed);
        sched_yield();
        good = noise_matching(block, bytes, seed) == bytes;
        good &= ok(self, xfer_free_ptr(block));
    }
    return good;
}

/* The live blocks always fit, so nobody may be told that memory has run out. */
static void a_tight_pool_serves_everyone(void)
{
    assert_ok(xfer_trim(fixture.device));
    limit_pool(XFER_PINNED, THREADS * 2 * MIB);
    run_threads(own_pinned_blocks, NULL);
    assert_in_range(pool_stats(XFER_PINNED).reserved_bytes, 0, THREADS * 2 * MIB);
}

static bool fail_in_its_own_way(worker *self)
{
    char name[32];
    xfer_device *device = NULL;
    snprintf(name, sizeof name, "nothing-%d", rand_r(&self->random));
    xfer_status status = xfer_device_open(name, &device);
    sched_yield();
    return status == XFER_ERROR_NO_DEVICE && strstr(xfer_last_error(), name);
}

static void each_thread_has_its_own_last_error(void)
{
    xfer_buffer *buffer = NULL;
    assert_refused(xfer_alloc((xfer_kind)77, 1, &buffer), XFER_ERROR_INVALID, "77");
    run_threads(fail_in_its_own_way, NULL);
    assert_non_null(strstr(xfer_last_error(), "xfer_alloc"));
}

/* Holds up earlier work, which leaves the test's one hold for later work. */
static atomic_bool gate_open, waiter_started;

static void wait_at_gate(void *unused)
{
    (void)unused;
    for (uint64_t give_up = now_ms() + PATIENCE_MS; !gate_open && now_ms() < give_up;)
        sleep_us(200);
}

static void *wait_for_queue(void *queue)
{
    waiter_started = true;
    return xfer_queue_wait(queue) == XFER_OK && gate_open ? queue : NULL;
}

static void a_wait_does_not_cover_work_that_is_added_later(void)
{
    test_memory *src = new_memory(MEMORY_GUARDED, MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    test_memory *dst = new_memory(MEMORY_GUARDED, MIB);
    xfer_queue *queue = new_queue();
    fixture.app->call_on_host(fixture.app->stream_of(queue), wait_at_gate, NULL);
    assert_ok(xfer_copy_async(queue, device->view, src->view));
    pthread_t waiter;
    require(pthread_create(&waiter, NULL, wait_for_queue, queue) == 0);
    assert_eventually(waiter_started);
    sleep_us(100000); /* Nothing shows when the wait has begun. */

    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, dst->view, device->view));
    gate_open = true;
    void *waited = NULL;
    pthread_join(waiter, &waited);
    hold_release();
    assert_non_null(waited);
    assert_ok(xfer_queue_wait(queue));
    assert_holds(dst, src->seed);
}

static const test_case cases[] = {
    TEST(blocking_copies),
    TEST(short_blocking_copies_meet),
    TEST(queued_copies_on_one_queue),
    TEST(queues_come_and_go_while_pools_are_trimmed),
    TEST(a_tight_pool_serves_everyone),
    TEST(each_thread_has_its_own_last_error),
    /* OpenCL's clFinish may wait until the queue is empty. */
    TEST_IF(stages_behind_gates, a_wait_does_not_cover_work_that_is_added_later),
};

const test_subject threads_subject = SUBJECT("threads", cases);
