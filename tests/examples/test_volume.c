/* volume_step, on the device that XFER_DEFAULT_DEVICE names. The tests called refuses_* run no
 * kernel. Arguments: [pattern of test names [--if-present]] */
#include "harness.h"
#include "no_host.h"

#include <stdlib.h>
#include <string.h>

static unsigned long checksum(const char *printed)
{
    return strtoul(after(printed, "checksum "), NULL, 16);
}

static void the_report_has_layouts_and_times(void **state)
{
    (void)state;
    const char *printed = RUN(0, "--size=21", "--steps=25", "--every=4");
    assert_contains(printed, "match the CPU reference");
    assert_contains(printed, "agree in 7 read-back(s)");
    assert_contains(printed, "target: ");

    static const struct {
        const char *name;
        int lookup_pitch, field_pitch;
    } variants[] = {{"linear", 21, 42}, {"pitched", 512, 512}, {"libxfer", 32, 48}};
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
        double pitches[2], times[8];
        read_row(printed, "row pitch", variants[i].name, pitches, 2);
        assert_int_equal(pitches[0], variants[i].lookup_pitch);
        assert_int_equal(pitches[1], variants[i].field_pitch);
        read_row(printed, "us a step", variants[i].name, times, 8);
        for (size_t column = 0; column < 8; column++)
            assert_true(times[column] > 0);
    }
}

static void the_variants_agree_in_one_cell_and_in_whole_tiles(void **state)
{
    (void)state;
    assert_contains(RUN(0, "--size=1", "--steps=1"), "agree in 1 read-back(s)");
    assert_contains(RUN(0, "--size=16", "--steps=20"), "agree in 10 read-back(s)");
}

/* The extra kernels and copies that are timed alone depend on --every, and must leave no trace. */
static void the_result_depends_on_the_steps_alone(void **state)
{
    (void)state;
    unsigned long result = checksum(RUN(0, "--size=11", "--steps=300", "--every=7"));
    assert_int_equal(checksum(RUN(0, "--size=11", "--steps=300", "--every=999")), result);
    assert_int_not_equal(checksum(RUN(0, "--size=11", "--steps=301", "--every=7")), result);
}

static void the_checks_find_one_wrong_bit(void **state)
{
    (void)state;
    /* At this size the box has 128 bytes, a face 242 and the volume 2662. Two read-backs and one
     * volume come before the timed run. */
    static const struct {
        const char *bytes;
        unsigned spared;
        const char *where, *against;
    } cases[] = {
        {"128", 0, "after step 3, the box differs at (6, 5, 5): libxfer has", "the CPU has"},
        {"2662", 0, "after step 3, the volume differs at (10, 10, 10)", "the CPU has"},
        {"242", 9, "after step 8, the x-face differs at (10, 10, 10)", "linear has"},
        {"2662", 1, "after step 10, the volume differs at (10, 10, 10)", "linear has"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        spoil_downloads(cases[i].bytes);
        spare_downloads(cases[i].spared);
        const char *printed = RUN(1, "--size=11", "--steps=10", "--every=4");
        spoil_downloads(NULL);
        assert_contains(after(printed, cases[i].where), cases[i].against);
        assert_null(strstr(printed, "target: "));
    }
}

static void refuses_bad_options(void **state)
{
    (void)state;
    static const char *const bad[][2] = {
        {"--size=0", "--size takes"},    {"--size=1025", "from 1 to 1024"},
        {"--size=8x8", "--size takes"},  {"--steps=0", "--steps takes"},
        {"--steps=-5", "--steps takes"}, {"--every=", "--every takes"},
        {"--pitch=512", "--pitch"},      {"300", "'300' is not an option"},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_contains(RUN(2, bad[i][0]), bad[i][1]);
}

int main(int argc, char **argv)
{
    select_tests(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_has_layouts_and_times),
        cmocka_unit_test(the_variants_agree_in_one_cell_and_in_whole_tiles),
        cmocka_unit_test(the_result_depends_on_the_steps_alone),
        cmocka_unit_test(the_checks_find_one_wrong_bit),
        cmocka_unit_test(refuses_bad_options),
        cmocka_unit_test(refuses_a_device_that_it_cannot_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
