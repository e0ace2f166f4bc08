/* The log callback. */
#include "spanning.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define THREADS 3
#define COPIES_EACH 100

typedef struct {
    xfer_event event;
    char name[XFER_MAX_NAME];
} entry;

static struct {
    entry entries[1024];
    size_t count;
    bool on_a_strange_thread;
    void (*also)(void);
} logged;

static _Thread_local bool is_test_thread;

/* It takes no lock, since calls come one at a time. */
static void keep(const xfer_event *event, void *context)
{
    logged.on_a_strange_thread |= !is_test_thread || context != &logged;
    if (logged.count < COUNT(logged.entries)) {
        entry *e = &logged.entries[logged.count++];
        e->event = *event;
        (void)snprintf(e->name, sizeof e->name, "%s", event->name);
    }
    if (logged.also)
        logged.also();
}

static void stop_log(void *unused)
{
    (void)unused;
    xfer_set_log(NULL, NULL);
}

static void start_log(void)
{
    memset(&logged, 0, sizeof logged);
    is_test_thread = true;
    xfer_set_log(keep, &logged);
    defer(stop_log, NULL);
}

static size_t count_of(xfer_event_type type)
{
    size_t count = 0;
    for (size_t i = 0; i < logged.count; i++)
        count += logged.entries[i].event.type == type;
    assert_false(logged.on_a_strange_thread);
    return count;
}

/* Takes the one event of that type out of the log. */
static entry take_only(xfer_event_type type)
{
    assert_int_equal(count_of(type), 1);
    entry *e = logged.entries;
    while (e->event.type != type)
        e++;
    entry found = *e;
    *e = logged.entries[--logged.count];
    return found;
}

static void a_copy_is_logged_with_its_facts(void)
{
    test_memory *host = new_memory(MEMORY_MALLOC, 6 * MIB);
    xfer_buffer *device = NULL;
    start_log();
    xfer_queue *queues[] = {NULL, new_queue()};
    assert_ok(xfer_buffer_create(
        &(xfer_buffer_desc){XFER_DEVICE, host->bytes, fixture.device, .name = "volume"}, &device));
    free_later(device);
    entry made = take_only(XFER_EVENT_ALLOC);
    assert_string_equal(made.name, "volume");
    assert_host_time_only(made.event.times);

    for (size_t i = 0; i < COUNT(queues); i++) {
        double start = now_seconds();
        copy_and_wait(queues[i], xfer_view_of(device), host->view);
        double took = now_seconds() - start;
        entry copy = take_only(XFER_EVENT_COPY);
        xfer_times times = copy.event.times;
        assert_string_equal(copy.name, "volume");
        assert_int_equal(copy.event.bytes, host->bytes);
        assert_int_equal(copy.event.direction, on_accelerator() ? XFER_UPLOAD : XFER_ON_HOST);
        assert_int_not_equal(copy.event.strategy, XFER_STRATEGY_AUTO);
        assert_int_equal(copy.event.queue != 0, i);
        assert_true(copy.event.start_seconds >= start && times.host_seconds <= took);
        assert_true(times.queued_seconds >= 0 && times.device_seconds > 0);
        assert_true(times.device_seconds <= took + PAUSE_SECONDS);
        assert_int_equal(count_of(XFER_EVENT_WAIT), i);
    }
    assert_int_equal(count_of(XFER_EVENT_ALLOC) + count_of(XFER_EVENT_FREE), 0);
}

static void pause_and_note_the_time(void *when)
{
    pause_here();
    atomic_store((_Atomic double *)when, now_seconds());
}

static void waiting_in_the_queue_is_not_a_copys_device_time(void)
{
    xfer_view host = xfer_view_of(new_buffer(XFER_PINNED, KIB));
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, KIB));
    start_log();
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, device, host));
    pause_here();
    xfer_trace_flush();
    assert_int_equal(count_of(XFER_EVENT_COPY), 0);
    hold_release();
    assert_ok(xfer_queue_wait(queue));
    xfer_event copy = take_only(XFER_EVENT_COPY).event;
    assert_true(copy.times.queued_seconds >= PAUSE_SECONDS * 2 / 3);
    assert_true(copy.times.device_seconds >= 0);
    assert_true(copy.start_seconds + copy.times.queued_seconds + copy.times.device_seconds <=
                now_seconds() + PAUSE_SECONDS / 3);

    static _Atomic double unblocked;
    fixture.app->call_on_host(fixture.app->stream_of(queue), pause_and_note_the_time, &unblocked);
    assert_ok(xfer_copy(device, host));
    copy = take_only(XFER_EVENT_COPY).event;
    assert_true(copy.start_seconds + copy.times.queued_seconds >= unblocked);
    assert_true(copy.times.device_seconds > 0);
    assert_true(copy.times.queued_seconds + copy.times.device_seconds <=
                copy.times.host_seconds + 1e-8);
}

static void a_new_ring_is_not_a_copys_device_time(void)
{
    test_memory *host = new_memory(MEMORY_MALLOC, 8 * MIB);
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, host->bytes));
    assert_ok(xfer_trim(fixture.device));
    start_log();
    assert_ok(
        xfer_copy_with(&(xfer_copy_desc){.strategy = XFER_STRATEGY_STAGED}, device, host->view));
    const entry *ring = &logged.entries[0];
    xfer_times times = take_only(XFER_EVENT_COPY).event.times;
    assert_string_equal(ring->name, "ring creation");
    assert_true(times.queued_seconds + times.device_seconds + ring->event.times.host_seconds <=
                times.host_seconds + 1e-8);
}

static void each_call_gives_one_event_whatever_it_takes(void)
{
    enum { ENTRIES = 40, BYTES = 200 };
    test_memory *host = new_memory(MEMORY_MALLOC, MIB);
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, MIB));
    xfer_view dst[ENTRIES];
    xfer_view src[ENTRIES];
    for (size_t i = 0; i < ENTRIES; i++) {
        dst[i] = slice(device, i * KIB, BYTES);
        src[i] = slice(host->view, i * 2 * KIB, BYTES);
    }
    start_log();
    xfer_queue *queue = new_queue();
    xfer_span *span = new_span(queue, "all");
    assert_ok(xfer_copy_batch(queue, dst, src, ENTRIES));
    assert_ok(xfer_fill_async(queue, device, "ab", 2));
    assert_ok(xfer_copy_async(queue, xfer_view_flip(dst[0], 0), src[0]));
    assert_ok(xfer_span_end(span));
    assert_ok(xfer_queue_wait(queue));

    xfer_event batch = take_only(XFER_EVENT_BATCH).event;
    assert_int_equal(batch.bytes, ENTRIES * BYTES);
    assert_int_equal(batch.direction, on_accelerator() ? XFER_UPLOAD : XFER_ON_HOST);
    assert_true(batch.times.device_seconds > 0);
    xfer_event fill = take_only(XFER_EVENT_FILL).event;
    assert_int_equal(fill.bytes, MIB);
    assert_true(fill.times.device_seconds > 0);
    assert_int_equal(take_only(XFER_EVENT_COPY).event.bytes, BYTES);
    entry all = take_only(XFER_EVENT_SPAN);
    assert_string_equal(all.name, "all");
    assert_int_equal(all.event.queue, batch.queue);
    assert_true(all.event.times.device_seconds == times_of(span).device_seconds);
    assert_int_equal(count_of(XFER_EVENT_ALLOC) + count_of(XFER_EVENT_FREE), 0);
}

static void touch(xfer_queue *queue, xfer_buffer *buffer, xfer_access access)
{
    xfer_lease lease;
    assert_ok(xfer_acquire(queue, xfer_view_of(buffer), access, &lease));
    assert_ok(xfer_release(&lease));
}

static bool has_its_own_memory(void)
{
    return !has_feature(XFER_FEATURE_SHARED_MEMORY);
}

static void moves_of_auto_memory_are_logged(void)
{
    xfer_buffer *buffer = NULL;
    start_log();
    xfer_queue *queue = new_queue();
    assert_ok(xfer_buffer_create(
        &(xfer_buffer_desc){XFER_AUTO, 8 * MIB, fixture.device, .name = "field"}, &buffer));
    touch(NULL, buffer, XFER_WRITE);
    touch(queue, buffer, XFER_WRITE);
    assert_ok(xfer_queue_wait(queue));
    entry up = take_only(XFER_EVENT_COPY);
    touch(NULL, buffer, XFER_READ);
    entry down = take_only(XFER_EVENT_COPY);
    xfer_free(buffer);
    assert_string_equal(up.name, "field");
    assert_int_equal(up.event.direction, XFER_UPLOAD);
    assert_int_equal(down.event.direction, XFER_DOWNLOAD);
    assert_int_equal(down.event.bytes, 8 * MIB);
    assert_int_equal(take_only(XFER_EVENT_ALLOC).event.bytes, 8 * MIB);
    assert_string_equal(take_only(XFER_EVENT_FREE).name, "field");
}

static struct {
    xfer_queue *queue;
    xfer_view device, host;
    atomic_int failures;
} shared;

static void share_views(void)
{
    shared.queue = new_queue();
    shared.device = xfer_view_of(new_buffer(XFER_DEVICE, THREADS * KIB));
    shared.host = xfer_view_of(new_buffer(XFER_PINNED, THREADS * KIB));
    shared.failures = 0;
}

/* Each of these would hang under a lock that the logged call had taken. */
static void use_libxfer(void)
{
    xfer_stats stats;
    size_t count = 0;
    shared.failures += xfer_copy_async(shared.queue, shared.device, shared.host) != XFER_OK;
    shared.failures += xfer_queue_wait(shared.queue) != XFER_OK;
    shared.failures += xfer_get_stats(fixture.device, &stats) != XFER_OK;
    shared.failures += xfer_list_named_buffers(fixture.device, NULL, 0, &count) != XFER_OK;
    shared.failures += xfer_queue_wait(NULL) != XFER_ERROR_INVALID;
    xfer_trace_flush();
}

static void the_callback_may_use_libxfer(void)
{
    share_views();
    start_log();
    logged.also = use_libxfer;
    assert_ok(xfer_copy_async(shared.queue, xfer_view_flip(shared.device, 0), shared.host));
    assert_ok(xfer_queue_wait(shared.queue));
    xfer_buffer *none = NULL;
    assert_refused(xfer_alloc(XFER_DEVICE, SIZE_MAX / 2, &none), XFER_ERROR_TOO_LARGE, "too large");
    assert_int_equal(count_of(XFER_EVENT_COPY), 1);
    assert_int_equal(shared.failures, 0);

    size_t count = logged.count;
    xfer_set_log(NULL, NULL);
    assert_ok(xfer_copy(shared.device, shared.host));
    assert_int_equal(logged.count, count);
}

static void *copy_often(void *part)
{
    xfer_view *views = part;
    is_test_thread = true;
    for (int i = 0; i < COPIES_EACH; i++)
        shared.failures += (i % 4 ? xfer_copy_async(shared.queue, views[0], views[1])
                                  : xfer_copy(views[0], views[1])) != XFER_OK;
    return NULL;
}

static void threads_lose_no_event(void)
{
    pthread_t threads[THREADS];
    xfer_view parts[THREADS][2];
    start_log();
    share_views();
    for (size_t i = 0; i < THREADS; i++) {
        parts[i][0] = slice(shared.device, i * KIB, KIB);
        parts[i][1] = slice(shared.host, i * KIB, KIB);
        require(pthread_create(&threads[i], NULL, copy_often, parts[i]) == 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_ok(xfer_queue_wait(shared.queue));
    assert_int_equal(shared.failures, 0);
    assert_int_equal(count_of(XFER_EVENT_COPY), THREADS * COPIES_EACH);
}

static const test_case cases[] = {
    TEST(a_copy_is_logged_with_its_facts),
    TEST_IF(on_accelerator, waiting_in_the_queue_is_not_a_copys_device_time),
    TEST_IF(stages, a_new_ring_is_not_a_copys_device_time),
    TEST(each_call_gives_one_event_whatever_it_takes),
    TEST_IF(has_its_own_memory, moves_of_auto_memory_are_logged),
    TEST(the_callback_may_use_libxfer),
    TEST(threads_lose_no_event),
};

const test_subject tracing_log_subject = SUBJECT("tracing_log", cases);
