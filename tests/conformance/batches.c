/* xfer_copy_batch. */
#include "dice.h"
#include "shapes.h"
#include "subjects.h"
#include "trial.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    xfer_view *dst, *src;
    size_t count, capacity;
} batch;

static batch new_batch(size_t capacity)
{
    xfer_view *views = calloc(2 * capacity, sizeof *views);
    require(views);
    defer(free, views);
    return (batch){views, views + capacity, 0, capacity};
}

static void add_views(batch *b, xfer_view dst, xfer_view src)
{
    require(b->count < b->capacity);
    b->dst[b->count] = dst;
    b->src[b->count++] = src;
}

static void add(batch *b, region dst, region src)
{
    expect_copy(dst, src);
    add_views(b, dst.view, src.view);
}

static region piece(test_memory *memory, size_t offset, size_t bytes)
{
    return (region){memory, slice(memory->view, offset, bytes)};
}

static void try_batch(trial *t, batch *b)
{
    trial_begin(t);
    assert_ok(xfer_copy_batch(t->queue, b->dst, b->src, b->count));
    memset(b->dst, 0xff, 2 * b->capacity * sizeof *b->dst);
    trial_end(t);
}

static view_pair random_entry(size_t most_bytes)
{
    size_t bytes = one_in(8) ? most_bytes / random_size(8) : random_size(64) * random_size(128);
    if (one_in(2))
        return random_views(bytes, 8);
    return (view_pair){xfer_view_bytes(NULL, bytes), xfer_view_bytes(NULL, bytes), 1};
}

/* The first half of the trial's memories are destinations, filled from the start. Sources are
 * anywhere in the others, and often overlap. */
static void try_random_batch(trial *t, size_t memories, size_t entries)
{
    size_t used[TRIAL_MEMORIES] = {0};
    batch b = new_batch(entries);
    for (size_t i = 0; i < entries; i++) {
        size_t to = random_below(memories / 2);
        test_memory *dst = t->memory[to];
        test_memory *src = t->memory[memories / 2 + random_below(memories / 2)];
        view_pair views = random_entry(dst->bytes / 2);
        size_t offset = used[to] + (one_in(2) ? 0 : random_below(40));
        if (offset + span_of(views.dst) > dst->bytes || span_of(views.src) > src->bytes) {
            add_views(&b, slice(dst->view, 0, 0), xfer_view_bytes(NULL, 0));
            continue;
        }
        used[to] = offset + span_of(views.dst);
        size_t slack = src->bytes - span_of(views.src);
        add(&b, place(views.dst, dst, offset),
            place(views.src, src, one_in(8) ? slack : random_below(slack + 1)));
    }
    /* That driver's uploads wait for downloads that may have written their source. */
    t->may_wait = on_nvidia_opencl();
    try_batch(t, &b);
}

/* A held stream has room for only so many copies. */
static size_t random_count(timing when)
{
    return when == HELD ? 1 + random_below(40) : 10 * random_size(30);
}

static void random_mixes_of_sizes_shapes_and_directions(void)
{
    enum { MEMORIES = 6 };
    for (size_t n = 0; next_case(&n, 40);) {
        trial t = {.timing = n % 2 ? QUEUED : HELD};
        size_t bytes = one_in(3) ? MIB : 128 * KIB;
        for (size_t i = 0; i < MEMORIES; i++) {
            t.memory[i] = new_memory(i % 3 ? random_sort() : MEMORY_DEVICE, bytes);
            describe_more("\n      %s %s", i < MEMORIES / 2 ? "to" : "from",
                          memory_name(t.memory[i]->sort));
        }
        try_random_batch(&t, MEMORIES, random_count(t.timing));
    }
}

static void random_mixes_over_many_device_buffers(void)
{
    for (size_t n = 0; next_case(&n, 6);) {
        trial t = {.timing = n % 3 ? QUEUED : HELD};
        for (size_t i = 0; i < TRIAL_MEMORIES; i++)
            t.memory[i] = new_memory(i % 8 ? MEMORY_DEVICE : MEMORY_GUARDED, 16 * KIB);
        try_random_batch(&t, TRIAL_MEMORIES, t.timing == HELD ? 60 : 400);
    }
}

static bool makes_blocks(void)
{
    return uses_kernels() && staging_cap() >= 2 * MIB;
}

/* Gives what the batch adds to the statistics. `count` must be no multiple of 7. */
static xfer_stats try_scattered(trial t, memory_sort to, memory_sort from, size_t count,
                                size_t bytes)
{
    describe_case("%zu pieces of %zu bytes from %s to %s", count, bytes, memory_name(from),
                  memory_name(to));
    t.memory[0] = new_memory(to, count * (bytes + 5));
    t.memory[1] = new_memory(from, count * (bytes + 16));
    batch b = new_batch(count);
    for (size_t i = 0; i < count; i++)
        add(&b, piece(t.memory[0], i * 7 % count * (bytes + 5) + 5, bytes),
            piece(t.memory[1], (count - i) * (bytes + 16) - bytes, bytes));
    xfer_stats before = copy_stats();
    try_batch(&t, &b);
    fixture_clean_up();
    return copy_stats_since(before);
}

static const memory_sort routes[][2] = {
    {MEMORY_DEVICE, MEMORY_GUARDED}, {MEMORY_GUARDED, MEMORY_DEVICE},
    {MEMORY_DEVICE, MEMORY_DEVICE},  {MEMORY_DEVICE, MEMORY_PINNED},
    {MEMORY_PINNED, MEMORY_DEVICE},
};

static void check_one_block(timing when)
{
    for (size_t i = 0; i < COUNT(routes); i++) {
        xfer_stats moved =
            try_scattered((trial){.timing = when}, routes[i][0], routes[i][1], 4096, 256);
        assert_int_equal(moved.kernel.calls, 1);
        assert_int_equal(moved.kernel.bytes, 4096 * 256);
        bool pageable = routes[i][0] == MEMORY_GUARDED || routes[i][1] == MEMORY_GUARDED;
        assert_in_range(moved.staged.calls, pageable && when == HELD, routes[i][0] != routes[i][1]);
        assert_in_range(moved.direct.calls, 0, 1); /* The table of pieces. */
    }
}

static void small_pieces_travel_as_one_block(void)
{
    check_one_block(QUEUED);
}

static bool makes_blocks_behind_other_work(void)
{
    return makes_blocks() && stages_behind_gates();
}

static void small_pieces_travel_as_one_block_behind_a_held_queue(void)
{
    check_one_block(HELD);
}

static void small_pieces_take_their_turn_behind_a_held_queue(void)
{
    for (size_t i = 0; i < COUNT(routes); i++)
        try_scattered((trial){.timing = HELD}, routes[i][0], routes[i][1], 100, 256);
}

/* With the usual figures for a discrete GPU, which probes would replace. */
static bool has_usual_routes(void)
{
    const char *profile = getenv("XFER_PROFILE");
    return makes_blocks() && strategy_is("auto") && !has_feature(XFER_FEATURE_SHARED_MEMORY) &&
           profile && !strcmp(profile, "default");
}

static bool has_every_route(void)
{
    return has_usual_routes() && has_feature(XFER_FEATURE_ZERO_COPY_POINTER);
}

static void few_pinned_pieces_go_to_the_driver(void)
{
    for (size_t i = 3; i < COUNT(routes); i++) {
        xfer_stats moved =
            try_scattered((trial){.timing = QUEUED}, routes[i][0], routes[i][1], 2, 300);
        assert_int_equal(moved.direct.bytes, 2 * 300);
        assert_int_equal(moved.kernel.calls + moved.staged.calls, 0);
    }
}

static void dozens_of_pieces_take_one_kernel_and_no_other_copy(void)
{
    for (size_t i = 0; i < COUNT(routes); i++) {
        xfer_stats moved =
            try_scattered((trial){.timing = QUEUED}, routes[i][0], routes[i][1], 60, 201);
        assert_int_equal(moved.kernel.calls, 1);
        assert_int_equal(moved.direct.calls + moved.staged.calls, 0);
    }
}

static void large_pageable_pieces_are_staged_as_one(void)
{
    for (size_t i = 0; i < 2; i++)
        for (timing when = QUEUED; when <= (stages_behind_gates() ? HELD : QUEUED); when++) {
            xfer_stats moved =
                try_scattered((trial){.timing = when}, routes[i][0], routes[i][1], 20, 300001);
            assert_int_equal(moved.staged.calls, 1);
            assert_int_equal(moved.kernel.bytes, 20 * 300001);
        }
}

static void large_pinned_pieces_are_one_list(void)
{
    for (size_t i = 3; i < COUNT(routes); i++)
        for (timing when = QUEUED; when <= HELD; when++) {
            xfer_stats moved =
                try_scattered((trial){.timing = when}, routes[i][0], routes[i][1], 4, 900001);
            assert_int_equal(moved.direct.calls, 1);
            assert_int_equal(moved.direct.bytes, 4 * 900001);
        }
}

/* An entry is heavy beyond the first size, and has every check made beyond the second. */
static void pieces_either_side_of_64_kib_and_1_mib(void)
{
    static const size_t sizes[] = {64 * KIB, 64 * KIB + 1, MIB, MIB + 1};
    for (size_t i = 0; i < COUNT(routes); i++)
        for (size_t s = 0; s < COUNT(sizes); s++)
            try_scattered((trial){.timing = QUEUED}, routes[i][0], routes[i][1], 3, sizes[s]);
}

/* Rows that are packed, spaced, flipped and in slices, and more or longer than a piece holds. */
static void entries_of_rows_share_a_kernel(void)
{
    enum { ENTRIES = 24, CELL = 24 * 1024 };
    static const struct {
        size_t run, rows, slices;
        ptrdiff_t step[2];
    } shapes[] = {{3, 700, 1, {3, 17}},
                  {16, 90, 1, {48, 16}},
                  {700, 5, 1, {-801, 733}},
                  {33, 7, 4, {50, -41}},
                  {5001, 2, 2, {5100, 5003}}};
    for (size_t n = 0; next_case(&n, COUNT(routes) * COUNT(shapes)); fixture_clean_up()) {
        size_t route = n % COUNT(routes);
        size_t s = n / COUNT(routes) % COUNT(shapes);
        trial t = {.timing = QUEUED};
        xfer_view views[2];
        for (size_t side = 0; side < 2; side++) {
            ptrdiff_t step = shapes[s].step[side];
            t.memory[side] = new_memory(routes[route][side], (size_t)ENTRIES * CELL);
            views[side] =
                (xfer_view){.elem_size = 1,
                            .axes = 3,
                            .extent = {shapes[s].run, shapes[s].rows, shapes[s].slices},
                            .stride = {1, step, labs(step) * (ptrdiff_t)shapes[s].rows + 9}};
        }
        batch b = new_batch(ENTRIES);
        for (size_t i = 0; i < ENTRIES; i++)
            add(&b, place(views[0], t.memory[0], i * CELL + i),
                place(views[1], t.memory[1], i * CELL + 3 * i));
        xfer_stats before = copy_stats();
        try_batch(&t, &b);
        /* The driver is better at writing ragged rows across the link. */
        if (has_every_route() && routes[route][0] != MEMORY_PINNED)
            assert_int_equal(copy_stats_since(before).kernel.calls, 1);
    }
}

static void more_than_65536_pieces(void)
{
    for (size_t i = 0; i < 3; i++) {
        xfer_stats moved =
            try_scattered((trial){.timing = QUEUED}, routes[i][0], routes[i][1], 70001, 19);
        assert_int_equal(moved.kernel.bytes, 70001 * 19);
    }
}

static void large_entries_go_their_own_way(void)
{
    trial t = {QUEUED,
               .memory = {new_memory(MEMORY_DEVICE, 2 * MIB), new_memory(MEMORY_PINNED, 2 * MIB)}};
    batch b = new_batch(101);
    for (size_t i = 0; i < 100; i++)
        add(&b, piece(t.memory[0], 64 * i, 60), piece(t.memory[1], 70 * i, 60));
    add(&b, piece(t.memory[0], MIB, MIB), piece(t.memory[1], 3, MIB));
    xfer_stats before = copy_stats();
    try_batch(&t, &b);
    assert_int_equal(copy_stats_since(before).kernel.bytes, 100 * 60);
    require(copy_stats_since(before).direct.bytes >= MIB);
}

/* The batch reads some buffers and writes others, and their successors must meet neither. */
static void check_freeing(xfer_kind kind)
{
    enum { BUFFERS = 16, BYTES = 4096 };
    test_memory *original = new_memory(MEMORY_PINNED, (size_t)BUFFERS * BYTES);
    test_memory *kept = new_memory(MEMORY_DEVICE, original->bytes);
    test_memory *other = new_memory(MEMORY_DEVICE, BYTES);
    xfer_queue *queue = new_queue();
    xfer_buffer *buffers[BUFFERS];
    batch b = new_batch(BUFFERS);
    for (size_t i = 0; i < BUFFERS; i++) {
        buffers[i] = take_buffer(kind, BYTES, NULL);
        xfer_view view = xfer_view_of(buffers[i]);
        if (i % 2) {
            add_views(&b, view, other->view);
            continue;
        }
        assert_ok(xfer_copy(view, piece(original, i * BYTES, BYTES).view));
        expect_copy(piece(kept, i * BYTES, BYTES), piece(original, i * BYTES, BYTES));
        add_views(&b, piece(kept, i * BYTES, BYTES).view, view);
    }

    hold_queue(queue);
    if (kind == XFER_PAGEABLE && pageable_copies_may_wait())
        hold_release_soon();
    assert_ok(xfer_copy_batch(queue, b.dst, b.src, b.count));
    test_memory *successors[BUFFERS];
    for (size_t i = 0; i < BUFFERS; i++)
        xfer_free(buffers[i]);
    for (size_t i = 0; i < BUFFERS; i++)
        successors[i] = new_memory(memory_of_kind(kind), BYTES);
    hold_release();
    assert_ok(xfer_queue_wait(queue));
    assert_as_expected(kept);
    for (size_t i = 0; i < BUFFERS; i++)
        assert_untouched(successors[i]);
}

static void buffers_may_be_freed_straight_after_the_batch(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up())
        check_freeing(kind);
}

static void entries_that_write_the_same_bytes_harm_nothing_else(void)
{
    test_memory *dst = new_memory(MEMORY_DEVICE, 4 * KIB);
    test_memory *src = new_memory(MEMORY_GUARDED, 4 * KIB);
    xfer_queue *queue = new_queue();
    batch b = new_batch(20);
    for (size_t i = 0; i < b.capacity; i++)
        add(&b, piece(dst, i < 2 ? 0 : 100 * i, 90), piece(src, 200 * i, 90));
    assert_ok(xfer_copy_batch(queue, b.dst, b.src, b.count));
    assert_ok(xfer_queue_wait(queue));
    memcpy(model_of(dst), memory_read(dst), 90);
    assert_as_expected(dst);
}

static void a_bad_entry_refuses_the_whole_batch(void)
{
    enum { ENTRIES = 50 };
    test_memory *device = new_memory(MEMORY_DEVICE, 4 * KIB);
    test_memory *host = new_memory(MEMORY_GUARDED, 4 * KIB);
    xfer_queue *queue = new_queue();
    xfer_view ten = slice(host->view, 4000, 10);
    xfer_view repeating = ten;
    repeating.stride[0] = 0;
    const struct {
        size_t index;
        xfer_view dst, src;
        const char *cause;
    } bad[] = {
        {0, slice(device->view, 4090, 10), ten,
         "entry 0: destination: crop out of range on axis x"},
        {17, slice(device->view, 4000, 11), ten, "entry 17: size mismatch"},
        {23, ten, xfer_view_bytes(NULL, 10), "entry 23: source: the pointer is NULL"},
        {48, slice(host->view, 4009, 10), ten, "entry 48: source and destination overlap"},
        {49, repeating, slice(device->view, 0, 10), "entry 49: destination: it overlaps itself"},
    };
    for (size_t n = 0; n < COUNT(bad); n++) {
        batch b = new_batch(ENTRIES);
        for (size_t i = 0; i < ENTRIES; i++)
            add_views(&b, slice((i % 2 ? host : device)->view, 64 * i, 60),
                      slice((i % 2 ? device : host)->view, 64 * i, 60));
        b.dst[bad[n].index] = bad[n].dst;
        b.src[bad[n].index] = bad[n].src;
        assert_refused(xfer_copy_batch(queue, b.dst, b.src, ENTRIES), XFER_ERROR_INVALID,
                       bad[n].cause);
        assert_ok(xfer_queue_wait(queue));
        assert_untouched(device);
        assert_untouched(host);
    }
}

static void an_empty_batch_does_nothing_and_null_is_refused(void)
{
    xfer_queue *queue = new_queue();
    xfer_view none = xfer_view_bytes(NULL, 0);
    assert_ok(xfer_copy_batch(queue, NULL, NULL, 0));
    assert_ok(xfer_copy_batch(queue, &none, &none, 1));
    assert_refused(xfer_copy_batch(NULL, &none, &none, 1), XFER_ERROR_INVALID, "queue is NULL");
    assert_refused(xfer_copy_batch(queue, NULL, &none, 1), XFER_ERROR_INVALID, "dst is NULL");
    assert_refused(xfer_copy_batch(queue, &none, NULL, 1), XFER_ERROR_INVALID, "src is NULL");
    assert_refused(xfer_copy_batch(queue, &none, &none, SIZE_MAX), XFER_ERROR_INVALID, "overflows");
    assert_ok(xfer_queue_wait(queue));
}

static const test_case cases[] = {
    TEST(random_mixes_of_sizes_shapes_and_directions),
    TEST(random_mixes_over_many_device_buffers),
    TEST_IF(makes_blocks, small_pieces_travel_as_one_block),
    TEST_IF(makes_blocks_behind_other_work, small_pieces_travel_as_one_block_behind_a_held_queue),
    TEST(small_pieces_take_their_turn_behind_a_held_queue),
    TEST_IF(has_usual_routes, few_pinned_pieces_go_to_the_driver),
    TEST_IF(has_every_route, dozens_of_pieces_take_one_kernel_and_no_other_copy),
    TEST_IF(has_usual_routes, large_pageable_pieces_are_staged_as_one),
    TEST_IF(has_usual_routes, large_pinned_pieces_are_one_list),
    TEST_IF(makes_blocks, pieces_either_side_of_64_kib_and_1_mib),
    TEST_IF(uses_kernels, entries_of_rows_share_a_kernel),
    TEST_IF(makes_blocks, more_than_65536_pieces),
    TEST_IF(makes_blocks, large_entries_go_their_own_way),
    TEST_IF(on_accelerator, buffers_may_be_freed_straight_after_the_batch),
    TEST(entries_that_write_the_same_bytes_harm_nothing_else),
    TEST(a_bad_entry_refuses_the_whole_batch),
    TEST(an_empty_batch_does_nothing_and_null_is_refused),
};

const test_subject batches_subject = SUBJECT("batches", cases);
