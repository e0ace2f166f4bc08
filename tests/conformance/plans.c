#include "subjects.h"

static void strategies_have_names(void)
{
    assert_string_equal(xfer_strategy_name(XFER_STRATEGY_RELAYED), "relayed");
    assert_string_equal(xfer_strategy_name((xfer_strategy)99), "unknown");
}

static const test_case cases[] = {TEST(strategies_have_names)};

const test_subject plans_subject = ISOLATED_SUBJECT("plans", cases);
