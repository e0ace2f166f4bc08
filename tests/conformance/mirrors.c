/* XFER_AUTO buffers: what moves, what waits, and what is refused. */
#include "dice.h"
#include "leasing.h"
#include "model.h"

#include <pthread.h>
#include <string.h>

enum { SIDE = 256, PIXEL = 4 };

static xfer_view new_bytes(size_t bytes)
{
    return xfer_view_of(new_buffer(XFER_AUTO, bytes));
}

static xfer_view new_image(bool linear)
{
    if (linear)
        return xfer_view_as_2d(new_bytes((size_t)SIDE * SIDE * PIXEL), PIXEL,
                               (xfer_dim2){SIDE, SIDE}, 0);
    return xfer_view_of(
        new_auto((xfer_buffer_desc){.elem_size = PIXEL, .extent = {SIDE, SIDE, 1}}));
}

static xfer_view rectangle(xfer_view image, size_t x, size_t y, size_t width, size_t height)
{
    return xfer_view_crop_2d(image, (xfer_dim2){x, y}, (xfer_dim2){width, height});
}

static uint64_t moved_by(xfer_queue *queue, xfer_view view, xfer_access access)
{
    uint64_t before = bytes_moved();
    release(acquire(queue, view, access));
    return bytes_moved() - before;
}

static bool has_lasting_pointers(void)
{
    return is_discrete() || has_host_pointer(XFER_ZERO_COPY);
}

static void only_stale_bytes_move_and_only_once(void)
{
    xfer_queue *queue = new_queue();
    xfer_view view = new_bytes(MIB);
    assert_int_equal(moved_by(queue, view, XFER_READ), 0);
    assert_int_equal(moved_by(NULL, slice(view, 1000, 3000), XFER_WRITE), 0);
    assert_int_equal(moved_by(queue, slice(view, 0, 2000), XFER_READ), 1000);
    assert_int_equal(moved_by(new_queue(), view, XFER_READ), 2000);
    assert_int_equal(moved_by(queue, view, XFER_WRITE), 0);
    assert_int_equal(moved_by(NULL, slice(view, 0, 500), XFER_DISCARD), 0);
    assert_int_equal(moved_by(NULL, slice(view, 0, 700), XFER_READ), 200);
    assert_int_equal(moved_by(queue, view, XFER_READ), 500);
}

static void edited_rectangles_move_alone(void)
{
    for (size_t n = 0; n < 4; n++, fixture_clean_up()) {
        xfer_queue *queue = new_queue();
        xfer_view image = new_image(n % 2);
        size_t width = n / 2 ? 100 : 8;
        size_t seed = noise_fresh();
        write_noise(queue, image, seed);
        for (size_t i = 0; i < 16; i++)
            write_noise(NULL, rectangle(image, 37 * i % 150, 15 * i, width, 8), seed + i);
        /* There may be two legs, and a table of the rows. */
        const size_t edited = 16 * payload_of(rectangle(image, 0, 0, width, 8));
        assert_in_range(moved_by(queue, image, XFER_READ), edited, 4 * edited);
        const uint8_t *seen = read_view(queue, rectangle(image, 37, 15, width, 8));
        assert_ok(xfer_queue_wait(queue));
        assert_noise(seen, edited / 16, seed + 1);

        release(acquire(NULL, image, XFER_READ));
        for (size_t i = 0; i < 16; i++)
            write_noise(queue, rectangle(image, 9 * i, 15 * i, width, 8), seed + 20 + i);
        assert_in_range(moved_by(NULL, image, XFER_READ), edited, 4 * edited);
        for (size_t i = 0; i < 16; i++)
            assert_noise(read_view(NULL, rectangle(image, 9 * i, 15 * i, width, 8)), edited / 16,
                         seed + 20 + i);
    }
}

static void a_prefetch_leaves_nothing_for_the_acquire(void)
{
    xfer_queue *ahead = new_queue();
    xfer_queue *queue = new_queue();
    xfer_view view = new_bytes(64 * KIB);
    size_t seed = noise_fresh();
    write_noise(NULL, view, seed);
    hold_queue(ahead);
    assert_ok(xfer_prefetch(ahead, view, XFER_TO_DEVICE));
    uint64_t before = bytes_moved();
    const uint8_t *seen = read_view(queue, view);
    write_noise(queue, view, seed + 1);
    assert_int_equal(bytes_moved(), before);
    assert_ok(xfer_prefetch(ahead, view, XFER_TO_HOST));
    before = bytes_moved();
    hold_release_soon();
    assert_noise(read_view(NULL, view), 64 * KIB, seed + 1);
    assert_int_equal(bytes_moved(), before);
    assert_noise(seen, 64 * KIB, seed);
}

static void each_access_follows_those_that_conflict(void)
{
    xfer_queue *first = new_independent_queue();
    xfer_queue *second = new_independent_queue();
    xfer_view view = new_bytes(4 * KIB);
    /* The later rounds find the buffer past its first uses, which are tracked differently. */
    for (size_t round = 0; round < 12; round++) {
        xfer_queue *late = round % 2 ? second : NULL;
        size_t seed = noise_fresh();
        write_noise(NULL, view, seed);
        hold_queue(first);
        const uint8_t *before = read_view(first, view);
        hold_release_soon();
        write_noise(late, view, seed + 1);
        assert_ok(xfer_queue_wait(second));
        assert_ok(xfer_queue_wait(first));
        assert_noise(before, 4 * KIB, seed);

        hold_queue(first);
        write_noise(first, view, seed + 2);
        hold_release_soon();
        const uint8_t *after = read_view(late, view);
        assert_ok(xfer_queue_wait(second));
        assert_noise(after, 4 * KIB, seed + 2);
    }
}

static void nothing_waits_for_work_on_other_bytes_or_for_readers(void)
{
    xfer_queue *held = new_queue();
    xfer_queue *queue = new_queue();
    xfer_view view = new_bytes(8 * KIB);
    xfer_view input = slice(view, 0, 4 * KIB);
    xfer_view output = slice(view, 4 * KIB, 4 * KIB);
    size_t seed = noise_fresh();
    write_noise(NULL, input, seed);
    release(acquire(queue, input, XFER_READ));
    assert_ok(xfer_queue_wait(queue));
    hold_queue(held);
    release(acquire(held, input, XFER_READ));
    assert_noise(read_view(NULL, input), 4 * KIB, seed);
    write_noise(NULL, output, seed);
    release(acquire(queue, input, XFER_READ));
    release(acquire(queue, output, XFER_WRITE));
    assert_ok(xfer_queue_wait(queue));
    assert_noise(read_view(NULL, output), 4 * KIB, seed);
    hold_release();
}

static void a_pipeline_on_one_queue_does_not_wait_for_the_next_frame(void)
{
    xfer_queue *queue = new_queue();
    xfer_view frames[] = {new_bytes(4 * KIB), new_bytes(4 * KIB)};
    size_t seed = noise_fresh();
    for (size_t round = 0; round < 40; round++) {
        write_noise(queue, frames[0], seed + round);
        xfer_lease next = acquire(queue, frames[1], XFER_WRITE);
        if (round % 13 == 0)
            hold_queue(queue);
        release(next);
        assert_noise(read_view(NULL, frames[0]), 4 * KIB, seed + round);
        hold_release();
    }
}

static void disjoint_rectangles_may_be_written_on_both_sides_at_once(void)
{
    xfer_queue *queue = new_queue();
    for (int linear = 0; linear < 2; linear++) {
        xfer_view image = new_image(linear);
        xfer_view left = rectangle(image, 0, 10, 100, 8);
        xfer_view right = rectangle(image, 100, 12, 50, 8);
        size_t seed = noise_fresh();
        write_noise(NULL, image, seed);
        xfer_lease lease = acquire(NULL, left, XFER_WRITE);
        write_noise(queue, right, seed + 1);
        test_memory *pixels = new_memory(MEMORY_MALLOC, payload_of(left));
        transfer(NULL, lease, left, pixels->host, true);
        release(lease);
        const uint8_t *seen = read_view(queue, left);
        assert_noise(read_view(NULL, right), payload_of(right), seed + 1);
        assert_ok(xfer_queue_wait(queue));
        assert_noise(seen, pixels->bytes, pixels->seed);
    }
}

static void conflicts_are_refused_and_change_nothing(void)
{
    xfer_queue *queue = new_queue();
    xfer_view view = new_bytes(KIB);
    test_memory *other = new_memory(MEMORY_MALLOC, KIB);
    size_t seed = noise_fresh();
    write_noise(queue, view, seed);
    xfer_lease refused;
    xfer_lease lease = acquire(queue, slice(view, 1000, 8), XFER_WRITE);
    const char *cause = "8 bytes at offset 1000 is acquired for writing on a queue";
    assert_refused(xfer_acquire(NULL, view, XFER_DISCARD, &refused), XFER_ERROR_BUSY, cause);
    assert_refused(xfer_acquire(queue, view, XFER_READ, &refused), XFER_ERROR_BUSY, cause);
    assert_refused(xfer_prefetch(queue, view, XFER_TO_HOST), XFER_ERROR_BUSY, cause);
    assert_refused(xfer_copy(view, other->view), XFER_ERROR_BUSY, cause);
    assert_refused(xfer_copy_async(queue, other->view, view), XFER_ERROR_BUSY, cause);
    assert_refused(xfer_copy_plan(NULL, view, other->view, &(xfer_plan){0}), XFER_ERROR_BUSY,
                   cause);
    assert_refused(xfer_fill(view, "", 1), XFER_ERROR_BUSY, cause);

    xfer_view dst[KIB];
    xfer_view src[KIB];
    for (size_t i = 0; i < KIB; i++) {
        dst[i] = slice(view, i, 1);
        src[i] = slice(other->view, i, 1);
    }
    assert_refused(xfer_copy_batch(queue, dst, src, KIB), XFER_ERROR_BUSY, "entry 1000");
    release(lease);
    src[900].extent[0] = 2;
    assert_invalid(xfer_copy_batch(queue, dst, src, KIB), "entry 900");
    assert_invalid(xfer_copy(view, slice(other->view, 0, 9)), "size mismatch");
    assert_invalid(xfer_copy(slice(view, 0, 9), slice(view, 8, 9)), "overlap");
    assert_invalid(xfer_fill(view, "abc", 3), "size mismatch");
    xfer_view beyond = view;
    beyond.origin = 1;
    assert_invalid(xfer_acquire(NULL, beyond, XFER_DISCARD, &refused), "past the end");
    assert_invalid(xfer_copy(beyond, other->view), "past the end");
    assert_noise(read_view(NULL, view), KIB, seed);

    src[900].extent[0] = 1;
    assert_ok(xfer_copy_batch(queue, dst, src, KIB));
    assert_noise(read_view(NULL, view), KIB, other->seed);
}

static void a_copy_takes_the_side_that_is_current(void)
{
    xfer_view view = new_bytes(MIB);
    xfer_queue *queue = new_queue();
    for (size_t n = 0; n < 4; n++) {
        test_memory *other = new_memory(n % 2 ? MEMORY_DEVICE : MEMORY_PINNED, MIB);
        size_t seed = noise_fresh();
        write_noise(n / 2 ? queue : NULL, view, seed);
        uint64_t before = bytes_moved();
        assert_ok(xfer_copy(other->view, view));
        assert_holds(other, seed);
        assert_ok(xfer_copy(view, other->view));
        release(acquire(queue, view, XFER_READ));
        assert_int_equal(bytes_moved() - before, 2 * MIB);
    }
}

/* Each side's edits lie among the other's, so that many boxes cannot be merged. */
static void many_small_edits_on_both_sides_all_arrive(void)
{
    xfer_queue *queue = new_queue();
    xfer_view image = new_image(false);
    test_memory *model = new_memory(MEMORY_MALLOC, payload_of(image));
    assert_ok(xfer_copy(image, model->view));
    for (size_t edit = 0; edit < (TEST_SANITIZED ? 3000U : 6000U); edit++) {
        size_t x = random_below(SIDE);
        size_t y = random_below(SIDE);
        uint8_t *value = model->host + (y * SIDE + x) * PIXEL;
        memset(value, (int)edit, PIXEL);
        if (one_in(10)) {
            assert_ok(xfer_fill_async(queue, rectangle(image, x, y, 1, 1), value, 1));
            continue;
        }
        xfer_lease lease = acquire(NULL, rectangle(image, x, y, 1, 1), XFER_DISCARD);
        memcpy(lease.ptr, value, PIXEL);
        release(lease);
    }
    const uint8_t *on_device = read_view(queue, image);
    assert_memory_equal(read_view(NULL, image), model->host, model->bytes);
    assert_ok(xfer_queue_wait(queue));
    assert_memory_equal(on_device, model->host, model->bytes);
}

static void a_million_edits_take_no_more_memory_than_a_few(void)
{
    xfer_queue *queue = new_queue();
    xfer_view image = new_image(false);
    release(acquire(queue, image, XFER_READ));
    size_t before = resident_bytes();
    uint64_t moved = bytes_moved();
    for (size_t edit = 0; edit < 1000000; edit++)
        release(acquire(
            NULL, rectangle(image, 2 * random_below(SIDE / 2), 2 * random_below(SIDE / 2), 1, 1),
            XFER_WRITE));
    assert_int_equal(bytes_moved(), moved);
    assert_true(resident_bytes() < before + 4 * MIB);
}

static bool tracks_at_full_speed(void)
{
    return !TEST_SANITIZED && is_discrete();
}

static void queues_may_go_first_and_a_free_does_not_wait(void)
{
    xfer_queue *queue = NULL;
    xfer_queue *held = new_queue();
    xfer_buffer *buffer = take_buffer(XFER_AUTO, KIB, NULL);
    xfer_view view = xfer_view_of(buffer);
    size_t seed = noise_fresh();
    assert_ok(xfer_queue_create(fixture.device, &queue));
    write_noise(queue, view, seed);
    xfer_lease outliving = acquire(queue, view, XFER_WRITE);
    xfer_queue_destroy(queue);
    release(outliving);
    assert_noise(read_view(NULL, view), KIB, seed);

    write_noise(NULL, view, seed + 1);
    hold_queue(held);
    const uint8_t *seen = read_view(held, view);
    xfer_lease dropped = acquire(held, view, XFER_READ);
    xfer_free(buffer);
    assert_invalid(xfer_release(&dropped), "not open");
    write_noise(NULL, new_bytes(KIB), seed + 2);
    hold_release();
    assert_ok(xfer_queue_wait(held));
    assert_noise(seen, KIB, seed + 1);
}

typedef struct {
    pthread_t thread;
    xfer_queue *queue;
    xfer_view strip, shared;
    uint8_t *bytes;
    size_t seed;
    bool right;
} painter;

static bool host_sees(xfer_view view, size_t seed, uint8_t *bytes)
{
    xfer_lease lease;
    if (xfer_acquire(NULL, view, XFER_READ, &lease) != XFER_OK)
        return false;
    transfer(NULL, lease, view, bytes, false);
    return xfer_release(&lease) == XFER_OK &&
           noise_matching(bytes, payload_of(view), seed) == payload_of(view);
}

static void *paint(void *argument)
{
    painter *p = argument;
    xfer_view packed = xfer_view_bytes(p->bytes, payload_of(p->strip));
    p->right = host_sees(p->shared, p->seed, p->bytes);
    for (size_t round = 0; p->right && round < 30; round++) {
        size_t seed = noise_fresh();
        noise_write(p->bytes, packed.extent[0], seed);
        p->right = round % 2 ? xfer_copy_async(p->queue, p->strip, packed) == XFER_OK
                             : xfer_copy(p->strip, packed) == XFER_OK &&
                                   xfer_prefetch(p->queue, p->strip, XFER_TO_DEVICE) == XFER_OK;
        p->right &= host_sees(p->strip, seed, p->bytes);
    }
    return NULL;
}

static void threads_share_one_image(void)
{
    xfer_view image = new_image(false);
    xfer_queue *queues[] = {new_queue(), new_queue()};
    xfer_view shared = rectangle(image, 0, 0, SIDE, 4);
    size_t seed = noise_fresh();
    painter painters[4];
    write_noise(queues[0], shared, seed);
    for (size_t i = 0; i < COUNT(painters); i++)
        painters[i] = (painter){.queue = queues[i % 2],
                                .strip = rectangle(image, 64 * i, 4, 64, 16),
                                .shared = shared,
                                .bytes = new_memory(MEMORY_PINNED, payload_of(shared))->host,
                                .seed = seed};
    for (size_t i = 0; i < COUNT(painters); i++)
        require(pthread_create(&painters[i].thread, NULL, paint, &painters[i]) == 0);
    for (size_t i = 0; i < COUNT(painters); i++)
        pthread_join(painters[i].thread, NULL);
    for (size_t i = 0; i < COUNT(painters); i++)
        assert_true(painters[i].right);
}

static bool holds_with_lasting_pointers(void)
{
    return on_accelerator() && has_lasting_pointers();
}

static bool kernels_reach_a_pairs_host_side(void)
{
    return is_discrete() && kernels_cross_the_link() && has_host_pointer(XFER_ZERO_COPY);
}

static const test_case cases[] = {
    TEST_IF(is_discrete, only_stale_bytes_move_and_only_once),
    TEST_IF(is_discrete, edited_rectangles_move_alone),
    TEST_IF(on_accelerator, a_prefetch_leaves_nothing_for_the_acquire),
    TEST_IF(on_accelerator, each_access_follows_those_that_conflict),
    TEST_IF(holds_with_lasting_pointers, nothing_waits_for_work_on_other_bytes_or_for_readers),
    TEST_IF(on_accelerator, a_pipeline_on_one_queue_does_not_wait_for_the_next_frame),
    TEST_IF(has_lasting_pointers, disjoint_rectangles_may_be_written_on_both_sides_at_once),
    TEST(conflicts_are_refused_and_change_nothing),
    TEST(a_copy_takes_the_side_that_is_current),
    TEST(many_small_edits_on_both_sides_all_arrive),
    TEST_IF(tracks_at_full_speed, a_million_edits_take_no_more_memory_than_a_few),
    TEST_IF(on_accelerator, queues_may_go_first_and_a_free_does_not_wait),
    TEST_IF(has_lasting_pointers, threads_share_one_image),
    TEST_IF(on_accelerator, kernels_do_not_wait_for_later_ones_on_another_queue),
    TEST_IF(on_accelerator, the_host_does_not_wait_for_later_kernels_on_an_independent_queue),
    TEST_IF(on_accelerator, queued_calls_do_not_wait_for_work_that_has_no_event),
    TEST_IF(is_discrete, interleaved_views_take_turns_between_the_sides),
    TEST(padding_that_was_written_outlasts_a_discard_of_the_rows),
    TEST_IF(kernels_reach_a_pairs_host_side, a_few_small_edits_take_one_kernel_and_no_transfer),
    TEST_IF(is_discrete, a_block_taken_in_stream_order_makes_other_queues_wait),
#if XFER_HAVE_CUDA
    TEST_IF(on_cuda, a_capture_refuses_an_acquire_that_has_nothing_to_move),
    TEST_IF(on_cuda, the_host_reads_finished_work_during_a_capture),
    TEST_IF(on_cuda, a_queue_destroyed_in_a_capture_is_waited_for_once),
    TEST_IF(on_cuda, an_independent_queue_keeps_its_lease_until_the_capture_ends),
#endif
};

const test_subject mirrors_subject = SUBJECT("mirrors", cases);
