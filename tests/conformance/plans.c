/* Plan queries, forced strategies, and how a profile comes about. */
#include "dice.h"
#include "shapes.h"
#include "subjects.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void open_with_profile(const char *profile)
{
    if (fixture.device) {
        fixture_clean_up();
        fixture_close();
    }
    unsetenv("XFER_STRATEGY");
    setenv("XFER_PROFILE", profile, 1);
    fixture_open(NULL);
}

static xfer_profile profile_now(void)
{
    xfer_profile profile;
    assert_ok(xfer_device_get_profile(fixture.device, &profile));
    return profile;
}

static xfer_plan plan_of(const xfer_copy_desc *desc, xfer_view dst, xfer_view src)
{
    xfer_plan plan;
    assert_ok(xfer_copy_plan(desc, dst, src, &plan));
    return plan;
}

static void assert_took(xfer_strategy strategy, xfer_stats before)
{
    xfer_stats since = copy_stats_since(before);
    const uint64_t copies[] = {[XFER_STRATEGY_DIRECT] = since.direct.calls,
                               [XFER_STRATEGY_STAGED] = since.staged.calls,
                               [XFER_STRATEGY_KERNEL] = since.kernel.calls,
                               [XFER_STRATEGY_CPU] = since.cpu.calls};
    uint64_t all = since.direct.calls + since.staged.calls + since.kernel.calls + since.cpu.calls;
    assert_int_equal(all, strategy == XFER_STRATEGY_RELAYED ? 2 : 1);
    require(strategy == XFER_STRATEGY_RELAYED || copies[strategy] == 1);
}

/* False if the strategy was refused, which it must then be for a plan too. */
static bool copy_by(xfer_copy_desc desc, region dst, region src)
{
    xfer_plan plan;
    if (xfer_copy_plan(&desc, dst.view, src.view, &plan) != XFER_OK) {
        assert_refused(xfer_copy_with(&desc, dst.view, src.view), XFER_ERROR_UNSUPPORTED,
                       xfer_strategy_name(desc.strategy));
        assert_as_expected(dst.memory);
        return false;
    }
    require(!desc.strategy || plan.chosen.strategy == desc.strategy);
    memory_scramble(src.memory);
    expect_copy(dst, src);
    xfer_stats before = copy_stats();
    assert_ok(xfer_copy_with(&desc, dst.view, src.view));
    if (desc.queue)
        assert_ok(xfer_queue_wait(desc.queue));
    else
        assert_took(plan.chosen.strategy, before);
    assert_as_expected(dst.memory);
    return true;
}

static void assert_well_formed(const xfer_plan *plan)
{
    require(plan->chosen.seconds > 0);
    assert_ptr_equal(strchr(plan->reason, '.'), plan->reason + strlen(plan->reason) - 1);
    for (size_t i = 0; i < plan->runner_up_count; i++) {
        assert_int_not_equal(plan->runners_up[i].strategy, plan->chosen.strategy);
        require(!i || plan->runners_up[i - 1].seconds <= plan->runners_up[i].seconds);
    }
}

static void try_every_strategy(xfer_queue *queue, region dst, region src, size_t *taken)
{
    xfer_plan plan = plan_of(NULL, dst.view, src.view);
    assert_well_formed(&plan);
    assert_untouched(dst.memory);
    uint64_t listed = (uint64_t)1 << XFER_STRATEGY_AUTO | (uint64_t)1 << plan.chosen.strategy;
    for (size_t i = 0; i < plan.runner_up_count; i++)
        listed |= (uint64_t)1 << plan.runners_up[i].strategy;
    for (xfer_strategy strategy = XFER_STRATEGY_AUTO; strategy <= XFER_STRATEGY_CPU; strategy++) {
        describe_more("%s", xfer_strategy_name(strategy));
        bool made =
            copy_by((xfer_copy_desc){queue, strategy, .threads = random_below(3)}, dst, src);
        bool unlisted = strategy == XFER_STRATEGY_STAGED && has_feature(XFER_FEATURE_SHARED_MEMORY);
        require(unlisted || made == (listed >> strategy & 1));
        taken[strategy] += made;
    }
}

static void refusals_name_their_cause(void)
{
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, 64));
    xfer_view host = xfer_view_of(new_buffer(XFER_PINNED, 64));
    xfer_plan plan;
    assert_invalid(xfer_copy_with(NULL, device, host), "desc is NULL");
    assert_invalid(xfer_copy_with(&(xfer_copy_desc){.strategy = 99}, device, host), "strategy 99");
    assert_invalid(xfer_copy_with(&(xfer_copy_desc){.threads = 65}, device, host), "65 threads");
    assert_invalid(xfer_copy_with(&(xfer_copy_desc){.reserved[4] = 1}, device, host), "reserved");
    assert_invalid(xfer_copy_plan(NULL, device, host, NULL), "out is NULL");
    assert_invalid(xfer_copy_plan(NULL, device, slice(host, 0, 63), &plan), "size mismatch");
    assert_invalid(xfer_device_get_profile(NULL, NULL), "out is NULL");
    assert_refused(
        xfer_copy_with(&(xfer_copy_desc){.strategy = XFER_STRATEGY_KERNEL}, device, host),
        XFER_ERROR_UNSUPPORTED, on_accelerator() ? "contiguous" : "host memory");
    plan = plan_of(NULL, slice(device, 0, 0), slice(host, 0, 0));
    require(plan.chosen.strategy == XFER_STRATEGY_AUTO && plan.chosen.seconds == 0);
    assert_string_equal(xfer_strategy_name((xfer_strategy)99), "unknown");
}

static void copies_go_as_planned_or_as_forced(void)
{
    static const memory_sort sorts[] = {MEMORY_DEVICE, MEMORY_PINNED, MEMORY_DEVICE,
                                        MEMORY_GUARDED};
    size_t taken[XFER_STRATEGY_CPU + 1] = {0};
    open_with_profile("default");
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    refusals_name_their_cause();
    for (size_t round = 0; next_case(&round, 48);) {
        view_pair views = random_views(round % 3 ? 2 * KIB : 96 * KIB, FEW_CALLS);
        if (payload_of(views.dst) / views.dst.elem_size > 1000)
            views.dst = views.src = xfer_view_bytes(NULL, payload_of(views.dst));
        region dst = place_at_random(views.dst, views.grain, sorts[round % 4]);
        region src = place_at_random(views.src, views.grain, sorts[round / 4 % 4]);

        describe_region("to", dst);
        describe_region("from", src);
        try_every_strategy(round % 5 ? NULL : new_queue(), dst, src, taken);
    }
    for (xfer_strategy strategy = XFER_STRATEGY_DIRECT; strategy < XFER_STRATEGY_CPU; strategy++)
        assert_int_equal(taken[strategy] > 0, on_accelerator());
    require(taken[XFER_STRATEGY_CPU] > 0);
    fixture_close();
}

/* Of a large pageable upload. */
static xfer_plan upload_plan(const xfer_copy_desc *desc)
{
    return plan_of(desc, xfer_view_of(new_buffer(XFER_DEVICE, 4 * MIB)),
                   xfer_view_of(new_buffer(XFER_PAGEABLE, 4 * MIB)));
}

static void a_measured_profile_can_be_fixed(void)
{
    open_with_profile("");
    assert_int_equal(profile_now().source, XFER_PROFILE_ASSUMED);
    xfer_profile assumed = profile_now();
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    xfer_profile measured = profile_now();
    assert_int_equal(measured.source, XFER_PROFILE_MEASURED);
    assert_string_not_equal(measured.text, assumed.text);
    xfer_plan before = upload_plan(NULL);

    open_with_profile(measured.text);
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, 4 * MIB));
    xfer_view host = new_memory(MEMORY_GUARDED, 4 * MIB)->view;
    for (size_t i = 0; i < 6; i++)
        assert_ok(xfer_copy(device, host));
    xfer_profile fixed = profile_now();
    require(fixed.source == XFER_PROFILE_FIXED && fixed.probe_seconds == 0);
    assert_string_equal(fixed.text, measured.text);
    xfer_route after = upload_plan(NULL).chosen;
    require(after.strategy == before.chosen.strategy && after.threads == before.chosen.threads);
    require(after.seconds == before.chosen.seconds && !after.timed);
    assert_int_equal(upload_plan(&(xfer_copy_desc){.strategy = XFER_STRATEGY_STAGED, .threads = 5})
                         .chosen.threads,
                     5);
    fixture_clean_up();
    fixture_close();
}

static void tiny_downloads_get_a_ring_once_they_have_paid_for_it(void)
{
    open_with_profile("");
    test_memory *host = new_memory(MEMORY_GUARDED, 64);
    test_memory *device = new_memory(MEMORY_DEVICE, 64);
    for (size_t i = 0; i < 500; i++)
        assert_ok(xfer_copy(host->view, device->view));
    assert_int_equal(copy_stats().ring_bytes, 0);
    for (size_t i = 0; i < 600; i++)
        check_copy(NULL, host, 0, device, 0, 64);
    assert_int_equal(copy_stats().staged.calls > 0,
                     on_accelerator() && !has_feature(XFER_FEATURE_SHARED_MEMORY));
}

static void only_large_copies_bring_probes(void)
{
    open_with_profile("");
    test_memory *host = new_memory(MEMORY_GUARDED, 4 * MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, 4 * MIB);
    /* On shared memory a linear copy has one route, and nothing to measure for. */
    xfer_view rows = xfer_view_as_2d(device->view, 1, (xfer_dim2){2 * KIB, KIB}, 4 * KIB);
    for (size_t i = 0; i < 4000; i++)
        assert_ok(xfer_copy(slice(device->view, 0, 4 * KIB), slice(host->view, 0, 4 * KIB)));
    require(profile_now().probe_seconds == 0);
    assert_int_equal(count_workers().count, 0);

    xfer_stats before = copy_stats();
    size_t copies = 0;
    for (; profile_now().source != XFER_PROFILE_MEASURED; copies++) {
        require(copies < 20000);
        restart_time_limit();
        assert_ok(xfer_copy(rows, slice(host->view, 0, 2 * MIB)));
    }
    /* They are no part of the program's statistics, and leave no buffer behind. */
    xfer_stats since = copy_stats_since(before);
    assert_int_equal((since.direct.bytes + since.staged.bytes + since.kernel.bytes) % (2 * MIB), 0);
    assert_int_equal(pool_stats(XFER_PAGEABLE).buffers, 0);
    check_copy(NULL, device, 0, host, 0, 4 * MIB);

    /* A copy that finds the workers waking is not timed, and new figures drop the timings. */
    for (xfer_plan plan = {0}; !plan.chosen.timed && !plan.runners_up[0].timed; copies++) {
        require(copies < 20100);
        assert_ok(xfer_copy(device->view, host->view));
        plan = plan_of(NULL, device->view, host->view);
    }
    fixture_clean_up();
    fixture_close();
}

/* Their time is that of page faults, which would make every untried route look quicker. */
static void downloads_into_untouched_memory_are_not_timed(void)
{
    const size_t bytes = 16 * MIB;
    open_with_profile("");
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    test_memory *device = new_memory(MEMORY_DEVICE, bytes);
    for (size_t i = 0; i < 4; i++) {
        uint8_t *fresh =
            mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(fresh != MAP_FAILED);
        xfer_view host = xfer_view_bytes(fresh, bytes);
        assert_ok(xfer_copy(host, device->view));
        assert_noise(fresh, bytes, device->seed);
        xfer_plan plan = plan_of(NULL, host, device->view);
        assert_false(plan.chosen.timed || plan.runners_up[0].timed);
        munmap(fresh, bytes);
    }
    fixture_clean_up();
    fixture_close();
}

static bool has_a_driver(void)
{
    return strcmp(setting("XFER_DEFAULT_DEVICE", ""), "host") != 0;
}

static const test_case cases[] = {
    TEST(copies_go_as_planned_or_as_forced),
    TEST_IF(has_a_driver, a_measured_profile_can_be_fixed),
    TEST(tiny_downloads_get_a_ring_once_they_have_paid_for_it),
    TEST_IF(has_a_driver, only_large_copies_bring_probes),
    TEST(downloads_into_untouched_memory_are_not_timed),
};

const test_subject plans_subject = ISOLATED_SUBJECT("plans", cases);
