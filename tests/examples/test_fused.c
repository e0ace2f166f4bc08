/* split_vs_fused, on the device that XFER_DEFAULT_DEVICE names. The tests called refuses_* run no
 * kernel. Arguments: [pattern of test names [--if-present]] */
#include "compiler_log.h"
#include "harness.h"
#include "no_host.h"
#include "trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NINE, TWO, TWO_CAPPED, VERSIONS };

/* The size leaves a ragged group. */
static void the_report_has_every_version(void **state)
{
    (void)state;
    const char *printed = RUN(0, "--channels=300", "--rounds=1");
    assert_contains(printed, "the results are equal, and match the CPU reference");
    bool nvidia = strstr(printed, "device: cuda") || strstr(printed, "(NVIDIA");
    size_t ran = nvidia ? VERSIONS : TWO_CAPPED;

    static const char *const parts[] = {"upload, ms", "kernels, ms", "launch gaps, ms",
                                        "download, ms"};
    double left[VERSIONS], ms[VERSIONS];
    read_row(printed, "nine kernels", "total, ms", left, ran);
    for (size_t part = 0; part < 4; part++) {
        read_row(printed, "nine kernels", parts[part], ms, ran);
        for (size_t i = 0; i < ran; i++) {
            assert_true(part == 1 ? ms[i] > 0 : ms[i] > -0.01);
            left[i] -= ms[i];
        }
    }
    for (size_t i = 0; i < ran; i++)
        assert_true(fabs(left[i]) < 0.0026);

    if (!nvidia) {
        assert_contains(after(printed, "spilled bytes"), "unavailable");
        assert_contains(printed, "two, capped: not run");
        return;
    }
    double registers[VERSIONS], spilled[VERSIONS];
    read_row(printed, "nine kernels", "registers a thread", registers, VERSIONS);
    read_row(printed, "nine kernels", "spilled bytes a thread", spilled, VERSIONS);
    assert_true(registers[TWO] > registers[NINE] && registers[TWO] > registers[TWO_CAPPED]);
    assert_true(spilled[NINE] == 0 && spilled[TWO] == 0 && spilled[TWO_CAPPED] > 0);
}

/* The first download is checked against the CPU, and the others against the first. */
static void the_check_covers_the_first_round_and_the_later_ones(void **state)
{
    (void)state;
    static const char *const messages[] = {
        "'nine kernels' is wrong at sample 63 of channel 299: it has",
        "'two kernels' is wrong at sample 63 of channel 299: it has"};
    setenv("SPOIL_QUEUED", "1", 1);
    for (unsigned i = 0; i < 2; i++) {
        spoil_downloads("76800"); /* 300 * 64 * 4 */
        spare_downloads(i * (2 * WARM_UP_ROUNDS + 1));
        const char *printed = RUN(1, "--channels=300", "--rounds=1");
        spoil_downloads(NULL);
        assert_contains(after(printed, messages[i]), i == 0 ? "the CPU" : "the first result");
        assert_null(strstr(printed, "the results are equal"));
    }
}

static void refuses_to_read_another_kernels_figures(void **state)
{
    (void)state;
    const char *log = "ptxas info    : Compiling entry function 'filter_10' for 'sm_90'\n"
                      "ptxas info    : Function properties for filter_10\n"
                      "ptxas         .     0 bytes stack frame, 0 bytes spill stores\n"
                      "ptxas info    : Function properties for filter_1\n"
                      "ptxas         .     248 bytes stack frame, 464 bytes spill stores\n"
                      "ptxas info    : Used 32 registers, used 0 barriers\n";
    kernel_facts facts = read_compiler_log(log, "filter_1");
    assert_true(facts.registers == 32 && facts.spilled_bytes == 248 && isnan(facts.occupancy));
    facts = read_compiler_log(log, "filter_10");
    assert_true(isnan(facts.registers) && facts.spilled_bytes == 0);
    facts = read_compiler_log(log, "filter_2");
    assert_true(isnan(facts.registers) && isnan(facts.spilled_bytes));
}

static void refuses_bad_options(void **state)
{
    (void)state;
    assert_contains(RUN(2, "--channels=0"), "--channels takes a whole number from 1 to 4194304");
    assert_contains(RUN(2, "--rounds=0"), "--rounds takes");
    assert_contains(RUN(2, "9"), "'9' is not an option");
    assert_contains(RUN(0, "--help"), "Usage: split_vs_fused");
}

int main(int argc, char **argv)
{
    select_tests(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_has_every_version),
        cmocka_unit_test(the_check_covers_the_first_round_and_the_later_ones),
        cmocka_unit_test(refuses_to_read_another_kernels_figures),
        cmocka_unit_test(refuses_bad_options),
        cmocka_unit_test(refuses_a_device_that_it_cannot_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
