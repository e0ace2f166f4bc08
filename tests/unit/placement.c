#include "core/access/placement.h"
#include "unit.h"

#define IN_PLACE (XFER_FEATURE_ZERO_COPY | XFER_FEATURE_ZERO_COPY_POINTER)

static xf_caps device_with(uint64_t features, xf_source pinned)
{
    xf_source zero_copy = features & XFER_FEATURE_ZERO_COPY ? pinned : XF_SOURCE_NONE;
    return (xf_caps){
        .info.features = features | XFER_FEATURE_GPU,
        .source = {XF_SOURCE_NONE, XF_SOURCE_PAGES, pinned, zero_copy, XF_SOURCE_DRIVER}};
}

static xf_need need_for(xfer_host_use host, xfer_device_use device)
{
    return (xf_need){{host, device, false}, MIB, {GIB, 0}, {GIB, 0}, 0};
}

#define assert_placed(caps, need, on_host, on_device)                                              \
    do {                                                                                           \
        xfer_placement placement = xf_placement_for(&(caps), &(need));                             \
        assert_int_equal(placement.host, on_host);                                                 \
        assert_int_equal(placement.device, on_device);                                             \
        assert_non_null(placement.reason);                                                         \
    } while (0)

static void on_a_discrete_gpu_only_what_crosses_once_stays_on_the_host(void **state)
{
    (void)state;
    const xfer_kind pair = XFER_PINNED;
    const xfer_kind expected[4][4] = {
        [XFER_HOST_READS_AND_WRITES] = {pair, XFER_ZERO_COPY, pair, XFER_ZERO_COPY},
        [XFER_HOST_NEVER] = {XFER_DEVICE, XFER_DEVICE, XFER_DEVICE, XFER_DEVICE},
        [XFER_HOST_WRITES] = {pair, XFER_ZERO_COPY, pair, pair},
        [XFER_HOST_READS] = {pair, pair, pair, XFER_ZERO_COPY}};
    xf_caps caps = device_with(IN_PLACE, XF_SOURCE_ADOPTED);
    xf_caps plain = device_with(0, XF_SOURCE_DRIVER);
    for (unsigned n = 0; n < 16; n++) {
        xf_need need = need_for((xfer_host_use)(n / 4), (xfer_device_use)(n % 4));
        xfer_kind host = expected[n / 4][n % 4];
        assert_placed(caps, need, host, host == pair ? XFER_DEVICE : host);
        assert_placed(plain, need, host == XFER_DEVICE ? host : pair, XFER_DEVICE);
    }
}

static void shared_memory_needs_one_allocation_whatever_the_use(void **state)
{
    (void)state;
    xf_caps mapped =
        device_with(XFER_FEATURE_SHARED_MEMORY | XFER_FEATURE_ZERO_COPY, XF_SOURCE_DRIVER);
    for (unsigned n = 0; n < 32; n++) {
        xf_need need = need_for((xfer_host_use)(n / 4 % 4), (xfer_device_use)(n % 4));
        need.use.once = n / 16;
        assert_placed(mapped, need, XFER_ZERO_COPY, XFER_ZERO_COPY);
    }
}

static void a_pool_without_room_is_passed_over(void **state)
{
    (void)state;
    xf_caps caps = device_with(IN_PLACE, XF_SOURCE_ADOPTED);
    xf_need need = need_for(XFER_HOST_WRITES, XFER_DEVICE_READS_ONCE);
    need.zero_copy.room = MIB - 1;
    assert_placed(caps, need, XFER_PINNED, XFER_DEVICE);
    need.pinned.room = MIB - 1;
    assert_placed(caps, need, XFER_PAGEABLE, XFER_DEVICE);
    need.pinned.room = need.zero_copy.room = MIB;
    assert_placed(caps, need, XFER_ZERO_COPY, XFER_ZERO_COPY);
    caps.max_pinned_bytes = MIB - 1;
    assert_placed(caps, need, XFER_PAGEABLE, XFER_DEVICE);
}

static void one_pass_does_not_pay_for_slow_pinning(void **state)
{
    (void)state;
    xf_caps quick = device_with(IN_PLACE, XF_SOURCE_ADOPTED);
    xf_caps slow = device_with(IN_PLACE, XF_SOURCE_DRIVER);
    xf_need need = need_for(XFER_HOST_WRITES, XFER_DEVICE_READS_ONCE);
    need.use.once = true;
    assert_placed(quick, need, XFER_ZERO_COPY, XFER_ZERO_COPY);
    assert_placed(slow, need, XFER_PAGEABLE, XFER_DEVICE);
    need.pinned.cached = MIB;
    assert_placed(slow, need, XFER_PINNED, XFER_DEVICE);
    need.earlier_once = 1000;
    assert_placed(slow, need, XFER_ZERO_COPY, XFER_ZERO_COPY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_discrete_gpu_only_what_crosses_once_stays_on_the_host),
        cmocka_unit_test(shared_memory_needs_one_allocation_whatever_the_use),
        cmocka_unit_test(a_pool_without_room_is_passed_over),
        cmocka_unit_test(one_pass_does_not_pay_for_slow_pinning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
