/* One sort of copy, repeated on a machine that differs from the model. */
#include "core/policy/timings.h"

#include "machines.h"

static xf_timings timings;
static machine m;
static xf_layout layout;
static const xf_request request = {XF_UPLOAD, &layout, .pageable = true};

typedef struct {
    float direct, staged;
} times;

static int start_afresh(void **state)
{
    (void)state;
    xf_timings_clear(&timings);
    build_usual(&m, DISCRETE, 8);
    layout = xf_layout_linear(XF_MIB);
    return 0;
}

typedef struct {
    size_t staged, timed;
    xf_plan last_best;
} tally;

static tally repeat(size_t copies, times model, times real, xfer_strategy second_opinion)
{
    tally seen = {0};
    for (size_t i = 0; i < copies; i++) {
        xf_routes routes = {.possible = xf_bit(XF_DIRECT) | xf_bit(XF_STAGED),
                            .by[XF_DIRECT] = {XF_DIRECT, .ns = model.direct},
                            .by[XF_STAGED] = {XF_STAGED, .ns = model.staged}};
        routes.eligible = routes.possible;
        xf_record *record = xf_timings_find(&timings, &request, true);
        (void)xf_record_correct(record, &routes);
        xfer_strategy best = xf_routes_pick(&m.profile, &request, &routes);
        xfer_strategy timed = xf_record_next(record, &routes, best,
                                             xf_record_in_review(record) ? second_opinion : best);
        if (timed)
            xf_record_add(record, timed,
                          timed == XF_STAGED ? real.staged / model.staged
                                             : real.direct / model.direct);
        seen.staged += (timed ? timed : best) == XF_STAGED;
        seen.timed += timed != XFER_STRATEGY_AUTO;
        seen.last_best = routes.by[best];
    }
    return seen;
}

static void a_close_rival_is_found_within_a_dozen_copies(void **state)
{
    (void)state;
    const times model = {100, 150}, real = {100, 60};
    xf_plan settled = repeat(12, model, real, XF_DIRECT).last_best;
    assert_int_equal(settled.strategy, XF_STAGED);
    assert_float_equal(settled.ns, 60, 1);
    tally later = repeat(10000, model, real, XF_DIRECT);
    assert_in_range(later.staged, 9950, 10000);
    assert_in_range(later.timed, 100, 1000);
}

static void a_hopeless_route_is_never_tried(void **state)
{
    (void)state;
    assert_int_equal(repeat(10000, (times){100, 900}, (times){130, 900}, XF_DIRECT).staged, 0);
}

static void one_slow_copy_changes_nothing(void **state)
{
    (void)state;
    const times model = {500, 100};
    assert_int_equal(repeat(1, model, (times){500, 9000}, XF_STAGED).staged, 1);
    assert_int_equal(repeat(100, model, model, XF_STAGED).staged, 100);
}

static void a_busy_spell_does_not_stick(void **state)
{
    (void)state;
    const times model = {300, 100};
    assert_int_equal(repeat(50, model, (times){300, 5000}, XF_STAGED).last_best.strategy,
                     XF_DIRECT);
    assert_int_equal(repeat(300, model, model, XF_STAGED).last_best.strategy, XF_STAGED);
    assert_int_equal(repeat(100, model, (times){300, 5000}, XF_STAGED).last_best.strategy,
                     XF_DIRECT);
    assert_int_equal(repeat(2100, model, model, XF_STAGED).last_best.strategy, XF_STAGED);
}

static void nor_do_figures_from_one(void **state)
{
    (void)state;
    const times spoiled = {300, 4000};
    assert_int_equal(repeat(300, spoiled, (times){300, 100}, XF_STAGED).last_best.strategy,
                     XF_STAGED);
}

static void excuses_run_out_until_the_next_review(void **state)
{
    (void)state;
    for (int review = 0; review < 2; review++) {
        size_t excused = 0;
        for (int i = 0; i < 100; i++)
            excused += xf_record_excuse(xf_timings_find(&timings, &request, true));
        assert_in_range(excused, 8, 32);
        (void)repeat(300, (times){100, 900}, (times){100, 900}, XF_DIRECT);
    }
}

static void a_busy_sort_outlasts_a_flood_of_others(void **state)
{
    (void)state;
    (void)repeat(50, (times){100, 150}, (times){100, 60}, XF_DIRECT);
    const xf_record *record = xf_timings_find(&timings, &request, false);
    for (int round = 0; round < 20000; round++) {
        xf_layout other;
        xf_request stranger = any_request(&other);
        assert_non_null(xf_timings_find(&timings, &stranger, true));
    }
    layout.bytes = layout.run += 1000;
    assert_ptr_equal(xf_timings_find(&timings, &request, false), record);
    layout.bytes = layout.run *= 2;
    assert_ptr_not_equal(xf_timings_find(&timings, &request, false), record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_close_rival_is_found_within_a_dozen_copies, start_afresh),
        cmocka_unit_test_setup(a_hopeless_route_is_never_tried, start_afresh),
        cmocka_unit_test_setup(one_slow_copy_changes_nothing, start_afresh),
        cmocka_unit_test_setup(a_busy_spell_does_not_stick, start_afresh),
        cmocka_unit_test_setup(nor_do_figures_from_one, start_afresh),
        cmocka_unit_test_setup(excuses_run_out_until_the_next_review, start_afresh),
        cmocka_unit_test_setup(a_busy_sort_outlasts_a_flood_of_others, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
