/* Strided work while the kernels are being built, and on a driver that lacks something. */
#include "strided_work.h"
#include "subjects.h"

#include <stdio.h>
#include <unistd.h>

static void open_warmed_up(const char *mode)
{
    open_as(mode);
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
}

static void check_handles_balance(const char *mode)
{
    for (size_t number = 0; next_strategy(&number); restart_time_limit()) {
        open_warmed_up(mode);
        check_strided_work();
        assert_int_equal(copy_stats().kernel.calls > 0, !strategy_is("direct"));
        assert_closes_cleanly();
    }
}

static void strided_work_balances_a_discrete_gpus_objects(void)
{
    check_handles_balance("discrete");
}

static void strided_work_balances_an_integrated_gpus_objects(void)
{
    check_handles_balance("integrated");
}

static void copies_are_right_when_the_build_fails(void)
{
    opencl_layer_refuse_builds(true);
    for (size_t number = 0; next_strategy(&number);) {
        xfer_device_info info;
        open_as("discrete");
        check_strided_work();
        assert_ok(xfer_device_warm_up(fixture.device, NULL));
        assert_ok(xfer_device_get_info(fixture.device, &info));
        assert_false(info.features & XFER_FEATURE_KERNELS);
        assert_non_null(strstr(info.kernels_detail, "clBuildProgram"));
        assert_int_equal(copy_stats().kernel.calls, 0);
        assert_closes_cleanly();
    }
}

/* Returns with the build waiting. The delay is a watchdog. */
static void work_through_a_slow_build(void)
{
    unsetenv("XFER_PROFILE"); /* A fixed one would wait for the kernels. */
    opencl_layer_delay_builds(4 * PATIENCE_MS);
    open_as("discrete");
    check_strided_work();
    assert_eventually(opencl_layer_get_state().builds == 1);
    assert_false(has_feature(XFER_FEATURE_KERNELS));
}

static void a_slow_build_stalls_no_copy(void)
{
    work_through_a_slow_build();
    opencl_layer_delay_builds(0);
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    check_strided_work();
    assert_true(copy_stats().kernel.calls > 0);
    assert_closes_cleanly();
}

static void linear_copies_start_no_build(void)
{
    open_as("discrete");
    assert_ok(run_workload("opencl"));
    assert_int_equal(opencl_layer_get_state().programs, 0);
}

static void closing_during_the_build_is_clean(void)
{
    work_through_a_slow_build();
    opencl_layer_delay_builds(0);
    assert_closes_cleanly();
}

static void fail_if_still_building(void)
{
    if (opencl_layer_get_state().builds) {
        fputs("exit handlers ran during the build\n", stderr);
        _exit(EXIT_FAILURE);
    }
}

/* The handler stands for those of a compiler, which registers them as it goes. The runner checks
 * the exit status. */
static void exit_waits_for_the_build(void)
{
    work_through_a_slow_build();
    require(atexit(fail_if_still_building) == 0);
    opencl_layer_delay_builds(0);
}

static void a_full_pool_needs_no_scratch(void)
{
    for (size_t number = 0; next_strategy(&number);) {
        open_warmed_up("discrete");
        assert_ok(xfer_pool_set_limit(fixture.device, XFER_DEVICE, STRIDED_WORK_BYTES));
        check_strided_work();
        assert_closes_cleanly();
    }
}

static void a_thin_face_is_no_call_for_each_slice(void)
{
    open_warmed_up("discrete");
    check_thin_faces(opencl_layer_fail_transfer);
}

static const test_case cases[] = {
    TEST(a_thin_face_is_no_call_for_each_slice),
    TEST(strided_work_balances_a_discrete_gpus_objects),
    TEST(strided_work_balances_an_integrated_gpus_objects),
    TEST(copies_are_right_when_the_build_fails),
    TEST(a_slow_build_stalls_no_copy),
    TEST(linear_copies_start_no_build),
    TEST(closing_during_the_build_is_clean),
    TEST(exit_waits_for_the_build),
    TEST(a_full_pool_needs_no_scratch),
};

const test_subject strided_subject = ISOLATED_SUBJECT("strided", cases);
