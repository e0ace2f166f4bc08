/* Fills, with patterns that the drivers take and patterns that they do not. */
#include "subjects.h"

#include <string.h>

static void assert_repeats(const uint8_t *bytes, size_t count, size_t width, size_t seed)
{
    assert_noise(bytes, width, seed);
    require(memcmp(bytes, bytes + width, count - width) == 0);
}

static void check_fill(xfer_queue *queue, test_memory *dst, size_t offset, size_t width,
                       size_t repeats)
{
    describe_case("%s fill of %s + %zu with %zu times %zu bytes", queue ? "queued" : "blocking",
                  memory_name(dst->sort), offset, repeats, width);
    uint8_t pattern[XFER_MAX_PATTERN];
    size_t seed = noise_fresh();
    size_t bytes = width * repeats;
    noise_write(pattern, width, seed);
    memory_scramble(dst);
    if (queue) {
        assert_ok(xfer_fill_async(queue, slice(dst->view, offset, bytes), pattern, width));
        noise_write(pattern, width, noise_fresh());
        assert_ok(xfer_queue_wait(queue));
    } else {
        assert_ok(xfer_fill(slice(dst->view, offset, bytes), pattern, width));
    }
    assert_repeats(read_changed_range(dst, offset, bytes), bytes, width, seed);
}

static void every_pattern_length_on_the_device(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, 8 * KIB);
    xfer_queue *queue = new_queue();
    for (size_t width = 1; width <= XFER_MAX_PATTERN; width++) {
        check_fill(width % 2 ? queue : NULL, device, 0, width, 37);
        check_fill(width % 2 ? NULL : queue, device, 2 * width + 1, width, 1 + width % 5);
    }
}

static void every_sort_of_memory_at_odd_offsets(void)
{
    static const size_t widths[] = {1, 2, 3, 4, 12, 16, XFER_MAX_PATTERN};
    xfer_queue *queue = new_queue();
    for (memory_sort sort = MEMORY_NONE; next_sort(&sort);) {
        test_memory *dst = new_memory(sort, 16 * KIB);
        for (size_t i = 0; i < COUNT(widths); i++) {
            size_t repeats = 15 * KIB / widths[i];
            check_fill(NULL, dst, 2 * i + 1, widths[i], repeats);
            check_fill(queue, dst, dst->bytes - repeats * widths[i], widths[i], repeats);
        }
    }
}

static void large_fills_of_every_kind(void)
{
    xfer_queue *queue = new_queue();
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *dst = new_memory(memory_of_kind(kind), 5 * MIB);
        check_fill(NULL, dst, 7, 3, (5 * MIB - 7) / 3);
        check_fill(queue, dst, 4, 4, 5 * MIB / 4 - 2);
    }
}

static void fills_around_two_gib(void)
{
    xfer_view all = xfer_view_of(new_buffer(XFER_DEVICE, 2 * GIB + 16));
    for (size_t bytes = 2 * GIB - 8; bytes <= 2 * GIB + 8; bytes += 8) {
        const uint8_t value = (uint8_t)(bytes + 1);
        uint8_t ends[4];
        assert_ok(xfer_fill(slice(all, bytes, 1), "", 1));
        assert_ok(xfer_fill(slice(all, 0, bytes), &value, 1));
        assert_ok(xfer_copy(xfer_view_bytes(ends, 2), slice(all, 0, 2)));
        assert_ok(xfer_copy(xfer_view_bytes(ends + 2, 2), slice(all, bytes - 1, 2)));
        assert_memory_equal(ends, ((uint8_t[]){value, value, value, 0}), sizeof ends);
    }
}

static const test_case cases[] = {
    TEST(every_pattern_length_on_the_device),
    TEST(every_sort_of_memory_at_odd_offsets),
    TEST(large_fills_of_every_kind),
    TEST_IF(on_a_large_gpu, fills_around_two_gib),
};

const test_subject fills_subject = SUBJECT("fills", cases);
