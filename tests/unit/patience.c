#include "core/memory/patience.h"
#include "unit.h"

/* Gives what the wait was allowed. One that should be prompt and was not is undone. */
static uint64_t wait_once(xf_patience *patience, size_t slab_bytes, bool late, bool rewarded)
{
    for (uint64_t earned = patience->earned;; patience->earned = earned) {
        xf_vigil vigil = {.patience = patience, .slab_bytes = slab_bytes};
        assert_true(xf_vigil_goes_on(&vigil));
        uint64_t start = vigil.calm_since -= late ? XF_MS : 0;
        xf_vigil_end(&vigil, rewarded);
        if (late || xf_os_now() - start <= vigil.prompt)
            return vigil.allowed;
    }
}

static void patience_is_earned_by_prompt_waits_and_lost_by_late_ones(void **state)
{
    (void)state;
    xf_patience patience = {.slab_ns = 2 * XF_MS, .slab_bytes = 16 * XF_MIB};
    assert_int_equal(wait_once(&patience, 16 * XF_MIB, false, true), 50 * XF_US);
    for (int i = 0; i < 1000; i++)
        wait_once(&patience, 16 * XF_MIB, false, true);
    assert_int_equal(wait_once(&patience, 2 * XF_MIB, false, true), (20 + 250) * XF_US);
    assert_int_equal(wait_once(&patience, 16 * XF_MIB, true, true), (50 + 2000) * XF_US);

    /* A device that is busy every other time is not waited for. */
    for (int i = 0; i < 30; i++)
        wait_once(&patience, 16 * XF_MIB, i % 2, true);
    assert_in_range(wait_once(&patience, 16 * XF_MIB, true, false), 50 * XF_US, 70 * XF_US);
    assert_int_equal(patience.earned, 0);
}

static void growth_elsewhere_draws_a_wait_out_but_not_for_ever(void **state)
{
    (void)state;
    xf_patience patience = {.slab_ns = XF_MS, .slab_bytes = XF_MIB, .slabs_under_way = 1};
    xf_vigil vigil = {.patience = &patience, .slab_bytes = XF_MIB};
    while (xf_vigil_goes_on(&vigil)) {
    }
    assert_true(xf_os_now() - vigil.start >= 8 * XF_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patience_is_earned_by_prompt_waits_and_lost_by_late_ones),
        cmocka_unit_test(growth_elsewhere_draws_a_wait_out_but_not_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
