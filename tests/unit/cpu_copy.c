#include "core/staging/cpu_copy.h"
#include "unit.h"

enum { ROOM = 80000 };
static char src[ROOM], dst[ROOM], expected[ROOM];

typedef struct {
    size_t to, from, bytes;
} span;

static span prepare(size_t round)
{
    span s = {pick(128), pick(128), round % 2 ? pick(200) : pick(ROOM - 128)};
    for (size_t i = 0; i < ROOM; i++)
        src[i] = (char)(i * 7 + i / 251 + round);
    memset(dst, '.', ROOM);
    memset(expected, '.', ROOM);
    memcpy(expected + s.to, src + s.from, s.bytes);
    return s;
}

static void every_usable_kernel_matches_memcpy(void **state)
{
    (void)state;
    assert_true(xf_stream_kernels[xf_stream_kernel_count - 1].usable());
    for (size_t k = 0; k < xf_stream_kernel_count; k++) {
        const xf_stream_kernel *kernel = &xf_stream_kernels[k];
        print_message("%s: %s\n", kernel->name, kernel->usable() ? "tested" : "not on this CPU");
        for (size_t round = 0; round < 200 && kernel->usable(); round++) {
            span s = prepare(round);
            kernel->copy(dst + s.to, src + s.from, s.bytes);
            xf_cpu_fence();
            assert_memory_equal(dst, expected, ROOM);
        }
    }
}

static void every_kind_of_store_matches_memcpy(void **state)
{
    (void)state;
    for (size_t round = 0; round < 300; round++) {
        span s = prepare(round);
        xf_cpu_copy(dst + s.to, src + s.from, s.bytes, (xf_stores)(round % (XF_DEMOTED + 1)));
        xf_cpu_fence();
        assert_memory_equal(dst, expected, ROOM);
    }
}

static void a_pattern_repeats_to_the_last_byte(void **state)
{
    (void)state;
    for (size_t period = 1; period <= 128; period++) {
        span s = prepare(period);
        for (size_t i = 0; i < s.bytes; i++)
            expected[s.to + i] = src[i % period];
        xf_repeat(dst + s.to, s.bytes, src, period);
        assert_memory_equal(dst, expected, ROOM);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_usable_kernel_matches_memcpy),
        cmocka_unit_test(every_kind_of_store_matches_memcpy),
        cmocka_unit_test(a_pattern_repeats_to_the_last_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
