/* matmul_three_ways, on the device that XFER_DEFAULT_DEVICE names. The tests called refuses_* run
 * no kernel. Arguments: [pattern of test names [--if-present]] */
#include "harness.h"
#include "matrices.h"
#include "no_host.h"
#include "trial.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { STANDARD, PINNED, ZERO_COPY_OUTPUT, ZERO_COPY_ALL, WRAPPED, AUTOMATIC, WAYS };

static const char *const ways[WAYS] = {"standard",      "pinned",         "zero-copy output",
                                       "zero-copy all", "wrapped malloc", "XFER_AUTO"};

/* The size leaves ragged tiles, and makes whole cache lines, which an integrated GPU can share. */
static void the_report_has_every_way(void **state)
{
    (void)state;
    const char *printed = RUN(0, "--size=132", "--rounds=1");
    assert_contains(printed, "every product matches the CPU reference");

    bool zero_copy = device_has(XFER_FEATURE_ZERO_COPY);
    for (int i = 0; i < WAYS; i++) {
        bool absent = !zero_copy && (i == ZERO_COPY_OUTPUT || i == ZERO_COPY_ALL);
        bool timed =
            check_trial(printed, "copy in", ways[i], absent || (i == WRAPPED && !zero_copy));
        assert_false(timed && absent);
        if (timed && i == WRAPPED)
            assert_contains(after(printed, ways[i]), " shared: the ");
    }

    bool shared = device_has(XFER_FEATURE_SHARED_MEMORY);
    assert_contains(after(printed, "XFER_AUTO"),
                    shared ? "A: zero-copy memory. " : "A: pinned and device memory. ");
    assert_contains(after(printed, "XFER_AUTO"), "      C: ");
    if (shared)
        assert_contains(printed, "      shared: the kernel works on the program's own bytes");
}

static void the_product_is_right_for_one_element_and_whole_tiles(void **state)
{
    (void)state;
    assert_contains(RUN(0, "--size=1", "--rounds=2"), "every product matches");
    assert_contains(RUN(0, "--size=32", "--rounds=2"), "every product matches");
}

/* Each round has one download, and the last round of each way is spoiled in turn. */
static void the_check_covers_every_way(void **state)
{
    (void)state;
    if (!device_has(XFER_FEATURE_ZERO_COPY))
        skip();
    for (unsigned i = 0; i < WAYS; i++) {
        spoil_downloads("1156"); /* 17 * 17 * 4 */
        spare_downloads((i + 1) * (WARM_UP_ROUNDS + 1) - 1);
        const char *printed = RUN(1, "--size=17", "--rounds=1");
        spoil_downloads(NULL);
        char message[96];
        snprintf(message, sizeof message, "from '%s' is wrong at row 16, column 16", ways[i]);
        assert_contains(printed, message);
        assert_null(strstr(printed, "every product matches"));
    }
}

static void refuses_any_product_but_the_right_one(void **state)
{
    (void)state;
    enum { SIZE = 4 };
    matrices m;
    assert_true(matrices_make(&m, SIZE));
    float product[SIZE * SIZE] = {0};
    for (int i = 0; i < SIZE * SIZE; i++)
        for (int k = 0; k < SIZE; k++)
            product[i] += m.factors[0][i / SIZE * SIZE + k] * m.factors[1][k * SIZE + i % SIZE];
    assert_true(matrices_check(&m, 0, product, "right"));
    assert_false(matrices_check(&m, 1, product, "the round before"));

    static const float errors[] = {1, -256, 0.25f, 1e30f, NAN};
    for (unsigned i = 0; i < SIZE * SIZE; i++) {
        float right = product[i];
        product[i] += errors[i % (sizeof errors / sizeof *errors)];
        assert_false(matrices_check(&m, 0, product, "one error"));
        product[i] = right;
    }
    product[0] += 1;
    product[1] -= 1;
    assert_false(matrices_check(&m, 0, product, "errors that cancel"));
    matrices_free(&m);
}

static void refuses_bad_options(void **state)
{
    (void)state;
    assert_contains(RUN(2, "--size=0"), "--size takes a whole number from 1 to 16384, not '0'");
    assert_contains(RUN(2, "--size=16385"), "--size takes");
    assert_contains(RUN(2, "--size=8x8"), "--size takes");
    assert_contains(RUN(2, "--rounds=1001"), "--rounds takes a whole number from 1 to 1000");
    assert_contains(RUN(2, "--rounds"), "--rounds");
    assert_contains(RUN(2, "--tile=8"), "--tile");
    assert_contains(RUN(2, "512"), "'512' is not an option");
    assert_contains(RUN(0, "--help"), "Usage: matmul_three_ways");
}

int main(int argc, char **argv)
{
    select_tests(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_has_every_way),
        cmocka_unit_test(the_product_is_right_for_one_element_and_whole_tiles),
        cmocka_unit_test(the_check_covers_every_way),
        cmocka_unit_test(refuses_any_product_but_the_right_one),
        cmocka_unit_test(refuses_bad_options),
        cmocka_unit_test(refuses_a_device_that_it_cannot_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
