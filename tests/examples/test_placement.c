/* image_correct --placement, on the device that XFER_DEFAULT_DEVICE names.
 * Arguments: [pattern of test names [--if-present]] */
#include "harness.h"
#include "trial.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { CHOICES = 5 };

static const char *const choices[CHOICES] = {"device", "zero-copy input", "zero-copy output",
                                             "zero-copy both", "XFER_AUTO"};

static void check_table(const char *printed, const char *heading)
{
    bool zero_copy = device_has(XFER_FEATURE_ZERO_COPY);
    for (int i = 0; i < CHOICES; i++) {
        bool absent = !zero_copy && strstr(choices[i], "zero-copy");
        assert_int_equal(check_trial(printed, heading, choices[i], absent), !absent);
    }
    const char *table = after(printed, heading);
    assert_contains(table, "Against device memory, XFER_AUTO takes");
    assert_int_equal(strstr(table, "memory, zero-copy input takes") != NULL, zero_copy);

    /* A discrete device must not be left to read the stencil's input over the bus. */
    assert_contains(table, !device_has(XFER_FEATURE_SHARED_MEMORY)
                               ? "input: pinned and device memory. "
                           : strstr(printed, "device: host") ? "input: pageable memory. "
                                                             : "input: zero-copy memory. ");
    assert_contains(table, "      output: ");
}

/* The frame fills neither grid evenly, and gives each thread of the small one many pixels. */
static void the_report_has_every_placement_on_both_grids(void **state)
{
    (void)state;
    write_any_png("in.png");
    const char *printed = RUN(0, "--placement", "--size=321x201", "--rounds=1", "in.png");
    assert_contains(printed, "every frame from every placement matches the CPU reference");
    if (strstr(printed, "device: host")) {
        check_table(printed, "one thread");
        assert_null(strstr(printed, "64x32"));
    } else {
        check_table(printed, "64x32 threads");
        check_table(printed, "full grid");
    }
}

/* Each round has one download, and the last round of each placement is spoiled in turn. */
static void the_check_covers_every_placement(void **state)
{
    (void)state;
    if (!device_has(XFER_FEATURE_ZERO_COPY))
        skip();
    write_any_png("in.png");
    for (unsigned i = 0; i < CHOICES; i++) {
        spoil_downloads("4800"); /* 40 * 30 * 4 */
        spare_downloads((i + 1) * (WARM_UP_ROUNDS + 1) - 1);
        const char *printed =
            RUN(1, "--placement", "--size=40x30", "--rounds=1", "in.png", "out.png");
        spoil_downloads(NULL);
        char message[128];
        snprintf(message, sizeof message,
                 "'%s' differs from the CPU reference in 1 pixel(s), first at (39, 29)",
                 choices[i]);
        assert_contains(printed, message);
        assert_int_not_equal(access("out.png", F_OK), 0);
    }
}

int main(int argc, char **argv)
{
    select_tests(argc, argv);
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(the_report_has_every_placement_on_both_grids),
        IN_SCRATCH(the_check_covers_every_placement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
