#include "dice.h"

#include "fixture.h"
#include "runner.h"

#include <stdlib.h>

static uint64_t state;

/* SplitMix64. */
static uint64_t next_random(void)
{
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

static size_t positive_setting(const char *name)
{
    char *end = NULL;
    size_t value = strtoul(setting(name, "1"), &end, 10);
    if (*end || !value)
        fail_test("%s must be a positive number", name);
    return value;
}

bool next_case(size_t *number, size_t count)
{
    size_t seed = positive_setting("XFER_TEST_SEED");
    fixture_clean_up();
    restart_time_limit();
    describe_case("XFER_TEST_SEED=%zu, case %zu", seed, ++*number);
    state = seed;
    state = next_random() + *number;
    return *number <= count * positive_setting("XFER_TEST_ROUNDS");
}

size_t random_below(size_t limit)
{
    require(limit > 0);
    return next_random() % limit;
}

bool one_in(size_t chances)
{
    return random_below(chances) == 0;
}

size_t random_size(size_t most)
{
    size_t digits = 1;
    while (most >> digits)
        digits++;
    size_t high = most >> random_below(digits);
    return high - random_below(high - high / 2);
}

void random_order(unsigned *order, size_t count)
{
    for (unsigned i = 0; i < count; i++) {
        size_t other = random_below(i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}
