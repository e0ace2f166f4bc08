/* When copies read and write: blocking ones after the queues, queued ones in their turn. */
#include "copier.h"
#include "model.h"
#include "subjects.h"

#include <stdlib.h>
#include <string.h>

/* The driver treats small and large pageable copies differently, and so does libxfer. */
static const size_t sizes[] = {1000, MIB + 3};

/* A limit of that driver: it reads a small pageable source during the call, and libxfer can order
 * the read only after downloads of its own. */
static bool source_is_read_at_once(xfer_kind from, size_t bytes)
{
    return on_nvidia_opencl() && from == XFER_PAGEABLE && bytes < 256 * KIB;
}

static void check_turn(xfer_queue *queue, xfer_kind to, xfer_kind from, size_t bytes)
{
    test_memory *src = new_memory(memory_of_kind(from), bytes);
    test_memory *dst = new_memory(memory_of_kind(to), bytes);
    test_memory *right = new_memory(MEMORY_PINNED, bytes);
    test_memory *too_late = new_memory(MEMORY_PINNED, bytes);
    test_memory *seen_before = new_memory(MEMORY_PINNED, bytes);
    test_memory *seen_after = new_memory(MEMORY_PINNED, bytes);
    void *stream = fixture.app->stream_of(queue);
    describe_case("%zu bytes from %s to %s", bytes, xfer_kind_name(from), xfer_kind_name(to));

    if (source_is_read_at_once(from, bytes))
        noise_write(src->host, bytes, right->seed);
    hold_queue(queue);
    app_writes(stream, src, right);
    app_reads(stream, dst, seen_before);
    if ((from == XFER_PAGEABLE || to == XFER_PAGEABLE) && pageable_copies_may_wait())
        hold_release_soon();
    assert_ok(xfer_copy_async(queue, dst->view, src->view));
    app_writes(stream, src, too_late);
    app_reads(stream, dst, seen_after);
    hold_release();

    assert_ok(xfer_queue_wait(queue));
    assert_holds(seen_before, dst->seed);
    assert_holds(seen_after, right->seed);
}

static void a_queued_copy_takes_its_turn_among_the_applications_work(void)
{
    for (size_t i = 0; i < COUNT(sizes); i++) {
        for (xfer_kind from = XFER_AUTO; next_kind(&from);) {
            for (xfer_kind to = XFER_AUTO; next_kind(&to);) {
                check_turn(new_queue(), to, from, sizes[i]);
                fixture_clean_up();
            }
        }
    }
}

static void a_queued_fill_takes_its_turn_and_reads_its_pattern_at_once(void)
{
    static const size_t widths[] = {1, 12};
    xfer_queue *queue = new_queue();
    void *stream = fixture.app->stream_of(queue);
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        for (size_t i = 0; i < COUNT(widths); i++) {
            test_memory *dst = new_memory(memory_of_kind(kind), 12 * KIB);
            test_memory *seen_before = new_memory(MEMORY_PINNED, dst->bytes);
            test_memory *seen_after = new_memory(MEMORY_PINNED, dst->bytes);
            uint8_t pattern[12];
            noise_write(pattern, sizeof pattern, 0);
            hold_queue(queue);
            app_reads(stream, dst, seen_before);
            if (kind == XFER_PAGEABLE && pageable_copies_may_wait())
                hold_release_soon();
            assert_ok(xfer_fill_async(queue, dst->view, pattern, widths[i]));
            noise_write(pattern, sizeof pattern, 100);
            app_reads(stream, dst, seen_after);
            hold_release();
            assert_ok(xfer_queue_wait(queue));
            assert_holds(seen_before, dst->seed);
            assert_noise(seen_after->host + dst->bytes - widths[i], widths[i], 0);
        }
    }
}

static void a_chain_through_pageable_memory_needs_no_wait(void)
{
    static const size_t lengths[] = {1, 1000, 64 * KIB + 1, 3 * MIB};
    xfer_queue *queue = new_queue();
    for (size_t i = 0; i < COUNT(lengths); i++) {
        static const memory_sort route[] = {MEMORY_DEVICE,   MEMORY_MALLOC,  MEMORY_DEVICE,
                                            MEMORY_PAGEABLE, MEMORY_GUARDED, MEMORY_PINNED,
                                            MEMORY_DEVICE,   MEMORY_MALLOC};
        test_memory *stops[COUNT(route)];
        for (size_t stop = 0; stop < COUNT(route); stop++)
            stops[stop] = new_memory(route[stop], lengths[i]);
        describe_case("%zu bytes", lengths[i]);
        for (size_t stop = 1; stop < COUNT(route); stop++)
            assert_ok(xfer_copy_async(queue, stops[stop]->view, stops[stop - 1]->view));
        assert_ok(xfer_queue_wait(queue));
        assert_holds(stops[COUNT(route) - 1], stops[0]->seed);
    }
}

/* Behind the application's work, the download cannot be made in the call. */
static void an_upload_follows_a_pending_download_into_its_source(void)
{
    test_memory *src = new_memory(MEMORY_DEVICE, 1000);
    test_memory *between = new_memory(MEMORY_GUARDED, src->bytes);
    test_memory *dst = new_memory(MEMORY_DEVICE, src->bytes);
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    hold_release_soon();
    assert_ok(xfer_copy_async(queue, between->view, src->view));
    assert_ok(xfer_copy_async(queue, dst->view, between->view));
    assert_ok(xfer_queue_wait(queue));
    assert_holds(dst, src->seed);
}

static void a_blocking_copy_waits_for_the_queues(void)
{
    static const xfer_kind kinds[] = {XFER_PAGEABLE, XFER_PINNED, XFER_DEVICE};
    xfer_queue *queue = new_queue();
    void *stream = fixture.app->stream_of(queue);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        test_memory *right = new_memory(MEMORY_PINNED, sizes[i]);
        for (size_t pair = 0; pair < COUNT(kinds) * COUNT(kinds); pair++) {
            test_memory *src = new_memory(memory_of_kind(kinds[pair / COUNT(kinds)]), sizes[i]);
            test_memory *dst = new_memory(memory_of_kind(kinds[pair % COUNT(kinds)]), sizes[i]);
            describe_case("%zu bytes from %s to %s", sizes[i], memory_name(src->sort),
                          memory_name(dst->sort));
            hold_queue(queue);
            app_writes(stream, src, right);
            hold_release_soon();
            assert_ok(xfer_copy(dst->view, src->view));
            assert_holds(dst, right->seed);
        }
    }
}

/* Copies that meet leave the default stream, whose order they still have to keep. */
static void blocking_copies_that_meet_wait_for_the_queues(void)
{
    xfer_queue *queue = new_queue();
    void *stream = fixture.app->stream_of(queue);
    copier copiers[4];
    for (size_t i = 0; i < COUNT(sizes); i++) {
        test_memory *right = new_memory(MEMORY_PINNED, sizes[i]);
        test_memory *src = new_memory(MEMORY_DEVICE, sizes[i]);
        for (size_t n = 0; n < COUNT(copiers); n++)
            copiers[n] = (copier){
                .src = src, .dst = new_memory(n % 2 ? MEMORY_PINNED : MEMORY_GUARDED, sizes[i])};
        hold_queue(queue);
        app_writes(stream, src, right);
        copiers_start(copiers, COUNT(copiers));
        hold_release_soon();
        copiers_join(copiers, COUNT(copiers));
        for (copier *c = copiers; c < copiers + COUNT(copiers); c++) {
            assert_int_equal(c->status, XFER_OK);
            assert_holds(c->dst, right->seed);
        }
    }
}

/* Without a default stream, the copy joins one busy queue and has to wait for the others. */
static void a_blocking_copy_waits_for_each_of_several_queues(void)
{
    xfer_queue *queues[] = {new_queue(), new_queue(), new_queue()};
    void *streams[COUNT(queues)];
    for (size_t i = 0; i < COUNT(queues); i++)
        streams[i] = fixture.app->stream_of(queues[i]);
    test_memory *src = new_memory(MEMORY_DEVICE, KIB);
    test_memory *dst = new_memory(MEMORY_PINNED, KIB);
    for (size_t i = 0; i < COUNT(queues); i++) {
        test_memory *right = new_memory(MEMORY_PINNED, KIB);
        describe_case("queue %zu", i);
        hold_queue(queues[i]);
        app_writes(streams[i], src, right);
        hold_release_soon();
        assert_ok(xfer_copy(dst->view, src->view));
        assert_holds(dst, right->seed);
    }
}

static void a_blocking_fill_waits_for_the_queues(void)
{
    xfer_queue *queue = new_queue();
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *dst = new_memory(memory_of_kind(kind), KIB);
        test_memory *seen = new_memory(MEMORY_PINNED, KIB);
        hold_queue(queue);
        app_reads(fixture.app->stream_of(queue), dst, seen);
        hold_release_soon();
        assert_ok(xfer_fill(dst->view, "x", 1));
        assert_holds(seen, dst->seed);
    }
}

static void a_blocking_copy_passes_a_queue_that_opted_out(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, 2 * MIB);
    test_memory *pageable = new_memory(MEMORY_GUARDED, 2 * MIB);
    test_memory *pinned = new_memory(MEMORY_PINNED, 2 * MIB);
    hold_queue(new_independent_queue());
    for (size_t i = 0; i < COUNT(sizes); i++) {
        check_copy(NULL, device, 0, pageable, 0, sizes[i]);
        check_copy(NULL, pageable, 0, device, 0, sizes[i]);
        check_copy(NULL, pinned, 0, device, 0, sizes[i]);
    }
    hold_release();
}

static void queues_do_not_wait_for_each_other(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, 2 * MIB);
    test_memory *pageable = new_memory(MEMORY_GUARDED, 2 * MIB);
    xfer_queue *queue = new_queue();
    hold_queue(new_queue());
    check_copy(queue, device, 0, pageable, 0, 2 * MIB);
    check_copy(queue, pageable, 0, device, 0, 2 * MIB);
    hold_release();
}

static void a_copy_that_waits_in_a_ring_holds_up_no_other_queue(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    test_memory *pageable = new_memory(MEMORY_GUARDED, MIB);
    test_memory *late_src = new_memory(MEMORY_GUARDED, MIB);
    test_memory *late_dst = new_memory(MEMORY_DEVICE, MIB);
    xfer_queue *held = new_queue();
    xfer_queue *other = new_queue();
    assert_ok(xfer_trim(fixture.device));
    hold_queue(held);
    assert_ok(xfer_copy_async(held, late_dst->view, late_src->view));
    check_copy(other, device, 0, pageable, 0, MIB);
    memory_scramble(late_src); /* As the held work may: the other copy must not have woken it. */
    hold_release();
    assert_ok(xfer_queue_wait(held));
    assert_holds(late_dst, late_src->seed);
}

/* check_copy() reads the device on a stream that orders with no other. */
static void a_blocking_upload_is_visible_to_every_stream_at_once(void)
{
    for (size_t bytes = 4 * KIB, rounds = 100; bytes <= 4 * MIB; bytes *= 32, rounds /= 6) {
        test_memory *device = new_memory(MEMORY_DEVICE, bytes);
        test_memory *host = new_memory(MEMORY_MALLOC, bytes);
        for (size_t round = 0; round < rounds; round++)
            check_copy(NULL, device, 0, host, 0, bytes);
    }
}

enum { PLACES = 6, PLACE_BYTES = 1536 * 1024 };

typedef struct {
    test_memory *memory[PLACES];
    xfer_queue *queues[2];
    unsigned random;
} program;

static size_t below(program *p, size_t limit)
{
    return (size_t)rand_r(&p->random) % limit;
}

static void switch_queues(program *p)
{
    xfer_queue *previous = p->queues[0];
    p->queues[0] = p->queues[1];
    p->queues[1] = previous;
    assert_ok(xfer_queue_after(p->queues[0], new_fence(previous)));
}

static void random_step(program *p)
{
    size_t to = below(p, PLACES);
    size_t from = (to + 1 + below(p, PLACES - 1)) % PLACES;
    size_t bytes = 1 + below(p, PLACE_BYTES >> below(p, 6));
    size_t dst_offset = below(p, PLACE_BYTES - bytes + 1);
    size_t src_offset = below(p, PLACE_BYTES - bytes + 1);
    xfer_view dst = slice(p->memory[to]->view, dst_offset, bytes);
    xfer_view src = slice(p->memory[from]->view, src_offset, bytes);

    size_t choice = below(p, 16);
    if (choice == 0) {
        uint8_t value = (uint8_t)below(p, 256);
        assert_ok(xfer_fill_async(p->queues[0], dst, &value, 1));
        memset(model_of(p->memory[to]) + dst_offset, value, bytes);
        return;
    }
    if (choice < 4)
        switch_queues(p);
    if (choice == 4)
        assert_ok(xfer_copy(dst, src));
    else
        assert_ok(xfer_copy_async(p->queues[0], dst, src));
    memcpy(model_of(p->memory[to]) + dst_offset, model_of(p->memory[from]) + src_offset, bytes);
}

static void random_programs_match_a_model(void)
{
    static const memory_sort sorts[PLACES] = {MEMORY_DEVICE,  MEMORY_RAW_DEVICE, MEMORY_DEVICE,
                                              MEMORY_GUARDED, MEMORY_PAGEABLE,   MEMORY_PINNED};
    program p = {.queues = {new_queue(), new_queue()}, .random = 1};
    for (size_t i = 0; i < PLACES; i++)
        p.memory[i] = new_memory(sorts[i], PLACE_BYTES);
    for (int round = 0; round < 8; round++) {
        describe_case("round %d", round);
        for (size_t i = 0; i < PLACES; i++)
            memory_scramble(p.memory[i]);
        for (int step = 0; step < 40; step++)
            random_step(&p);
        assert_ok(xfer_queue_wait(p.queues[0]));
        for (size_t i = 0; i < PLACES; i++)
            assert_as_expected(p.memory[i]);
    }
}

static const test_case cases[] = {
    TEST_IF(on_accelerator, a_queued_copy_takes_its_turn_among_the_applications_work),
    TEST_IF(on_accelerator, a_queued_fill_takes_its_turn_and_reads_its_pattern_at_once),
    TEST(a_chain_through_pageable_memory_needs_no_wait),
    TEST_IF(on_accelerator, an_upload_follows_a_pending_download_into_its_source),
    TEST_IF(on_accelerator, a_blocking_copy_waits_for_the_queues),
    TEST_IF(on_accelerator, a_blocking_copy_waits_for_each_of_several_queues),
    TEST_IF(on_accelerator, blocking_copies_that_meet_wait_for_the_queues),
    TEST_IF(on_accelerator, a_blocking_fill_waits_for_the_queues),
    TEST_IF(on_accelerator, a_blocking_copy_passes_a_queue_that_opted_out),
    TEST_IF(on_accelerator, queues_do_not_wait_for_each_other),
    TEST_IF(stages_behind_gates, a_copy_that_waits_in_a_ring_holds_up_no_other_queue),
    TEST(a_blocking_upload_is_visible_to_every_stream_at_once),
    TEST(random_programs_match_a_model),
};

const test_subject ordering_subject = SUBJECT("ordering", cases);
