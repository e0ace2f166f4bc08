/* Every path through the kernels, on few enough bytes for a simulator or a sanitizer. Each view
 * fills its device buffer, so that a checker sees a byte too many as out of bounds. */
#include "dice.h"
#include "shapes.h"
#include "subjects.h"
#include "trial.h"

static bool kernels_are_forced(void)
{
    return on_accelerator() && strategy_is("kernel");
}

/* Without this, a driver that refuses them would pass by the other routes. */
static void the_kernels_are_loaded(void)
{
    xfer_device_info info;
    assert_ok(xfer_device_get_info(fixture.device, &info));
    assert_string_equal(info.kernels_detail, "");
    require(info.features & XFER_FEATURE_KERNELS);
}

static region ending_a_buffer(xfer_view view, size_t offset)
{
    return place(view, new_memory(MEMORY_DEVICE, offset + span_of(view)), offset);
}

static void try_kernel(xfer_view dst, size_t dst_offset, xfer_view src, size_t src_offset)
{
    xfer_copy_stats before = copy_stats();
    describe_case("a kernel");
    try_copy(BLOCKING, ending_a_buffer(dst, dst_offset), ending_a_buffer(src, src_offset));
    assert_int_equal(copy_stats_since(before).kernel_copies, 1);
    fixture_clean_up();
}

static void rows_at_every_alignment(void)
{
    static const size_t widths[] = {1, 2, 3, 4, 8, 12, 16, 17, 20, 35, 64, 101};
    for (size_t i = 0; i < COUNT(widths); i++) {
        /* The pitches take the rows through every pair of offsets, modulo 16 and 4. */
        xfer_dim2 size = {widths[i], 64};
        for (size_t offset = 0; offset < 4; offset++)
            try_kernel(xfer_view_2d(NULL, 1, size, 113), 0, xfer_view_2d(NULL, 1, size, -117),
                       offset);
    }
}

static void tiles_of_every_word_with_ragged_edges(void)
{
    static const size_t sizes[] = {1, 2, 3, 4, 8, 12, 16, 24};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        xfer_view columns =
            xfer_view_permute(packed(sizes[i], (xfer_dim3){67, 2, 35}), (unsigned[]){2, 1, 0}, 3);
        try_kernel(packed(sizes[i], (xfer_dim3){35, 2, 67}), 0,
                   i % 2 ? xfer_view_flip(columns, 2) : columns, 0);
    }
}

static void random_shapes_within_the_device(void)
{
    for (size_t n = 0; next_case(&n, 60);) {
        view_pair views = random_views(64 * random_size(128), FEW_CALLS);
        region dst = ending_a_buffer(views.dst, views.grain * random_below(4));
        try_copy(QUEUED, dst, ending_a_buffer(views.src, views.grain * random_below(4)));
    }
}

static void pieces_at_every_alignment(void)
{
    enum { PIECES = 70 };
    static const memory_sort sorts[] = {MEMORY_GUARDED, MEMORY_DEVICE, MEMORY_DEVICE,
                                        MEMORY_GUARDED};
    for (size_t route = 0; route + 1 < COUNT(sorts); route++) {
        trial t = {QUEUED, .memory = {new_memory(sorts[route], 20001),
                                      new_memory(sorts[route + 1], 20003)}};
        xfer_view dst[PIECES];
        xfer_view src[PIECES];
        size_t end = t.memory[0]->bytes;
        for (size_t i = 0; i < PIECES; i++) {
            xfer_view piece = xfer_view_bytes(NULL, i == 1 ? 9000 : 1 + 37 * (i + 1) % 150);
            end -= piece.extent[0] + i % 2;
            region to = place(piece, t.memory[0], end);
            region from =
                place(piece, t.memory[1], i % 3 ? i - 1 : t.memory[1]->bytes - piece.extent[0] - i);
            expect_copy(to, from);
            dst[i] = to.view;
            src[i] = from.view;
        }
        xfer_copy_stats before = copy_stats();
        trial_begin(&t);
        assert_ok(xfer_copy_batch(t.queue, dst, src, PIECES));
        trial_end(&t);
        assert_int_equal(copy_stats_since(before).kernel_copies, 1);
    }
}

static const test_case cases[] = {
    TEST_IF(kernels_are_forced, the_kernels_are_loaded),
    TEST_IF(kernels_are_forced, rows_at_every_alignment),
    TEST_IF(kernels_are_forced, tiles_of_every_word_with_ragged_edges),
    TEST_IF(kernels_are_forced, random_shapes_within_the_device),
    TEST_IF(kernels_are_forced, pieces_at_every_alignment),
};

const test_subject kernels_subject = SUBJECT("kernels", cases);
