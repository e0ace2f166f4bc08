#include "core/queue/hazards.h"
#include "unit.h"

static void a_few_ranges_are_kept_exactly(void **state)
{
    (void)state;
    xf_hazards hazards = {0};
    for (int repeat = 0; repeat < 100; repeat++) {
        xf_hazards_add(&hazards, (xf_range){1000, 10});
        xf_hazards_add(&hazards, (xf_range){5000, 10});
    }
    assert_true(xf_hazards_overlap(&hazards, (xf_range){1009, 1}));
    assert_true(xf_hazards_overlap(&hazards, (xf_range){4000, 1001}));
    assert_false(xf_hazards_overlap(&hazards, (xf_range){1010, 3990}));
}

static void no_range_is_ever_forgotten(void **state)
{
    (void)state;
    xf_hazards hazards = {0};
    xf_range added[100];
    for (size_t count = 0; count < XF_COUNT(added); count++) {
        added[count] = (xf_range){pick(1000000), 1 + pick(1000)};
        xf_hazards_add(&hazards, added[count]);
        for (size_t i = 0; i <= count; i++) {
            assert_true(xf_hazards_overlap(&hazards, (xf_range){added[i].start, 1}));
            assert_true(
                xf_hazards_overlap(&hazards, (xf_range){added[i].start + added[i].bytes - 1, 1}));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_ranges_are_kept_exactly),
        cmocka_unit_test(no_range_is_ever_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
