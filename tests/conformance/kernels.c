/* Every path through the kernels, on few enough bytes for a simulator or a sanitizer. Views touch
 * the ends of the driver's allocations, where such a tool sees a byte too many. */
#include "dice.h"
#include "shapes.h"
#include "subjects.h"
#include "trial.h"

static bool kernels_are_forced(void)
{
    return on_accelerator() && strategy_is("kernel");
}

/* Pools take memory from the driver in multiples of 2 MiB, and cut smaller buffers out of that. */
static test_memory *new_allocation(size_t least_bytes)
{
    return on_cuda() ? new_memory(MEMORY_CUDA_DEVICE, least_bytes)
                     : new_memory(MEMORY_DEVICE, 2 * MIB);
}

static region near_an_end(xfer_view view, test_memory *memory, bool top, size_t gap)
{
    return place(view, memory, top ? memory->bytes - span_of(view) - gap : gap);
}

static void try_at_the_ends(xfer_view dst, xfer_view src, bool top, size_t src_gap)
{
    region to = near_an_end(dst, new_allocation(span_of(dst)), top, 0);
    try_copy(QUEUED, to, near_an_end(src, new_allocation(span_of(src) + src_gap), top, src_gap));
    fixture_clean_up();
}

/* It also fails where the kernels do not load, and copies quietly take another route. */
static void try_kernel(xfer_view dst, xfer_view src, bool top, size_t src_gap)
{
    xfer_stats before = copy_stats();
    describe_case("one launch");
    try_at_the_ends(dst, src, top, src_gap);
    assert_ok(xfer_device_get_info(fixture.device, &fixture.info));
    assert_string_equal(fixture.info.kernels_detail, "");
    assert_int_equal(copy_stats_since(before).kernel.calls, 1);
}

static void rows_at_every_alignment(void)
{
    /* At the worst alignment, 18 bytes reach one byte into a third unit. */
    static const size_t widths[] = {1, 3, 8, 16, 17, 18, 35, 64};
    for (size_t i = 0; i < COUNT(widths); i++) {
        /* The destination's rows start at every offset modulo 16, and the source's are shifted
         * against them by each number of bytes modulo 4. */
        xfer_dim2 size = {widths[i], 16};
        for (size_t gap = 0; gap < (widths[i] > 16 ? 4 : 1); gap++)
            try_kernel(xfer_view_2d(NULL, 1, size, 65), xfer_view_2d(NULL, 1, size, -79),
                       (i + gap) % 2, gap);
    }
}

static void short_rows_of_every_word(void)
{
    for (size_t word = 1; word <= 8; word *= 2) {
        xfer_dim2 size = {3, 350}; /* More than a group's share. */
        try_kernel(xfer_view_2d(NULL, word, size, 5 * (ptrdiff_t)word),
                   xfer_view_2d(NULL, word, size, -7 * (ptrdiff_t)word), word & 5, 0);
    }
}

static void tiles_of_every_word_with_ragged_edges(void)
{
    static const size_t sizes[] = {1, 2, 3, 4, 8, 12, 16};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        xfer_view columns =
            xfer_view_permute(packed(sizes[i], (xfer_dim3){35, 2, 19}), (unsigned[]){2, 1, 0}, 3);
        try_kernel(packed(sizes[i], (xfer_dim3){19, 2, 35}),
                   i % 3 ? columns : xfer_view_flip(columns, 2), i % 2, 0);
    }
}

static void a_last_tile_of_one_row_and_one_column(void)
{
    xfer_view square = packed(1, (xfer_dim3){65, 65, 1});
    try_kernel(square, xfer_view_permute(square, (unsigned[]){1, 0, 2}, 3), true, 0);
}

static void random_shapes_within_the_device(void)
{
    for (size_t n = 0; next_case(&n, 12);) {
        view_pair views = random_views(512 * random_size(8), SIZE_MAX);
        try_at_the_ends(views.dst, views.src, n % 2, 0);
    }
}

static void check_one_launch(test_memory *to, test_memory *from, const xfer_view *dst,
                             const xfer_view *src, size_t count)
{
    trial t = {QUEUED, .memory = {to, from}};
    xfer_stats before = copy_stats();
    trial_begin(&t);
    assert_ok(xfer_copy_batch(t.queue, dst, src, count));
    trial_end(&t);
    assert_int_equal(copy_stats_since(before).kernel.calls, 1);
    fixture_clean_up();
}

static void check_pieces(test_memory *to, test_memory *from)
{
    enum { PIECES = 40 };
    xfer_view dst[PIECES];
    xfer_view src[PIECES];
    size_t gaps[2] = {0, 0};
    for (size_t i = 0; i < PIECES; i++) {
        xfer_view piece = xfer_view_bytes(NULL, i == 5 ? 5000 : 1 + 37 * (i + 1) % 150);
        region target = near_an_end(piece, to, i % 2, gaps[i % 2]);
        region source = near_an_end(piece, from, i % 2 == 0, i / 2);
        gaps[i % 2] += payload_of(piece) + i % 3;
        expect_copy(target, source);
        dst[i] = target.view;
        src[i] = source.view;
    }
    check_one_launch(to, from, dst, src, PIECES);
}

static void pieces_at_every_alignment(void)
{
    const size_t bytes = 16 * KIB;
    check_pieces(new_allocation(bytes), new_allocation(bytes));
}

static void pieces_to_and_from_the_host(void)
{
    check_pieces(new_memory(MEMORY_GUARDED, 16 * KIB), new_allocation(16 * KIB));
    check_pieces(new_allocation(16 * KIB), new_memory(MEMORY_GUARDED, 16 * KIB));
}

/* The entries are long enough for four teams each, and the last has several pieces. */
static void teams_share_ragged_rows(void)
{
    enum { ENTRIES = 6, CELL = 6000 };
    test_memory *to = new_allocation((size_t)ENTRIES * CELL);
    test_memory *from = new_allocation((size_t)ENTRIES * CELL);
    xfer_view dst[ENTRIES];
    xfer_view src[ENTRIES];
    for (size_t i = 0; i < ENTRIES; i++) {
        xfer_dim2 size = {35 + i, i + 1 < ENTRIES ? 30 : 101};
        region target = near_an_end(xfer_view_2d(NULL, 1, size, 49), to, true, i * CELL);
        region source = near_an_end(xfer_view_2d(NULL, 1, size, -53), from, false, i * CELL);
        expect_copy(target, source);
        dst[i] = target.view;
        src[i] = source.view;
    }
    check_one_launch(to, from, dst, src, ENTRIES);
}

/* A batch comes first because it builds the kernels on the calling thread. Oclgrind's check for
 * uninitialised values crashes on a launch from any other. */
static const test_case cases[] = {
    TEST_IF(kernels_are_forced, pieces_at_every_alignment),
    TEST_IF(kernels_are_forced, pieces_to_and_from_the_host),
    TEST_IF(kernels_are_forced, teams_share_ragged_rows),
    TEST_IF(kernels_are_forced, rows_at_every_alignment),
    TEST_IF(kernels_are_forced, short_rows_of_every_word),
    TEST_IF(kernels_are_forced, tiles_of_every_word_with_ragged_edges),
    TEST_IF(kernels_are_forced, a_last_tile_of_one_row_and_one_column),
    TEST_IF(kernels_are_forced, random_shapes_within_the_device),
};

const test_subject kernels_subject = COLD_SUBJECT("kernels", cases);
