/* Freeing does not wait, and memory is not reused while work could still touch it.
 *
 * Tests start from empty pools and use whole slabs, so that a block which is handed out early is
 * the very next one. */
#include "subjects.h"

#include <pthread.h>

#define BLOCK (2 * MIB)

static void empty_the_pools(void)
{
    assert_ok(xfer_trim(fixture.device));
}

/* Its pointer has not left the library. */
static xfer_buffer *take_copy_of(xfer_kind kind, const test_memory *contents)
{
    xfer_buffer *buffer = take_buffer(kind, contents->bytes, NULL);
    assert_ok(xfer_copy(xfer_view_of(buffer), contents->view));
    return buffer;
}

/* Allocates as a new owner would, and writes at once, whatever is queued. */
static test_memory *move_in(xfer_kind kind)
{
    return new_memory(memory_of_kind(kind), BLOCK);
}

static void a_freed_source_is_still_read(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up()) {
        test_memory *original = new_memory(MEMORY_GUARDED, BLOCK);
        test_memory *dst = new_memory(MEMORY_DEVICE, BLOCK);
        xfer_queue *queue = new_queue();
        empty_the_pools();
        xfer_buffer *src = take_copy_of(kind, original);

        hold_queue(queue);
        if (kind == XFER_PAGEABLE && pageable_copies_may_wait())
            hold_release_soon();
        assert_ok(xfer_copy_async(queue, dst->view, xfer_view_of(src)));
        xfer_free(src);
        move_in(kind);
        hold_release();
        assert_ok(xfer_queue_wait(queue));
        assert_holds(dst, original->seed);
    }
}

static void a_freed_destination_does_not_clobber_the_next_owner(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up()) {
        test_memory *src = new_memory(MEMORY_DEVICE, BLOCK);
        xfer_queue *queue = new_independent_queue();
        empty_the_pools();
        xfer_buffer *dst = take_buffer(kind, BLOCK, NULL);

        hold_queue(queue);
        if (kind == XFER_PAGEABLE && pageable_copies_may_wait())
            hold_release_soon();
        assert_ok(xfer_copy_async(queue, xfer_view_of(dst), src->view));
        assert_ok(xfer_free_async(queue, dst));
        test_memory *next = move_in(kind);
        hold_release();
        assert_ok(xfer_queue_wait(queue));
        assert_untouched(next);
    }
}

/* libxfer is never told about this work. A CUDA stream need not even be one of its own. */
static void check_application_work(xfer_kind kind, void *stream)
{
    test_memory *original = new_memory(MEMORY_GUARDED, BLOCK);
    test_memory *seen = new_memory(MEMORY_PINNED, BLOCK);
    empty_the_pools();
    test_memory block = {.buffer = take_copy_of(kind, original), .bytes = BLOCK};
    if (has_host_pointer(kind))
        block.host = xfer_host_ptr(block.buffer);

    hold_stream(stream);
    app_reads(stream, &block, seen);
    xfer_free(block.buffer);
    assert_int_equal(pool_stats(kind).waiting_bytes, BLOCK);
    move_in(kind);
    hold_release();
    fixture.app->finish(stream);
    assert_holds(seen, original->seed);
}

static void the_applications_work_on_a_queue_delays_reuse(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up())
        check_application_work(kind, fixture.app->stream_of(new_independent_queue()));
}

static void the_applications_own_stream_delays_reuse(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up())
        check_application_work(kind, fixture.app->new_stream());
}

static void a_stream_ordered_free_feeds_the_same_queue_at_once(void)
{
    test_memory *original = new_memory(MEMORY_PINNED, BLOCK);
    test_memory *seen = new_memory(MEMORY_PINNED, BLOCK);
    xfer_queue *queue = new_queue();
    empty_the_pools();
    xfer_buffer *first = take_copy_of(XFER_DEVICE, original);

    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, seen->view, xfer_view_of(first)));
    assert_ok(xfer_free_async(queue, first));
    xfer_buffer *second = take_buffer(XFER_DEVICE, BLOCK, queue);
    assert_int_equal(pool_stats(XFER_DEVICE).reserved_bytes, BLOCK);

    /* The second owner never used it, but the first one's copy is still to come. */
    xfer_free(second);
    move_in(XFER_DEVICE);
    hold_release();
    assert_ok(xfer_queue_wait(queue));
    assert_holds(seen, original->seed);
}

static void a_stream_ordered_free_remembers_copies_on_other_queues(void)
{
    test_memory *original = new_memory(MEMORY_PINNED, BLOCK);
    test_memory *seen = new_memory(MEMORY_PINNED, BLOCK);
    xfer_queue *busy = new_queue();
    xfer_queue *idle = new_queue();
    empty_the_pools();
    xfer_buffer *first = take_copy_of(XFER_DEVICE, original);

    hold_queue(busy);
    assert_ok(xfer_copy_async(busy, seen->view, xfer_view_of(first)));
    assert_ok(xfer_free_async(idle, first));
    xfer_buffer *second = take_buffer(XFER_DEVICE, BLOCK, idle);
    assert_ok(xfer_fill_async(idle, xfer_view_of(second), "", 1));
    assert_ok(xfer_queue_wait(idle));
    xfer_free(second);
    hold_release();
    assert_ok(xfer_queue_wait(busy));
    assert_holds(seen, original->seed);
}

static void other_streams_do_not_delay_a_stream_ordered_free(void)
{
    xfer_queue *queue = new_queue();
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, BLOCK));
    empty_the_pools();
    limit_pool(XFER_PINNED, BLOCK);
    xfer_buffer *first = take_buffer(XFER_PINNED, BLOCK, NULL);
    void *address = xfer_host_ptr(first);

    hold_queue(new_queue());
    assert_ok(xfer_copy_async(queue, device, xfer_view_of(first)));
    assert_ok(xfer_free_async(queue, first));
    assert_ptr_equal(xfer_host_ptr(new_buffer(XFER_PINNED, BLOCK)), address);
    hold_release();
}

typedef struct {
    xfer_buffer *buffer;
    xfer_status status;
    bool waited;
} allocation;

static void *allocate_block(void *argument)
{
    allocation *result = argument;
    result->status = xfer_alloc(XFER_PINNED, BLOCK, &result->buffer);
    result->waited = hold_is_over();
    return NULL;
}

static void at_the_limit_allocation_waits_and_holds_no_lock(void)
{
    xfer_queue *queue = new_queue();
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, BLOCK));
    empty_the_pools();
    limit_pool(XFER_PINNED, 2 * BLOCK);
    xfer_buffer *busy = take_buffer(XFER_PINNED, BLOCK, NULL);
    new_buffer(XFER_PINNED, KIB);

    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, device, xfer_view_of(busy)));
    xfer_free(busy);
    static allocation result;
    pthread_t thread;
    require(pthread_create(&thread, NULL, allocate_block, &result) == 0);
    sleep_us(10000);
    new_buffer(XFER_PINNED, KIB);
    hold_release();
    pthread_join(thread, NULL);

    assert_int_equal(result.status, XFER_OK);
    assert_true(result.waited);
    assert_int_equal(pool_stats(XFER_PINNED).reserved_bytes, 2 * BLOCK);
    xfer_free(result.buffer);
}

/* The held work stands for work that cannot end until this thread gets on. */
static void replacing_a_buffer_does_not_wait_for_the_device(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up()) {
        void *pointer = NULL;
        if (kind == XFER_ZERO_COPY && !has_host_pointer(kind))
            continue;
        empty_the_pools();
        assert_ok(xfer_malloc(kind, 8 * MIB, &pointer));
        hold_queue(new_queue());
        assert_ok(xfer_free_ptr(pointer));
        new_buffer(kind, 16 * MIB);
        hold_release();
    }
}

static void frees_reach_the_driver_while_host_work_is_pending(void)
{
    xfer_queue *const queues[] = {new_queue(), new_queue(), new_queue(), new_queue()};
    test_memory *src = new_memory(MEMORY_GUARDED, MIB);
    test_memory *ends[COUNT(queues)];
    for (size_t i = 0; i < COUNT(queues); i++)
        ends[i] = new_memory(MEMORY_GUARDED, MIB);
    for (int round = 0; round < 4; round++) {
        hold_queue(queues[0]);
        hold_release_soon();
        for (size_t i = 0; i < COUNT(queues); i++) {
            xfer_buffer *device = take_buffer(XFER_DEVICE, MIB, NULL);
            assert_ok(xfer_copy_async(queues[i], xfer_view_of(device), src->view));
            assert_ok(xfer_copy_async(queues[i], ends[i]->view, xfer_view_of(device)));
            xfer_free(device);
        }
        empty_the_pools();
        assert_int_equal(pool_stats(XFER_DEVICE).reserved_bytes, 0);
        for (size_t i = 0; i < COUNT(queues); i++) {
            assert_ok(xfer_queue_wait(queues[i]));
            assert_holds(ends[i], src->seed);
        }
        memory_scramble(src);
    }
}

/* The buffer is all that keeps the host device open. */
static void a_closing_device_keeps_queued_memory_while_reclaiming_is_suspended(void)
{
    test_memory *dst = new_memory(MEMORY_DEVICE, BLOCK);
    xfer_queue *queue = new_queue();
    xfer_buffer_desc desc = {.kind = XFER_PAGEABLE, .bytes = BLOCK};
    xfer_buffer *last = NULL;
    size_t seed = noise_fresh();
    assert_ok(xfer_device_open("host", &desc.device));
    assert_ok(xfer_buffer_create(&desc, &last));
    xfer_device_close(desc.device);
    noise_write(xfer_host_ptr(last), BLOCK, seed);

    hold_queue(queue);
    hold_release_soon();
    assert_ok(xfer_copy_async(queue, dst->view, xfer_view_of(last)));
    xfer_reclaim_suspend();
    xfer_free(last);
    xfer_reclaim_resume();
    assert_ok(xfer_queue_wait(queue));
    assert_holds(dst, seed);
}

static const test_case cases[] = {
    TEST_IF(on_accelerator, a_freed_source_is_still_read),
    TEST_IF(on_accelerator, a_freed_destination_does_not_clobber_the_next_owner),
    TEST_IF(on_accelerator, the_applications_work_on_a_queue_delays_reuse),
    TEST_IF(on_cuda, the_applications_own_stream_delays_reuse),
    TEST_IF(on_accelerator, a_stream_ordered_free_feeds_the_same_queue_at_once),
    TEST_IF(on_accelerator, a_stream_ordered_free_remembers_copies_on_other_queues),
    TEST_IF(on_accelerator, other_streams_do_not_delay_a_stream_ordered_free),
    TEST_IF(on_accelerator, at_the_limit_allocation_waits_and_holds_no_lock),
    TEST_IF(on_accelerator, replacing_a_buffer_does_not_wait_for_the_device),
    TEST_IF(on_accelerator, frees_reach_the_driver_while_host_work_is_pending),
    TEST_IF(on_accelerator, a_closing_device_keeps_queued_memory_while_reclaiming_is_suspended),
};

const test_subject freeing_subject = SUBJECT("freeing", cases);
