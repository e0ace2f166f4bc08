/* The parts of the benchmark that need no device: verdicts, sampling and test data. */
#include "measure.h"
#include "pattern.h"
#include "policy/draw.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const bench_machine gpu = {
    .device = {.backend = XFER_BACKEND_CUDA, .features = XFER_FEATURE_GPU},
    .cores = 16,
    .huge_pages = "madvise",
};

static bench_case find_case(const char *name)
{
    size_t count = bench_list(NULL, 0), matches = 0;
    bench_case *cases = calloc(count, sizeof *cases), found = {0};
    assert_int_equal(bench_list(cases, count), count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(cases[i].name, name) == 0) {
            found = cases[i];
            matches++;
        }
    }
    free(cases);
    assert_int_equal(matches, 1);
    return found;
}

static bench_result timed(double xfer_us, double driver_us, double pinned_share)
{
    return (bench_result){.seconds = {xfer_us * 1e-6, driver_us * 1e-6},
                          .rate = {1 / xfer_us, 1 / driver_us},
                          .device_bytes = {NAN, NAN},
                          .ratio = driver_us / xfer_us,
                          .pinned_share = pinned_share};
}

static bench_result holding(size_t bytes)
{
    bench_result result = timed(NAN, NAN, NAN);
    result.held_bytes = (double)bytes;
    return result;
}

static bench_result judged(const bench_machine *machine, const char *name, bench_result result)
{
    bench_case which = find_case(name);
    bench_judge(machine, &which, &result);
    return result;
}

static void assert_boundary(const bench_machine *machine, const char *name, bench_result meets,
                            bench_result misses)
{
    misses = judged(machine, name, misses);
    if (!judged(machine, name, meets).met || misses.met || !misses.target[0])
        fail_msg("%s is judged wrongly against '%s'", name, misses.target);
}

static void copies_need_their_ratio_or_the_link(void **state)
{
    (void)state;
    const struct {
        const char *name;
        double ratio;
    } rows[] = {
        {"copy/pageable/up/blocking/1MiB", 2},      {"copy/pageable/down/paused/4MiB", 2},
        {"copy/pageable/up/queued/16MiB", 3.5},     {"copy/pageable/down/blocking/64MiB", 2.5},
        {"copy/pageable/down/untouched/256MiB", 4},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        double driver = 100 * rows[i].ratio;
        assert_boundary(&gpu, rows[i].name, timed(99, driver, 0.5), timed(101, driver, 0.5));
        assert_boundary(&gpu, rows[i].name, timed(100, 110, 0.91), timed(100, 110, 0.89));
    }
    assert_boundary(&gpu, "copy/pageable/up/blocking/256MiB", timed(100, 900, 0.86),
                    timed(100, 900, 0.84));
}

static void no_slower_allows_five_percent_or_a_microsecond(void **state)
{
    (void)state;
    assert_boundary(&gpu, "copy/pageable/up/blocking/1B", timed(8.9, 8, NAN), timed(9.1, 8, NAN));
    assert_boundary(&gpu, "copy/pinned/up/queued/16MiB", timed(314, 300, 0.95),
                    timed(316, 300, 0.95));
    assert_boundary(&gpu, "fill/device/1-byte/queued/4KiB", timed(5.9, 5, NAN), timed(6.1, 5, NAN));
}

static void pools_have_their_own_targets(void **state)
{
    (void)state;
    assert_boundary(&gpu, "alloc/device/again/ordered/4KiB", timed(0.9, 0.5, NAN),
                    timed(1.1, 80, NAN));
    assert_boundary(&gpu, "alloc/device/free-under-kernel/4MiB", timed(30, 5e4, NAN),
                    timed(4e4, 5e4, NAN));
    assert_boundary(&gpu, "alloc/pinned/excess/1GiB+4KiB", holding(2 * MIB), holding(2 * MIB + 1));
    assert_boundary(&gpu, "staging/rings/16-queues/256MiB", holding(256 * MIB), holding(257 * MIB));
    assert_boundary(&gpu, "staging/idle-cpu/200ms-after/4MiB", timed(50, NAN, NAN),
                    timed(2e4, NAN, NAN));
}

static void first_allocation_depends_on_backend_and_huge_pages(void **state)
{
    (void)state;
    const char *name = "alloc/pinned/first/256MiB";
    assert_boundary(&gpu, name, timed(99, 500, NAN), timed(101, 500, NAN));

    bench_machine other = gpu;
    memcpy(other.huge_pages, "never", sizeof "never");
    assert_boundary(&other, name, timed(500, 500, NAN), timed(600, 500, NAN));

    other = gpu;
    other.device.backend = XFER_BACKEND_OPENCL;
    bench_result lean = timed(500, 500, NAN), greedy = timed(50, 500, NAN);
    lean.device_bytes.xfer = (double)MIB;
    greedy.device_bytes.xfer = (double)(256 * MIB);
    assert_boundary(&other, name, lean, greedy);
    assert_boundary(&other, name, lean, timed(600, 500, NAN));
}

static void targets_depend_on_the_machine(void **state)
{
    (void)state;
    const char *name = "copy/pageable/up/blocking/1GiB";
    bench_machine other = gpu;
    other.cores = 2;
    assert_boundary(&other, name, timed(100, 100, 0.1), timed(110, 100, 0.1));

    other = gpu;
    other.device.features |= XFER_FEATURE_SHARED_MEMORY;
    assert_string_equal(judged(&other, name, timed(110, 100, 0.1)).target, "");
}

static bench_result sharing(double reference_share)
{
    bench_result result = timed(100, 9000, NAN);
    result.reference_share = reference_share;
    return result;
}

static void strided_cases_answer_to_the_driver_or_to_a_plain_copy(void **state)
{
    (void)state;
    const struct {
        const char *name;
        double ratio, share;
    } rows[] = {
        {"strided/box/pageable/down/queued/256Bx128x128", .ratio = 4},
        {"strided/sparse/pageable/up/blocking/1Bx256x256", .ratio = 8},
        {"strided/sparse/pageable/down/queued/4Bx262144", .ratio = 5},
        {"batch/pinned/up/vs-loop/256Bx4096", .ratio = 20},
        {"batch/pageable/down/vs-batch-call/256Bx4096", .ratio = 10},
        {"strided/fill-4/device/within/queued/600Bx4096", .ratio = 1 / 1.05},
        {"strided/narrow/pinned/up/queued/16Bx256x256", .share = 0.5},
        {"strided/wide/pinned/down/blocking/5760Bx1080", .share = 0.9},
        {"strided/volume/device/within/queued/666Bx333x333", .share = 1 / 1.05},
        {"strided/transpose/pageable/up/blocking/256-f32", .share = 0.7},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        double driver = 100 * rows[i].ratio, share = rows[i].share;
        if (share > 0)
            assert_boundary(&gpu, rows[i].name, sharing(share * 1.01), sharing(share * 0.99));
        else
            assert_boundary(&gpu, rows[i].name, timed(99, driver, 0.5), timed(101, driver, 0.5));
    }

    const char *name = "strided/scratch/pageable/up/queued/1000MiB";
    bench_result lean = holding(32 * MIB), greedy = lean;
    greedy.scratch_bytes = (double)(257 * MIB);
    assert_boundary(&gpu, name, lean, greedy);
    assert_boundary(&gpu, name, lean, holding(257 * MIB));
}

static void random_shapes_need_the_mean_and_no_loss(void **state)
{
    (void)state;
    bench_result one_loss = timed(10, 90, NAN);
    one_loss.survey.slower = 1;
    assert_boundary(&gpu, "strided/random", timed(10, 31, NAN), timed(10, 29, NAN));
    assert_boundary(&gpu, "strided/random", timed(10, 90, NAN), one_loss);

    assert_false(bench_shape_is_slower(timed(9.9, 8, NAN).seconds));
    assert_true(bench_shape_is_slower(timed(10.1, 8, NAN).seconds));
    assert_false(bench_shape_is_slower(timed(109, 100, NAN).seconds));
    assert_true(bench_shape_is_slower(timed(111, 100, NAN).seconds));
}

static void assert_driver_can_express(const bench_box *box, bench_placement place, size_t span)
{
    assert_true(place.row_pitch >= box_row_bytes(box));
    assert_int_equal(place.slice_pitch % place.row_pitch, 0);
    assert_true(place.slice_pitch / place.row_pitch >= box->extent.y);
    assert_true(place.slice_pitch * box->extent.z <= span);
}

static void random_shapes_are_varied_bounded_and_repeatable(void **state)
{
    (void)state;
    const size_t spans[] = {MIN_RANDOM_SPAN, 100001, 32 * MIB};
    dice d = dice_from(7), again = dice_from(7), other = dice_from(7 + 65536);
    size_t differing = 0, odd = 0, deep = 0, within = 0, large = 0, elem_sizes[65] = {0};
    for (size_t i = 0; i < 3000; i++) {
        size_t span = spans[i % 3];
        bench_case which = draw_box(&d, span), twin = draw_box(&again, span);
        const bench_box *box = &which.box;
        assert_memory_equal(box, &twin.box, sizeof *box);
        assert_in_range(which.bytes, 1, span / 2);
        assert_in_range(box->elem_size, 1, 64);
        assert_in_range(box_row_bytes(box), box->elem_size, 16 * KIB);
        assert_driver_can_express(box, box->dst, span);
        assert_driver_can_express(box, box->src, span);
        differing += draw_box(&other, span).bytes != which.bytes;
        odd += box->dst.offset % 2;
        deep += box->extent.z > 1;
        within += which.dst == which.src;
        large += which.bytes > 4 * MIB;
        elem_sizes[box->elem_size]++;
    }
    assert_true(differing > 2900 && odd > 300 && deep > 1000 && within > 400 && large > 50);
    for (size_t size = 1; size <= 64; size++)
        assert_true(elem_sizes[size] > (size == 3 || size == 12 ? 200 : 0));
}

/* Each side's warm-up block is slow, and so is the first repeat of every block. */
static void scripted_block(void *context, side who, double *seconds)
{
    static const double usual[SIDE_COUNT] = {[SIDE_XFER] = 2, 7, 5};
    unsigned *blocks = context;
    for (int other = SIDE_XFER; other <= SIDE_DRIVER_ALT; other++)
        assert_true(blocks[who] <= blocks[other]);
    seconds[0] = 50;
    seconds[1] = seconds[2] = blocks[who]++ == 0 ? 1000 : usual[who];
}

static void sides_alternate_and_the_drivers_faster_median_counts(void **state)
{
    (void)state;
    unsigned blocks[SIDE_COUNT] = {0};
    measure_plan plan = {.block = scripted_block,
                         .context = blocks,
                         .first = SIDE_XFER,
                         .last = SIDE_DRIVER_ALT,
                         .repeats = 3,
                         .min_rounds = 4};
    measurement found;
    assert_true(measure(&plan, 0, &found));
    assert_int_equal(found.samples, 12);
    assert_int_equal(found.driver_side, SIDE_DRIVER_ALT);
    assert_true(found.median.xfer == 2 && found.median.driver == 5 && found.xfer_worst == 50);
}

/* The driver stops after one repeat. */
static void uneven_block(void *context, side who, double *seconds)
{
    (void)context;
    for (int i = 0; i < (who == SIDE_DRIVER ? 1 : 4); i++)
        seconds[i] = 1 + who;
}

static void a_slow_side_may_take_fewer_samples(void **state)
{
    (void)state;
    measure_plan plan = {.block = uneven_block,
                         .first = SIDE_REFERENCE,
                         .last = SIDE_DRIVER,
                         .repeats = 4,
                         .min_rounds = 3};
    measurement found;
    assert_true(measure(&plan, 0, &found));
    assert_int_equal(found.samples, 3);
    assert_true(found.reference_median == 1 && found.median.xfer == 2 && found.median.driver == 3);
}

static void runs_are_pieces_of_the_whole_pattern(void **state)
{
    (void)state;
    unsigned char whole[64], run[40];
    pattern data = pattern_fresh();
    pattern_write(data, whole, sizeof whole, 1);
    for (size_t index = 0; index < 17; index++) {
        for (size_t bytes = 1; bytes <= sizeof run; bytes++) {
            pattern_write_run(data, index, run, bytes);
            assert_memory_equal(run, whole + index, bytes);
            assert_int_equal(pattern_compare_run(data, index, run, bytes), bytes);
            for (size_t wrong = bytes; wrong-- > 0;) {
                run[wrong] ^= 1;
                assert_int_equal(pattern_compare_run(data, index, run, bytes), wrong);
            }
        }
    }
}

static void one_wrong_byte_is_found_anywhere(void **state)
{
    (void)state;
    const size_t sizes[] = {1, 7, 8, 4099, 32 * MIB + 13};
    unsigned char *block = malloc(33 * MIB), *memory = block + 1;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t bytes = sizes[i];
        pattern data = pattern_fresh();
        pattern_write(data, memory, bytes, 3);
        assert_int_equal(pattern_compare(data, memory, bytes, 2), bytes);
        const size_t places[] = {0, bytes / 2, bytes - 1};
        for (size_t j = 0; j < sizeof places / sizeof *places; j++) {
            memory[places[j]] ^= 1;
            assert_int_equal(pattern_compare(data, memory, bytes, 4), places[j]);
            memory[places[j]] ^= 1;
        }
    }
    free(block);
}

static void random_copies_cover_every_form_within_bounds(void **state)
{
    (void)state;
    static const char *const forms[] = {"linear", "box", "flip", "step", "transpose"};
    const size_t limits[] = {MIN_CHOICE_SPAN, 256 * MIB};
    for (size_t limit = 0; limit < 2; limit++) {
        size_t counts[5] = {0}, largest = 0;
        dice d = dice_from(3);
        for (size_t i = 0; i < 3000; i++) {
            choice_copy copy = draw_copy(&d, limits[limit], i);
            for (size_t form = 0; form < 5; form++)
                counts[form] += strcmp(copy.form, forms[form]) == 0;
            assert_in_range(copy.which.bytes, 1, 64 * MIB);
            assert_in_range(region_of_end(&copy, copy.dst).bytes, copy.which.bytes,
                            3 * limits[limit]);
            assert_in_range(region_of_end(&copy, copy.src).bytes, copy.which.bytes,
                            3 * limits[limit]);
            largest = copy.which.bytes > largest ? copy.which.bytes : largest;
        }
        assert_in_range(counts[0], 900, 1100);
        assert_true(counts[1] > counts[0] && counts[2] > 0 && counts[3] > 0 && counts[4] > 0);
        assert_true(largest > limits[limit] / 5);
    }
}

/* Direct is the first choice and staged the settled one, as predicted. Times are in microseconds.
 */
static choice_shape raced(double unforced, double direct, double staged)
{
    choice_shape shape = {.copy.which.bytes = MIB};
    for (size_t i = 0; i < CHOICE_STRATEGIES; i++)
        shape.timings[i].seconds = NAN;
    shape.timings[XFER_STRATEGY_AUTO].seconds = unforced * 1e-6;
    shape.timings[XFER_STRATEGY_DIRECT].seconds = direct * 1e-6;
    shape.timings[XFER_STRATEGY_STAGED].seconds = staged * 1e-6;
    shape.plans[CHOICE_FIRST].chosen =
        (xfer_route){.strategy = XFER_STRATEGY_DIRECT, .seconds = direct * 1e-6};
    shape.plans[CHOICE_SETTLED].chosen =
        (xfer_route){.strategy = XFER_STRATEGY_STAGED, .seconds = unforced * 1e-6};
    return shape;
}

/* Of 40 shapes, `odd_count` are `odd` and the others perfect. */
static choice_survey scored(choice_shape odd, size_t odd_count)
{
    static choice_shape shapes[40];
    choice_survey survey = {.shapes = shapes, .count = 40};
    for (size_t i = 0; i < survey.count; i++)
        shapes[i] = i < odd_count ? odd : raced(100, 100, 100);
    choice_summarise(&survey);
    return survey;
}

static void choices_need_the_share_the_worst_and_the_prediction(void **state)
{
    (void)state;
    assert_true(scored(raced(109, 100, 100), 40).scores[CHOICE_SETTLED].met);
    assert_true(scored(raced(3.9, 2, 2), 40).scores[CHOICE_SETTLED].met);
    assert_true(scored(raced(129, 100, 100), 2).scores[CHOICE_SETTLED].met);
    assert_false(scored(raced(111, 100, 100), 3).scores[CHOICE_SETTLED].met);
    assert_false(scored(raced(131, 100, 100), 1).scores[CHOICE_SETTLED].met);

    choice_survey learned = scored(raced(100, 200, 100), 2);
    assert_true(learned.scores[CHOICE_SETTLED].met && !learned.scores[CHOICE_FIRST].met);
    assert_float_equal(learned.scores[CHOICE_FIRST].worst_ratio, 2, 1e-6);
    assert_true(learned.worst[1] && learned.worst[1] != learned.worst[0] && !learned.worst[2]);

    choice_shape mispredicted = raced(100, 100, 100);
    mispredicted.plans[CHOICE_FIRST].chosen.seconds = 79e-6;
    assert_true(scored(mispredicted, 19).scores[CHOICE_FIRST].met);
    assert_false(scored(mispredicted, 21).scores[CHOICE_FIRST].met);
    mispredicted.copy.which.bytes = 63 * KIB;
    assert_true(scored(mispredicted, 21).scores[CHOICE_FIRST].met);
}

static void planning_has_a_target_on_every_device(void **state)
{
    (void)state;
    const bench_machine cpu = {.cores = 2};
    assert_boundary(&cpu, "policy/planning/pinned/up/linear/4KiB", timed(0.19, NAN, NAN),
                    timed(0.21, NAN, NAN));
    assert_boundary(&gpu, "policy/planning/pinned/up/strided/256Bx64x64", timed(0.9, NAN, NAN),
                    timed(1.1, NAN, NAN));
}

static bench_result placed(double share, double copied_bytes)
{
    return (bench_result){.reference_share = share, .copied_bytes = copied_bytes};
}

static void placement_answers_to_the_best_kind_and_to_shared_memory(void **state)
{
    (void)state;
    const bench_machine cpu = {.device.features = XFER_FEATURE_SHARED_MEMORY, .cores = 2};
    assert_boundary(&gpu, "auto/stencil/1MiB", placed(0.92, 1), placed(0.9, 1));
    assert_boundary(&cpu, "auto/stencil/1MiB", placed(0.92, 0), placed(0.92, 1));
    assert_boundary(&gpu, "auto/edits/8K-RGBA", timed(10, 151, NAN), timed(10, 149, NAN));
    assert_boundary(&cpu, "auto/edits/8K-RGBA", placed(NAN, 0), placed(NAN, 1));
}

static void interop_cases_have_their_own_targets(void **state)
{
    (void)state;
    const char *across = "interop/cuda-to-opencl/256MiB";
    assert_boundary(&gpu, "interop/wrapped/pinned/up/4KiB", placed(0.96, 0), placed(0.95, 0));
    assert_boundary(&gpu, "interop/call-behind-kernel/pageable/up/256MiB", timed(999, 1e5, NAN),
                    timed(1001, 1e5, NAN));
    assert_boundary(&gpu, across, timed(100, 151, 0.8), timed(100, 149, 0.8));
    assert_boundary(&gpu, across, timed(100, 120, 0.91), timed(100, 120, 0.89));
}

static void timing_and_first_calls_have_their_own_targets(void **state)
{
    (void)state;
    const char *span = "trace/span/idle-queue/100us";
    assert_boundary(&gpu, "trace/off/empty-wait", timed(0.019, NAN, NAN), timed(0.021, NAN, NAN));
    assert_boundary(&gpu, span, timed(104, 100, NAN), timed(106, 100, NAN));
    assert_boundary(&gpu, span, timed(96, 100, NAN), timed(94, 100, NAN));
    assert_boundary(&gpu, "startup/cold/up/pageable/4KiB", timed(319e3, 300e3, NAN),
                    timed(321e3, 300e3, NAN));
    assert_boundary(&gpu, "startup/warm/allocate/device/4KiB", placed(0.51, 0), placed(0.49, 0));
    assert_boundary(&gpu, "startup/warm/down/pinned/64MiB", placed(0.51, 0), placed(0.49, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_need_their_ratio_or_the_link),
        cmocka_unit_test(no_slower_allows_five_percent_or_a_microsecond),
        cmocka_unit_test(pools_have_their_own_targets),
        cmocka_unit_test(first_allocation_depends_on_backend_and_huge_pages),
        cmocka_unit_test(targets_depend_on_the_machine),
        cmocka_unit_test(strided_cases_answer_to_the_driver_or_to_a_plain_copy),
        cmocka_unit_test(random_shapes_need_the_mean_and_no_loss),
        cmocka_unit_test(random_shapes_are_varied_bounded_and_repeatable),
        cmocka_unit_test(random_copies_cover_every_form_within_bounds),
        cmocka_unit_test(choices_need_the_share_the_worst_and_the_prediction),
        cmocka_unit_test(planning_has_a_target_on_every_device),
        cmocka_unit_test(placement_answers_to_the_best_kind_and_to_shared_memory),
        cmocka_unit_test(interop_cases_have_their_own_targets),
        cmocka_unit_test(timing_and_first_calls_have_their_own_targets),
        cmocka_unit_test(a_slow_side_may_take_fewer_samples),
        cmocka_unit_test(runs_are_pieces_of_the_whole_pattern),
        cmocka_unit_test(sides_alternate_and_the_drivers_faster_median_counts),
        cmocka_unit_test(one_wrong_byte_is_found_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
