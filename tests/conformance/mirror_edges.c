/* Cases of the mirrors subject: work in the way, views that share rows, and driver calls. */
#include "leasing.h"
#include "model.h"

xfer_view new_settled_auto(xfer_queue *queue, size_t bytes)
{
    xfer_view view = xfer_view_of(new_buffer(XFER_AUTO, bytes));
    (void)fixture.app->stream_of(queue);
    for (size_t round = 0; round < 20; round++) {
        release(acquire(queue, view, XFER_WRITE));
        assert_ok(xfer_queue_wait(queue));
    }
    return view;
}

void kernels_do_not_wait_for_later_ones_on_another_queue(void)
{
    xfer_queue *first = new_queue();
    xfer_queue *second = new_queue();
    (void)fixture.app->stream_of(second);
    xfer_view view = new_settled_auto(first, KIB);
    size_t seed = noise_fresh();
    write_noise(first, view, seed);
    hold_queue(first);
    const uint8_t *seen = read_view(second, view);
    assert_ok(xfer_queue_wait(second));
    hold_release();
    assert_noise(seen, KIB, seed);
}

void the_host_does_not_wait_for_later_kernels_on_an_independent_queue(void)
{
    xfer_queue *queue = new_independent_queue();
    xfer_view view = new_settled_auto(queue, KIB);
    size_t seed = noise_fresh();
    write_noise(queue, view, seed);
    hold_queue(queue);
    assert_noise(read_view(NULL, view), KIB, seed);
    hold_release();

    view = xfer_view_of(new_auto((xfer_buffer_desc){.bytes = KIB, .use.once = true}));
    write_noise(queue, view, seed);
    assert_ok(xfer_queue_wait(queue));
    hold_queue(queue);
    assert_noise(read_view(NULL, view), KIB, seed);
    hold_release();
}

void queued_calls_do_not_wait_for_work_that_has_no_event(void)
{
    xfer_queue *first = new_queue();
    xfer_view view = new_settled_auto(first, KIB);
    test_memory *copied = new_memory(MEMORY_PINNED, KIB);
    size_t seed = noise_fresh();
    hold_queue(first);
    write_noise(first, view, seed);
    xfer_queue *second = new_independent_queue();
    assert_ok(xfer_prefetch(second, view, XFER_TO_HOST));
    assert_ok(xfer_copy_async(second, copied->view, view));
    const uint8_t *seen = read_view(second, view);
    hold_release();
    assert_ok(xfer_queue_wait(second));
    assert_holds(copied, seed);
    assert_noise(seen, KIB, seed);
}

void interleaved_views_take_turns_between_the_sides(void)
{
    enum { BYTES = 64 };
    xfer_queue *queues[] = {new_independent_queue(), new_independent_queue()};
    xfer_view all = xfer_view_of(new_buffer(XFER_AUTO, BYTES));
    xfer_view even = xfer_view_step(all, 0, 2);
    xfer_view odd = xfer_view_step(slice(all, 1, BYTES - 1), 0, 2);
    test_memory *values = new_memory(MEMORY_PINNED, BYTES / 2);
    size_t seed = noise_fresh();
    xfer_lease refused;
    write_noise(NULL, all, seed + 1);

    hold_queue(queues[0]);
    xfer_lease lease = acquire(queues[0], even, XFER_DISCARD);
    assert_refused(xfer_acquire(NULL, odd, XFER_READ, &refused), XFER_ERROR_BUSY, "interleaved");
    write_noise(queues[1], odd, seed);
    transfer(queues[0], lease, even, values->host, true);
    release(lease);
    hold_release_soon();
    assert_noise(read_view(NULL, odd), BYTES / 2, seed);

    write_noise(NULL, odd, seed + 2);
    const uint8_t *seen = read_view(queues[1], even);
    assert_ok(xfer_queue_wait(queues[1]));
    assert_noise(seen, BYTES / 2, values->seed);
    assert_noise(read_view(NULL, even), BYTES / 2, values->seed);
}

void padding_that_was_written_outlasts_a_discard_of_the_rows(void)
{
    enum { ROW = 200, PITCH = 256, ROWS = 4 };
    xfer_queue *queue = new_queue();
    xfer_view rows = xfer_view_of(
        new_auto((xfer_buffer_desc){.elem_size = 1, .extent = {ROW, ROWS, 1}, .row_pitch = PITCH}));
    xfer_view padding = rows;
    padding.origin = ROW;
    padding.extent[0] = PITCH - ROW;
    size_t seed = noise_fresh();
    write_noise(NULL, padding, seed);
    write_noise(queue, rows, seed + 1);
    assert_noise(read_view(NULL, rows), payload_of(rows), seed + 1);
    assert_noise(read_view(NULL, padding), payload_of(padding), seed);
}

void a_few_small_edits_take_one_kernel_and_no_transfer(void)
{
    xfer_queue *queue = new_queue();
    xfer_view image =
        xfer_view_of(new_auto((xfer_buffer_desc){.elem_size = 4, .extent = {512, 512, 1}}));
    xfer_view last = {0};
    size_t seed = noise_fresh();
    for (size_t i = 0; i < 16; i++) {
        last = xfer_view_crop_2d(image, (xfer_dim2){29 * i, 31 * i}, (xfer_dim2){24, 24});
        write_noise(NULL, last, seed);
    }
    xfer_stats before = copy_stats();
    release(acquire(queue, image, XFER_READ));
    xfer_stats moved = copy_stats_since(before);
    assert_int_equal(moved.kernel.calls, 1);
    assert_int_equal(moved.kernel.bytes, 16 * payload_of(last));
    assert_int_equal(moved.direct.calls + moved.staged.calls, 0);
    const uint8_t *seen = read_view(queue, last);
    assert_ok(xfer_queue_wait(queue));
    assert_noise(seen, payload_of(last), seed);
}

void a_block_taken_in_stream_order_makes_other_queues_wait(void)
{
    xfer_queue *first = new_queue();
    xfer_queue *second = new_queue();
    test_memory *stale = new_memory(MEMORY_PINNED, MIB);
    xfer_buffer *previous = take_buffer(XFER_DEVICE, MIB, first);
    hold_queue(first);
    assert_ok(xfer_copy_async(first, xfer_view_of(previous), stale->view));
    assert_ok(xfer_free_async(first, previous));
    xfer_buffer *buffer = new_auto((xfer_buffer_desc){.bytes = MIB, .queue = first});
    assert_int_equal(placement_of(buffer).device, XFER_DEVICE);

    size_t seed = noise_fresh();
    write_noise(second, xfer_view_of(buffer), seed);
    hold_release_soon();
    assert_ok(xfer_queue_wait(first));
    assert_noise(read_view(NULL, xfer_view_of(buffer)), MIB, seed);
}
