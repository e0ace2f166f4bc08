/* first_call, on the device that XFER_DEFAULT_DEVICE names. The tests called refuses_* need no
 * driver. Arguments: [pattern of test names [--if-present]] */
#include "harness.h"
#include "no_host.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <xfer/trace.h>

enum { PREPARING, MAKE_EVENTS, BY_EVENTS, BY_CLOCK, TRUE_COST, LATER, COLUMNS };

static void check_row(const char *printed, const char *name, double ms[COLUMNS])
{
    read_row(printed, "size:", name, ms, COLUMNS);
    assert_true(ms[BY_EVENTS] >= 0 && ms[BY_CLOCK] > 0 && ms[LATER] >= 0);
    assert_true(fabs(ms[PREPARING] + ms[MAKE_EVENTS] + ms[BY_CLOCK] - ms[TRUE_COST]) < 0.0021);
}

static void the_report_has_every_variant_and_the_one_time_costs(void **state)
{
    (void)state;
    const char *printed = RUN(0, "--idle=0.01", "--bytes=5000000");
    assert_null(strstr(after(printed, "device: "), "device: "));
    const char *const starts[] = {
        "nothing", strstr(printed, "cudaMalloc") ? "cudaFree(0)" : "context", "warm-up"};
    double ms[COLUMNS];
    for (int i = 0; i < 3; i++) {
        char idle[32];
        snprintf(idle, sizeof idle, "%s + idle", starts[i]);
        check_row(printed, idle, ms);
        check_row(printed, starts[i], ms);
    }

    /* These are paid only in a fresh process, and within the warm-up that `ms` is now about. */
    static const xfer_setup paid[] = {XFER_SETUP_DRIVER, XFER_SETUP_CONTEXT, XFER_SETUP_POOL};
    double sum = 0, cost[2];
    for (int i = 0; i < 3; i++) {
        read_row(printed, "one-time costs", xfer_setup_name(paid[i]), cost, 2);
        assert_true(cost[1] >= 1);
        sum += cost[0];
    }
    assert_true(sum > 0 && sum <= ms[PREPARING] + 0.002);
}

static void refuses_bad_options(void **state)
{
    (void)state;
    assert_contains(RUN(2, "--bytes=0"), "--bytes takes a whole number from 1 to");
    assert_contains(RUN(2, "--idle=-1"), "--idle takes a number from 0 to 60, not '-1'");
    assert_contains(RUN(2, "1"), "'1' is not an option");
    assert_contains(RUN(0, "--help"), "Usage: first_call");
}

int main(int argc, char **argv)
{
    select_tests(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_has_every_variant_and_the_one_time_costs),
        cmocka_unit_test(refuses_bad_options),
        cmocka_unit_test(refuses_a_device_that_it_cannot_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
