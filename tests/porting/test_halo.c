/* halo_mpi under mpiexec. The tests called refuses_* run no kernel, and two_gpus_* needs two
 * devices and no default. Arguments: [pattern of test names [--if-present]] */
#include "../examples/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LAUNCH(status, ranks, ...)                                                                 \
    run_example(status, (const char *[]){MPIEXEC, RANKS_FLAG, #ranks, __VA_ARGS__, NULL})
#define RUN_RANKS(status, ranks, ...) LAUNCH(status, ranks, EXAMPLE, __VA_ARGS__)

static unsigned long long checksum(const char *printed)
{
    return strtoull(after(printed, "every cell matches the CPU; checksum "), NULL, 16);
}

/* No side divides by 2, 3 or 4. */
#define UNEVEN "--size=13x11x7", "--steps=21"

static void the_result_equals_one_ranks(void **state)
{
    (void)state;
    unsigned long long one = checksum(RUN_RANKS(0, 1, UNEVEN));
    assert_int_equal(checksum(RUN_RANKS(0, 2, UNEVEN)), one);
    const char *printed = RUN_RANKS(0, 4, UNEVEN);
    assert_contains(printed, "over 1x2x2 ranks");
    assert_contains(printed, "rank 3: 13x6x4 on ");
    assert_int_equal(checksum(printed), one);

    /* With more than two ranks in a line, the neighbours on either side differ. */
    assert_int_equal(checksum(RUN_RANKS(0, 3, UNEVEN, "--grid=3x1x1")), one);
    assert_int_not_equal(checksum(RUN_RANKS(0, 1, UNEVEN, "--steps=22")), one);
}

/* The blocks are one or two cells thick, and have no interior. */
static void the_thinnest_blocks_work(void **state)
{
    (void)state;
    assert_contains(RUN_RANKS(0, 4, "--size=2x1x5", "--grid=1x1x4", "--steps=9"), "matches");
}

/* Faces of this size are too large to travel together, and each takes a route of its own. */
static void the_report_times_large_faces(void **state)
{
    (void)state;
    const char *printed = RUN_RANKS(0, 2, "--size=8x140x280", "--steps=8");
    assert_contains(printed, "matches the CPU");
    double ours = 0, theirs = 0;
    assert_int_equal(sscanf(after(printed, " pinned "), "%*f %*f %lf", &ours), 1);
    assert_int_equal(sscanf(after(printed, " malloc "), "%*f %*f %lf", &theirs), 1);
    assert_true(ours > 0 && theirs > 0);
    double ratio = strtod(after(printed, "libxfer is "), NULL);
    assert_true(fabs(ratio - theirs / ours) < 0.01 + ratio / 100);
}

/* Eight steps warm up, and each step sends six messages. The ways then have two steps each. */
static void the_check_finds_one_wrong_ghost_in_every_way(void **state)
{
    (void)state;
    static const char preload[] = "LD_PRELOAD=" SPOIL_MESSAGE;
    static const char before_asan[] = "ASAN_OPTIONS=verify_asan_link_order=0";
    for (int way = 0; way < 4; way++) {
        char message[32];
        snprintf(message, sizeof message, "SPOIL_MESSAGE=%d", (8 + 2 * way) * 6 + way);
        const char *printed =
            LAUNCH(1, 2, "env", preload, before_asan, message, EXAMPLE, "--block=6", "--steps=8");
        assert_contains(after(printed, ") differs: rank "), "the CPU has");
        assert_null(strstr(printed, "face transfers"));
    }
}

static void two_gpus_are_shared_out(void **state)
{
    (void)state;
    unsetenv("XFER_DEFAULT_DEVICE");
    const char *printed = RUN_RANKS(0, 3, "--block=9", "--steps=8");
    assert_contains(printed, "rank 0: 9x9x9 on opencl:0");
    assert_contains(printed, "rank 1: 9x9x9 on opencl:1");
    assert_contains(printed, "rank 2: 9x9x9 on opencl:0");
    assert_contains(printed, "matches the CPU");
}

static void refuses_bad_options(void **state)
{
    (void)state;
    assert_contains(RUN(2, "--size=8x8"), "--size takes XxYxZ");
    assert_contains(RUN(2, "--grid=1x0x1"), "--grid takes XxYxZ");
    assert_contains(RUN(2, "--block=1025"), "from 1 to 1024");
    assert_contains(RUN(2, "--steps=3"), "--steps takes");
    assert_contains(RUN(2, "--block=8", "--size=8x8x8"), "not both");
}

static void refuses_a_split_that_does_not_fit(void **state)
{
    (void)state;
    assert_contains(RUN_RANKS(1, 2, "--grid=2x2x1"), "asks for 4 ranks, but there are 2");
    assert_contains(RUN_RANKS(1, 2, "--size=8x8x1"), "1 cell(s) along z are too few for 2 ranks");
}

/* The other rank has a device, and must not be left waiting. */
static void refuses_a_device_that_one_rank_lacks(void **state)
{
    (void)state;
    assert_contains(
        RUN_RANKS(1, 1, "--device=host", ":", RANKS_FLAG, "1", EXAMPLE, "--device=abacus"),
        "abacus");
    assert_contains(RUN_RANKS(1, 1, "--device=host"), "no kernel for host");
}

int main(int argc, char **argv)
{
    select_tests(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_result_equals_one_ranks),
        cmocka_unit_test(the_thinnest_blocks_work),
        cmocka_unit_test(the_report_times_large_faces),
        cmocka_unit_test(the_check_finds_one_wrong_ghost_in_every_way),
        cmocka_unit_test(two_gpus_are_shared_out),
        cmocka_unit_test(refuses_bad_options),
        cmocka_unit_test(refuses_a_split_that_does_not_fit),
        cmocka_unit_test(refuses_a_device_that_one_rank_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
