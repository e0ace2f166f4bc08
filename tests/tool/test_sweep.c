/* The parts of the sweep that need no device: its cases and its verdicts. */
#include "strided/shape.h"
#include "sweep/sweep.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PEERS, LARGE, MEDIUM, NEVER_SLOWER, CPU };

static sweep_row *draw(uint32_t seed, size_t count)
{
    sweep_row *rows = calloc(count, sizeof *rows);
    assert_non_null(rows);
    sweep_draw(seed, rows, count);
    return rows;
}

static void a_case_depends_on_its_seed_and_index_alone(void **state)
{
    (void)state;
    size_t few = sweep_count(20), same = 0;
    sweep_row *start = draw(7, few), *whole = draw(7, sweep_count(500)), *other = draw(8, few);
    for (size_t i = 0; i < few; i++) {
        assert_string_equal(start[i].which.name, whole[i].which.name);
        assert_int_equal(start[i].which.box.src.row_pitch, whole[i].which.box.src.row_pitch);
        bool same_name = strcmp(start[i].which.name, other[i].which.name) == 0;
        assert_int_equal(same_name, start[i].which.anchor);
        same += same_name;
    }
    assert_int_equal(same, few - 20);
    free(start);
    free(whole);
    free(other);
}

static void assert_sound(const sweep_case *which)
{
    const bench_box *box = &which->box;
    assert_in_range(which->bytes, 1, 4 * GIB);
    assert_in_range(sweep_copies(which), which->threads, SWEEP_MAX_THREADS);
    if (which->direction == SWEEP_BOTH) {
        assert_int_equal(sweep_copies(which) % 2, 0);
        assert_true(which->threads > 1 || which->style != SWEEP_BLOCKING);
    }
    assert_int_equal(sweep_entries(which) > 1, which->style == SWEEP_BATCHED);
    if (which->strided)
        assert_false(box_is_packed(box, box->src) && box_is_packed(box, box->dst));
    if (which->direction != SWEEP_ALLOC && which->bytes < GIB)
        assert_true(sweep_span(which) <= 256 * MIB);
}

static void every_seed_covers_the_surface(void **state)
{
    (void)state;
    size_t count = sweep_count(0);
    for (uint32_t seed = 0; seed < 100; seed++) {
        sweep_row *rows = draw(seed, count);
        bool seen[XFER_DEVICE + 1][SWEEP_ALLOC + 1][SWEEP_BATCHED + 1] = {0};
        size_t gigabytes = 0, strided = 0, odd = 0, cold = 0, threaded = 0;
        for (size_t i = 0; i < count; i++) {
            const sweep_case *which = &rows[i].which;
            assert_sound(which);
            seen[which->kind][which->direction][which->style] = true;
            gigabytes += !which->anchor && which->direction != SWEEP_ALLOC && which->bytes >= GIB;
            strided += which->strided;
            odd += which->odd;
            cold += which->cold;
            threaded += which->threads > 1;
        }
        for (sweep_style style = 0; style <= SWEEP_BATCHED; style++) {
            assert_true(seen[XFER_DEVICE][SWEEP_WITHIN][style]);
            for (sweep_direction way = 0; way <= SWEEP_BOTH; way++)
                assert_true(seen[XFER_PAGEABLE][way][style] && seen[XFER_PINNED][way][style]);
        }
        assert_int_equal(gigabytes, 1);
        assert_true(strided >= 50 && odd >= 50 && cold >= 50 && threaded >= 50);
        free(rows);
    }
}

/* A pageable upload. Times are in ms, and the limit takes 1 ms. */
static sweep_row timed(size_t bytes, double own, double driver, double peer)
{
    sweep_row row = {.which = {.kind = XFER_PAGEABLE, .bytes = bytes, .threads = 1}};
    sweep_skip("", &row.result);
    row.result.limit_seconds = 1e-3;
    row.result.timings[SWEEP_XFER] = (sweep_timing){.seconds = own * 1e-3, .cpu_seconds = 1};
    row.result.timings[SWEEP_DRIVER] = (sweep_timing){.seconds = driver * 1e-3, .cpu_seconds = 1};
    row.result.timings[SWEEP_PIPELINE].seconds = peer * 1e-3;
    return row;
}

static sweep_verdict verdict(int target, sweep_row first, sweep_row second)
{
    sweep_verdict all[SWEEP_TARGETS];
    sweep_judge((sweep_row[]){first, second}, 2, all);
    return all[target];
}

static void the_best_peer_is_never_the_pinned_reference(void **state)
{
    (void)state;
    sweep_row row = timed(MIB, 2, 8, 1);
    row.result.timings[SWEEP_PINNED].seconds = 1e-6;
    row.result.timings[SWEEP_DRIVER_BLOCKING].seconds = 6e-3;
    sweep_standing is = sweep_standing_of(&row.result);
    assert_int_equal(is.best_peer, SWEEP_PIPELINE);
    assert_int_equal(is.driver, SWEEP_DRIVER_BLOCKING);
    assert_float_equal(is.over_peer, 0.5, 1e-6);
    assert_float_equal(is.over_driver, 3, 1e-6);
    assert_true(is.behind_peer && !is.behind_driver);
}

static void each_target_has_its_own_cases_and_boundary(void **state)
{
    (void)state;
    sweep_row small = timed(MIB - 1, 9, 9, 1), skipped = timed(GIB, NAN, NAN, NAN);
    skipped.result.timings[SWEEP_XFER].cpu_seconds = NAN;
    assert_true(verdict(PEERS, timed(MIB, 1, 9, 1.1), timed(MIB, 1, 4, 9)).met);
    assert_false(verdict(PEERS, timed(MIB, 1, 9, 0.9), timed(MIB, 1, 4, 9)).met);
    assert_true(verdict(PEERS, timed(MIB, 1, 9, 2.1), small).met);
    assert_true(verdict(LARGE, timed(64 * MIB, 1.1, 9, 9), timed(63 * MIB, 2, 9, 9)).met);
    assert_false(verdict(LARGE, timed(64 * MIB, 1.12, 9, 9), timed(GIB, 1, 9, 9)).met);
    assert_true(verdict(MEDIUM, timed(4 * MIB, 1.66, 9, 9), small).met);
    assert_false(verdict(MEDIUM, timed(4 * MIB, 1.67, 9, 9), small).met);
    assert_true(verdict(NEVER_SLOWER, timed(1, 1.04, 1, 1), timed(1, 0.0029, 0.002, 1)).met);
    assert_false(verdict(NEVER_SLOWER, timed(1, 1.06, 1, 1), small).met);
    assert_false(verdict(NEVER_SLOWER, timed(1, 0.0031, 0.002, 1), small).met);

    sweep_row costly = timed(64 * MIB, 1, 9, 9);
    costly.result.timings[SWEEP_XFER].cpu_seconds = 2;
    assert_true(verdict(CPU, costly, skipped).met);
    costly.result.timings[SWEEP_XFER].cpu_seconds = 2.1;
    assert_false(verdict(CPU, costly, skipped).met);
    for (int target = 0; target < SWEEP_TARGETS; target++)
        assert_false(verdict(target, skipped, skipped).met);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_depends_on_its_seed_and_index_alone),
        cmocka_unit_test(every_seed_covers_the_surface),
        cmocka_unit_test(the_best_peer_is_never_the_pinned_reference),
        cmocka_unit_test(each_target_has_its_own_cases_and_boundary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
