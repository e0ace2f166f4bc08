#include "core/policy/probe.h"

#include "machines.h"

static const char *const slow_host = "latency_up=15000,latency_down=14000,dma_up=11,dma_down=12,"
                                     "pageable_up=4,pageable_down=5,thread_up=5,thread_down=6,"
                                     "odd_row_up=900,word_row_down=20,row_up=8,launch=25000";

/* Each reading is what the machine's own figures predict, times `slowdown`. */
static void take_readings(const machine *m, float slowdown, xf_reading *readings)
{
    for (size_t i = 0; i < XF_PROBES; i++) {
        xf_layout layout;
        xf_plan plan;
        assert_true(xf_probes[i].run > 0);
        if (xf_probe_plan(&m->profile, &xf_probes[i], 1, &layout, &plan))
            xf_reading_add(&readings[i], plan.ns * slowdown, 1);
    }
}

static void assert_plans_as_well(const machine *real, const xf_figures *fitted)
{
    xf_profile profile = xf_profile_with(&real->profile, fitted);
    size_t poor = 0;
    size_t mistimed = 0;
    for (int round = 0; round < 1000; round++) {
        xf_layout layout;
        xf_request request = any_request(&layout);
        xf_routes truth;
        xf_plan_routes(&real->profile, &request, &truth);
        xf_plan plan = xf_plan_copy(&profile, &request);
        float ns = truth.by[plan.strategy].ns;
        poor += ns > 1.1F * xf_plan_copy(&real->profile, &request).ns;
        mistimed += plan.ns > 1.2F * ns || plan.ns < ns / 1.2F;
    }
    assert_in_range(poor, 0, 10);
    assert_in_range(mistimed, 0, 50);
}

static void readings_lead_back_to_the_machine(void **state)
{
    (void)state;
    machine real;
    build(&real, (xf_caps){.info.features = DISCRETE}, 4, slow_host);
    xf_reading readings[XF_PROBES] = {0};
    take_readings(&real, 1, readings);
    xf_figures fitted = xf_probes_fit(&real.profile, readings);
    assert_float_equal(fitted.of[XF_DMA_RATE], 11, 1);
    assert_float_equal(fitted.of[XF_PAGEABLE_RATE_DOWN], 5, 0.5);
    assert_plans_as_well(&real, &fitted);
}

static void a_busy_pass_leaves_no_trace_beside_a_quiet_one(void **state)
{
    (void)state;
    machine real;
    build(&real, (xf_caps){.info.features = DISCRETE}, 4, slow_host);
    xf_reading quiet[XF_PROBES] = {0};
    xf_reading mixed[XF_PROBES] = {0};
    take_readings(&real, 1, quiet);
    for (size_t i = 0; i < XF_PROBES; i++)
        if (quiet[i].ns > 0)
            xf_reading_add(&mixed[i], 3e6F, 8); /* Too slow to have been tried whole. */
    take_readings(&real, 1, mixed);
    take_readings(&real, 30, mixed);
    xf_figures expected = xf_probes_fit(&real.profile, quiet);
    xf_figures fitted = xf_probes_fit(&real.profile, mixed);
    assert_memory_equal(&fitted, &expected, sizeof fitted);
}

static void without_readings_the_assumptions_stand(void **state)
{
    (void)state;
    machine m;
    build_usual(&m, CPU_DEVICE, 2);
    xf_figures fitted = xf_probes_fit(&m.profile, (xf_reading[XF_PROBES]){0});
    assert_memory_equal(&fitted, &m.figures, sizeof fitted);
}

static void every_probe_fits_its_memory(void **state)
{
    (void)state;
    machine m;
    build_usual(&m, INTEGRATED, 8);
    for (size_t i = 0; i < XF_PROBES; i++) {
        xf_layout layout;
        xf_plan plan;
        (void)xf_probe_plan(&m.profile, &xf_probes[i], 1, &layout, &plan);
        for (xf_side side = XF_DST; side <= XF_SRC; side++) {
            ptrdiff_t low = -1;
            assert_in_range(xf_layout_span(&layout, side, &low), layout.bytes, XF_PROBE_SPAN);
            assert_int_equal(low, 0);
        }
    }
}

static void figures_survive_their_text(void **state)
{
    (void)state;
    for (int round = 0; round < 200; round++) {
        xf_figures figures;
        xf_figures read;
        for (size_t i = 0; i < XF_FIGURES; i++)
            figures.of[i] = (float)(1 + pick(999983)) / (float)(1 + pick(99991));
        xf_figures_round(&figures);
        xfer_profile profile;
        xf_figures_print(&figures, profile.text, sizeof profile.text);
        assert_int_equal(xf_figures_parse(profile.text, &read), XFER_OK);
        assert_memory_equal(&read, &figures, sizeof read);
    }
}

static void mistyped_figures_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"dma=3", "\"dma\""},           {"call=1,dma_up", "\"dma_up\""},
        {"dma_up=", "dma_up="},         {"dma_up=0", "dma_up=0"},
        {"dma_up=-2", "dma_up=-2"},     {"dma_up=nan", "dma_up=nan"},
        {"dma_up=12GB", "dma_up=12GB"}, {"dma_up=12,5", "\"5\""},
        {"Default", "\"Default\""}};
    xf_figures read;
    for (size_t i = 0; i < XF_COUNT(cases); i++) {
        assert_int_equal(xf_figures_parse(cases[i][0], &read), XFER_ERROR_INVALID);
        assert_non_null(strstr(xfer_last_error(), cases[i][1]));
    }
    assert_int_equal(xf_figures_parse(" dma_up=12.5, call=1e3,\r\n", &read), XFER_OK);
    assert_true(read.of[XF_DMA_RATE] == 12.5F && read.of[XF_CALL] == 1000 && read.of[XF_ROW] < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readings_lead_back_to_the_machine),
        cmocka_unit_test(a_busy_pass_leaves_no_trace_beside_a_quiet_one),
        cmocka_unit_test(without_readings_the_assumptions_stand),
        cmocka_unit_test(every_probe_fits_its_memory),
        cmocka_unit_test(figures_survive_their_text),
        cmocka_unit_test(mistyped_figures_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
