/* Acquiring buffers of the fixed kinds. */
#include "leasing.h"
#include "model.h"

static void each_access_mode_keeps_its_promise(void)
{
    const size_t offset = 4099;
    const size_t bytes = 300 * KIB + 1;
    for (memory_sort sort = MEMORY_NONE; next_sort(&sort) && sort <= MEMORY_RAW_DEVICE;) {
        test_memory *memory = new_memory(sort, 400 * KIB);
        xfer_view part = slice(memory->view, offset, bytes);
        size_t seed = noise_fresh();

        xfer_lease lease = acquire(NULL, part, XFER_READ);
        assert_noise(lease.ptr, bytes, memory->seed + offset);
        release(lease);
        assert_untouched(memory);

        lease = acquire(NULL, part, XFER_WRITE);
        assert_noise(lease.ptr, bytes, memory->seed + offset);
        noise_write((uint8_t *)lease.ptr + 10, 100, seed);
        release(lease);
        assert_noise(read_changed_range(memory, offset + 10, 100), 100, seed);

        lease = acquire(NULL, part, XFER_DISCARD);
        noise_write(lease.ptr, bytes, seed);
        release(lease);
        assert_noise(read_changed_range(memory, offset, bytes), bytes, seed);
    }
}

static void host_memory_is_lent_in_place(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *memory = new_memory(memory_of_kind(kind), KIB);
        if (memory->host)
            assert_ptr_equal(acquire(NULL, slice(memory->view, 3, 10), XFER_DISCARD).ptr,
                             memory->host + 3);
    }
}

static void discard_fetches_nothing(void)
{
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, MIB));
    xfer_stats before = copy_stats();
    xfer_lease lease = acquire(NULL, device, XFER_DISCARD);
    xfer_stats after = copy_stats();
    assert_memory_equal(before.copies, after.copies, sizeof before.copies);
    release(lease);
}

static void readers_share_and_keep_writers_out(void)
{
    test_memory *other = new_memory(MEMORY_MALLOC, KIB);
    xfer_queue *queue = new_queue();
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *memory = new_memory(memory_of_kind(kind), KIB);
        xfer_view view = memory->view;
        xfer_lease first = acquire(NULL, view, XFER_READ);
        xfer_lease second = acquire(NULL, view, XFER_READ);
        release(first);
        assert_invalid(xfer_release(&first), "not open");

        assert_refused(xfer_copy(view, other->view), XFER_ERROR_BUSY, "acquired");
        assert_refused(xfer_fill_async(queue, slice(view, KIB - 1, 1), "", 1), XFER_ERROR_BUSY,
                       "acquired");
        assert_refused(xfer_acquire(NULL, view, XFER_WRITE, &first), XFER_ERROR_BUSY, "acquired");
        assert_ok(xfer_copy(other->view, view));
        assert_holds(other, memory->seed);
        assert_noise(second.ptr, KIB, memory->seed);

        assert_ok(xfer_release(&second));
        assert_null(second.ptr);
        assert_invalid(xfer_release(&second), "not open");
        check_copy(queue, memory, 0, other, 0, KIB);
    }
}

static void writers_keep_everything_out_of_their_bytes(void)
{
    uint8_t bytes[100] = {0};
    xfer_view host = xfer_view_bytes(bytes, sizeof bytes);
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        xfer_view view = new_memory(memory_of_kind(kind), KIB)->view;
        xfer_lease refused;
        xfer_lease lease = acquire(NULL, slice(view, 100, 100), XFER_WRITE);
        assert_refused(xfer_copy(host, slice(view, 1, 100)), XFER_ERROR_BUSY, "acquired");
        assert_refused(xfer_acquire(NULL, slice(view, 199, 9), XFER_READ, &refused),
                       XFER_ERROR_BUSY, "acquired");

        bool conflicts_as_a_whole = kind == XFER_ZERO_COPY && !has_host_pointer(kind);
        xfer_status beside = conflicts_as_a_whole ? XFER_ERROR_BUSY : XFER_OK;
        assert_int_equal(xfer_copy(slice(view, 0, 100), host), beside);
        assert_int_equal(xfer_copy(slice(view, 200, 100), host), beside);
        release(lease);
    }
}

static void leases_that_are_never_released_share_memory_and_go_with_the_buffer(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        xfer_buffer *buffer = take_buffer(kind, MIB, NULL);
        xfer_lease first = acquire(NULL, xfer_view_of(buffer), XFER_READ);
        size_t pinned = pool_stats(XFER_PINNED).requested_bytes;
        for (int frame = 0; frame < 10000; frame++)
            acquire(NULL, xfer_view_of(buffer), XFER_READ);
        assert_int_equal(pool_stats(XFER_PINNED).requested_bytes, pinned);
        xfer_free(buffer);
        assert_invalid(xfer_release(&first), "not open");
        assert_int_equal(pool_stats(XFER_PINNED).requested_bytes, 0);
        assert_ok(xfer_fill(xfer_view_of(new_buffer(kind, MIB)), "", 1));
        fixture_clean_up();
    }
}

static void a_host_acquire_waits_for_the_queues(void)
{
    test_memory *src = new_memory(MEMORY_DEVICE, 64 * KIB);
    test_memory *seen = new_memory(MEMORY_PINNED, 64 * KIB);
    xfer_queue *queue = new_queue();
    void *stream = fixture.app->stream_of(queue);
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *memory = new_memory(memory_of_kind(kind), src->bytes);
        hold_queue(queue);
        hold_release_soon();
        assert_ok(xfer_copy_async(queue, memory->view, src->view));
        xfer_lease lease = acquire(NULL, memory->view, XFER_READ);
        assert_noise(lease.ptr, src->bytes, src->seed);
        release(lease);

        /* Discarding must not overtake work that still reads the old contents. */
        memory_scramble(seen);
        hold_queue(queue);
        app_reads(stream, memory, seen);
        hold_release_soon();
        lease = acquire(NULL, memory->view, XFER_DISCARD);
        noise_write(lease.ptr, src->bytes, noise_fresh());
        release(lease);
        assert_ok(xfer_queue_wait(queue));
        assert_holds(seen, src->seed);
    }
}

static void kernels_reach_every_kind_in_queue_order(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up()) {
        xfer_queue *queue = new_queue();
        test_memory *memory = new_memory(memory_of_kind(kind), 8 * KIB);
        xfer_view rows =
            xfer_view_as_2d(slice(memory->view, 1000, 4 * KIB), 4, (xfer_dim2){9, 5}, -400);
        size_t seed = noise_fresh();
        const uint8_t *before = read_view(queue, slice(memory->view, 300, KIB));
        write_noise(queue, rows, seed);
        const uint8_t *after = read_view(queue, rows);
        assert_ok(xfer_queue_wait(queue));
        assert_noise(before, KIB, memory->seed + 300);
        assert_noise(after, payload_of(rows), seed);
        uint8_t *model = model_of(memory) + rows.origin;
        transfer(NULL, (xfer_lease){.ptr = model}, rows, (uint8_t *)after, true);
        assert_as_expected(memory);
    }
}

static void disjoint_rectangles_of_every_kind_may_be_written_at_once(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *memory = new_memory(memory_of_kind(kind), 4 * KIB);
        xfer_view image = xfer_view_as_2d(memory->view, 1, (xfer_dim2){64, 64}, 0);
        xfer_lease left = acquire(NULL, xfer_view_slice(image, 0, 0, 32), XFER_WRITE);
        xfer_lease right = acquire(NULL, xfer_view_slice(image, 0, 32, 32), XFER_WRITE);
        ((uint8_t *)left.ptr)[64] = ++model_of(memory)[64];
        ((uint8_t *)right.ptr)[0] = ++model_of(memory)[32];
        release(right);
        release(left);
        assert_as_expected(memory);
    }
}

static const test_case cases[] = {
    TEST(each_access_mode_keeps_its_promise),
    TEST(host_memory_is_lent_in_place),
    TEST(discard_fetches_nothing),
    TEST(kernels_reach_every_kind_in_queue_order),
    TEST(disjoint_rectangles_of_every_kind_may_be_written_at_once),
    TEST(readers_share_and_keep_writers_out),
    TEST(writers_keep_everything_out_of_their_bytes),
    TEST(leases_that_are_never_released_share_memory_and_go_with_the_buffer),
    TEST_IF(on_accelerator, a_host_acquire_waits_for_the_queues),
};

const test_subject acquires_subject = SUBJECT("acquires", cases);
