/* Which runs get which advice, with savings worked out by hand from ROUND_FIGURES. */
#include "core/report/advice.h"

#include "synthetic_run.h"

static xf_advice given[XF_ADVICE_SORTS];

static size_t judge(void)
{
    xf_summary_finish(&summary, clock_ns);
    return xf_advise(&summary, given);
}

#define assert_no_advice() assert_int_equal(judge(), 0)

#define assert_only(wanted, microseconds)                                                          \
    do {                                                                                           \
        assert_int_equal(judge(), 1);                                                              \
        assert_int_equal(given[0].sort, wanted);                                                   \
        assert_float_equal((given[0].saving_ns / 1000), (microseconds), 0.1F);                     \
    } while (0)

static void small_blocking_copies_could_be_a_batch(void **state)
{
    (void)state;
    start();
    upload_small_pieces(1000);
    /* 1000 latencies of 10 us, against a block of 20 us, 50 us of entries and 20 us of packing. */
    assert_only(XF_ADVISE_BATCH, 10000 - 90);
    assert_int_equal(given[0].count, 1000);
    assert_int_equal(given[0].groups, 1);
}

static void small_queued_copies_could_be_a_batch_for_each_queue(void **state)
{
    (void)state;
    start();
    for (size_t i = 0; i < 2000; i++) {
        xf_trace_event e = pageable(upload(200, 5000, 256 * (i / 2)), 4096);
        e.queue = 1 + i % 2;
        happen(e);
    }
    /* 2000 calls of 2 + 1 us, against two blocks of 20 us and 100 us of entries. */
    assert_only(XF_ADVISE_BATCH, 6000 - 140);
    assert_int_equal(given[0].groups, 2);
}

static void a_batch_saves_no_more_than_the_copies_took(void **state)
{
    (void)state;
    start();
    for (size_t i = 0; i < 1000; i++)
        happen(upload(200, 4000, 256 * i));
    assert_only(XF_ADVISE_BATCH, 4000 - 90);
}

static void copies_with_something_between_them_are_no_batch(void **state)
{
    (void)state;
    enum { SAME, RING, DIRECTION, PAUSE, SPAN, THREADS, LARGE, BATCHES, AUTOMATIC, CASES };
    for (int between = 0; between < CASES; between++) {
        start();
        happen(upload(200, 10004, 1));
        for (size_t i = 0; i < 1000; i++) {
            xf_trace_event e = upload(between == LARGE ? 65537 : 200, 10004, 256 * i);
            e.destination = between == SAME ? 0 : between == RING ? 256 * (i % 3) : e.destination;
            e.direction = between == DIRECTION && i % 2 ? XF_DOWNLOAD : XF_UPLOAD;
            e.thread = between == THREADS ? (uint32_t)i : 0;
            e.type = between == BATCHES ? XFER_EVENT_BATCH : e.type;
            e.automatic = between == AUTOMATIC;
            e.queue = between == SPAN;
            happen(e);
            clock_ns += between == PAUSE ? 201 * XF_US : 0;
            if (between == SPAN)
                happen(span("step", 5000));
        }
        assert_no_advice();
    }
}

static void the_host_device_gains_nothing_by_a_batch(void **state)
{
    (void)state;
    start_on(CPU_DEVICE, XF_SOURCE_PAGES)->caps.source[XFER_DEVICE] = XF_SOURCE_PAGES;
    upload_small_pieces(1000);
    assert_no_advice();
}

static void a_much_copied_buffer_could_be_pinned(void **state)
{
    (void)state;
    start();
    upload_from(4096, 10);
    /* Ten copies of 1000 us against 210 us; pinning takes 100 us, and 10 MB at 14 GB/s. */
    assert_only(XF_ADVISE_PIN, 7900 - 100 - 714.29);
    assert_int_equal(given[0].bytes, 10 * MB);
    assert_int_equal(given[0].groups, 1);
    assert_false(given[0].needs_new_memory);
}

static void the_drivers_own_pinned_memory_costs_more(void **state)
{
    (void)state;
    start_on(DISCRETE, XF_SOURCE_DRIVER);
    upload_from(4096, 10);
    assert_only(XF_ADVISE_PIN, 7900 - 100 - 5000);
    assert_true(given[0].needs_new_memory);

    start_on(DISCRETE, XF_SOURCE_DRIVER);
    upload_from(4096, 6);
    assert_no_advice();
}

static void both_directions_pay_for_one_pin(void **state)
{
    (void)state;
    start();
    upload_from(4096, 5);
    xf_trace_event back = pageable(upload(10 * MB, XF_MS, 0), 4096);
    back.direction = XF_DOWNLOAD;
    for (size_t i = 0; i < 5; i++)
        happen(back);
    assert_only(XF_ADVISE_PIN, 5 * (1000 - 210) + 5 * (1000 - 260) - 100 - 714.29);
}

static void pinning_is_not_advised_where_it_gains_nothing(void **state)
{
    (void)state;
    start();
    for (uintptr_t i = 1; i <= 100; i++)
        happen(pageable(upload(10 * MB, 10 * XF_MS, 0), i * 10 * MB));
    assert_no_advice();

    start(); /* Staging already fills the link. */
    for (size_t i = 0; i < 100; i++)
        happen(pageable(upload(10 * MB, 215 * XF_US, 0), 4096));
    assert_no_advice();

    start_on(INTEGRATED | XFER_FEATURE_PIN, XF_SOURCE_ADOPTED);
    upload_from(4096, 100);
    assert_no_advice();

    start_on(DISCRETE, XF_SOURCE_PAGES);
    upload_from(4096, 100);
    assert_no_advice();
}

static void a_flood_of_addresses_hides_no_buffer(void **state)
{
    (void)state;
    start();
    uintptr_t other = (uintptr_t)1 << 30;
    for (size_t round = 0; round < 200; round++) {
        for (size_t i = 0; i < 500; i++)
            happen(pageable(upload(20000, 100, 0), other += 20480));
        /* It comes when the table is full, and has gone cold long before the end. */
        if (round >= 20 && round < 120)
            upload_from(4096, 1);
    }
    assert_int_equal(judge(), 1);
    assert_int_equal(given[0].sort, XF_ADVISE_PIN);
    assert_int_equal(given[0].groups, 1);
    assert_in_range(given[0].count, 84, 100);
}

static void copies_that_wait_for_kernels_could_overlap_them(void **state)
{
    (void)state;
    start();
    take_turns(10, 3 * XF_MS);
    assert_only(XF_ADVISE_OVERLAP, 9 * 1000);

    start();
    take_turns(10, 200 * XF_US);
    assert_only(XF_ADVISE_OVERLAP, 9 * 200);
}

static void spans_show_kernels_that_no_copy_waited_for(void **state)
{
    (void)state;
    for (uint64_t apart = 0; apart < 2; apart++) {
        start();
        for (size_t i = 0; i < 10; i++) {
            happen(span("step", 500 * XF_US));
            clock_ns += apart * 500 * XF_US;
            take_turns(1, 0);
        }
        if (apart)
            assert_only(XF_ADVISE_OVERLAP, 9 * 500);
        else
            assert_no_advice(); /* They ran beside the copies. */
    }
}

static void overlap_needs_kernels_in_a_loop(void **state)
{
    (void)state;
    start();
    take_turns(100, 0);
    assert_no_advice();

    start(); /* All the input, all the kernels, all the results. */
    take_turns(20, 0);
    for (size_t i = 0; i < 20; i++)
        happen(call_of(XFER_EVENT_WAIT, XF_MS));
    take_turns(20, 0);
    assert_no_advice();

    start(); /* What they wait for is a copy. */
    for (size_t i = 0; i < 10; i++) {
        xf_trace_event queued = upload(50 * MB, XF_MS, 0);
        queued.queue = 1;
        queued.host_ns = 0;
        happen(queued);
        take_turns(1, XF_MS);
    }
    assert_no_advice();

    start(); /* It is another thread's copy. */
    for (uint32_t i = 0; i < 10; i++) {
        xf_trace_event e = upload(50 * MB, XF_MS, 0);
        e.thread = 1 + i % 2;
        e.queued_ns = XF_MS;
        e.host_ns += XF_MS;
        happen(e);
    }
    assert_no_advice();

    start_on(CPU_DEVICE, XF_SOURCE_PAGES);
    take_turns(10, XF_MS);
    assert_no_advice();
}

static void a_pool_that_regrows_is_thrashing(void **state)
{
    (void)state;
    start();
    grow_pool(10, 16 * MB);
    assert_only(XF_ADVISE_POOL, 9 * 2000);
    assert_int_equal(given[0].bytes, 144 * MB);
    assert_int_equal(given[0].kinds, xf_bit(XFER_PINNED));
}

static void a_pool_that_grows_or_seldom_shrinks_is_not(void **state)
{
    (void)state;
    start();
    grow_pool(10, 160 * MB);
    assert_no_advice();
    start();
    grow_pool(3, 16 * MB);
    assert_no_advice();
}

static void costs_within_copies_could_be_paid_ahead(void **state)
{
    (void)state;
    start();
    happen(setup(XFER_SETUP_CONTEXT, 300 * XF_MS, 0));
    happen(first_copy(5 * XF_MS));
    happen(first_copy(2 * XF_MS));
    assert_only(XF_ADVISE_WARM_UP, 7000);
    assert_int_equal(given[0].count, 2);
}

static void a_program_that_warms_up_is_not_told_to(void **state)
{
    (void)state;
    start();
    xf_trace_event e = setup(XFER_SETUP_RING, 5 * XF_MS, 0);
    e.in_warm_up = true;
    happen(e);
    happen(first_copy(2 * XF_MS));
    assert_no_advice();
}

static void live_buffers_are_leaks(void **state)
{
    (void)state;
    for (uintptr_t kept = 0; kept < 3; kept += 2) {
        start();
        for (uintptr_t i = 1; i <= 5000; i++)
            happen(buffer_call(XFER_EVENT_ALLOC, 64 * i, i, "tile"));
        for (uintptr_t i = 1 + kept; i <= 5000; i++)
            happen(buffer_call(XFER_EVENT_FREE, 64 * i, i, "tile"));
        xf_trace_event refused = buffer_call(XFER_EVENT_ALLOC, 0, MB, "");
        refused.failed = true;
        happen(refused);
        if (!kept) {
            assert_no_advice();
            continue;
        }
        assert_only(XF_ADVISE_FREE, 0);
        assert_int_equal(given[0].count, 2);
        assert_int_equal(given[0].bytes, 1 + 2);
    }
}

static void trivial_savings_are_left_out(void **state)
{
    (void)state;
    start();
    upload_small_pieces(100); /* 973 us. */
    assert_no_advice();

    for (uint64_t run_ms = 990; run_ms <= 992; run_ms += 2) {
        start();
        upload_small_pieces(1000); /* 9.91 ms. */
        clock_ns = summary.start + run_ms * XF_MS;
        assert_int_equal(judge(), run_ms == 990);
    }
}

static void the_largest_saving_comes_first(void **state)
{
    (void)state;
    start();
    happen(buffer_call(XFER_EVENT_ALLOC, 64, MB, ""));
    happen(first_copy(8 * XF_MS));
    upload_small_pieces(300);
    upload_from(4096, 10);
    grow_pool(10, 16 * MB);
    take_turns(10, 3 * XF_MS);
    const xf_advice_sort order[] = {XF_ADVISE_POOL, XF_ADVISE_OVERLAP, XF_ADVISE_WARM_UP,
                                    XF_ADVISE_PIN,  XF_ADVISE_BATCH,   XF_ADVISE_FREE};
    assert_int_equal(judge(), XF_COUNT(order));
    for (size_t i = 0; i < XF_COUNT(order); i++)
        assert_int_equal(given[i].sort, order[i]);
}

static void each_device_is_judged_by_its_own_figures(void **state)
{
    (void)state;
    start();
    add_device(1, INTEGRATED | XFER_FEATURE_PIN, XF_SOURCE_ADOPTED);
    add_device(2, DISCRETE | XFER_FEATURE_PIN, XF_SOURCE_ADOPTED)->figures.of[XF_DMA_RATE] = 25;
    xf_trace_event e = pageable(upload(10 * MB, XF_MS, 0), 4096);
    for (size_t i = 0; i < 30; i++) {
        e.device = &devices[i % 3];
        happen(e);
    }
    assert_only(XF_ADVISE_PIN, 7900 + 5900 - 2 * 814.29);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_blocking_copies_could_be_a_batch),
        cmocka_unit_test(small_queued_copies_could_be_a_batch_for_each_queue),
        cmocka_unit_test(a_batch_saves_no_more_than_the_copies_took),
        cmocka_unit_test(copies_with_something_between_them_are_no_batch),
        cmocka_unit_test(the_host_device_gains_nothing_by_a_batch),
        cmocka_unit_test(a_much_copied_buffer_could_be_pinned),
        cmocka_unit_test(the_drivers_own_pinned_memory_costs_more),
        cmocka_unit_test(both_directions_pay_for_one_pin),
        cmocka_unit_test(pinning_is_not_advised_where_it_gains_nothing),
        cmocka_unit_test(a_flood_of_addresses_hides_no_buffer),
        cmocka_unit_test(copies_that_wait_for_kernels_could_overlap_them),
        cmocka_unit_test(spans_show_kernels_that_no_copy_waited_for),
        cmocka_unit_test(overlap_needs_kernels_in_a_loop),
        cmocka_unit_test(a_pool_that_regrows_is_thrashing),
        cmocka_unit_test(a_pool_that_grows_or_seldom_shrinks_is_not),
        cmocka_unit_test(costs_within_copies_could_be_paid_ahead),
        cmocka_unit_test(a_program_that_warms_up_is_not_told_to),
        cmocka_unit_test(live_buffers_are_leaks),
        cmocka_unit_test(trivial_savings_are_left_out),
        cmocka_unit_test(the_largest_saving_comes_first),
        cmocka_unit_test(each_device_is_judged_by_its_own_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
