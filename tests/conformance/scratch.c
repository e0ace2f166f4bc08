/* A copy's scratch memory is bounded. A pool's peaks never fall, so this has its own process. */
#include "subjects.h"
#include "trial.h"

#define SCRATCH_BYTES (128 * MIB)

static void a_copy_larger_than_the_scratch_goes_in_parts(void)
{
    fixture_open(NULL);
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    xfer_view box = xfer_view_3d(NULL, 4, (xfer_dim3){15, 1001, 3001}, 64, 64 * 1002);
    require(payload_of(box) > SCRATCH_BYTES + 32 * MIB);
    region device = new_region(MEMORY_DEVICE, box);
    region host = new_region(MEMORY_GUARDED, xfer_view_bytes(NULL, payload_of(box)));
    xfer_pool_stats before = pool_stats(XFER_DEVICE);
    xfer_stats counted = copy_stats();

    try_copy(BLOCKING, device, host);
    memory_scramble(host.memory);
    try_copy(QUEUED, host, device);

    xfer_pool_stats after = pool_stats(XFER_DEVICE);
    assert_in_range(after.peak_requested_bytes - before.requested_bytes, 0, SCRATCH_BYTES);
    assert_in_range(after.peak_reserved_bytes - before.reserved_bytes, 0, SCRATCH_BYTES);
    assert_in_range(copy_stats().ring_bytes, 0, staging_cap());
    if (on_accelerator() && strategy_is("kernel"))
        require(copy_stats_since(counted).kernel.calls >= 4);
    fixture_close();
}

static const test_case cases[] = {
    TEST(a_copy_larger_than_the_scratch_goes_in_parts),
};

const test_subject scratch_subject = ISOLATED_SUBJECT("scratch", cases);
