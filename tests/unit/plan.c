#include "core/copy/plan.h"
#include "core/staging/job.h"
#include "unit.h"

static const xf_caps discrete = {.info.features = XFER_FEATURE_GPU,
                                 .source[XFER_DEVICE] = XF_SOURCE_DRIVER};
static const xf_caps integrated = {.info.features = XFER_FEATURE_GPU | XFER_FEATURE_SHARED_MEMORY,
                                   .source[XFER_DEVICE] = XF_SOURCE_DRIVER};

static xf_strategy route(const xf_caps *caps, size_t threads, xf_forced forced, xf_request request)
{
    xf_profile profile = xf_profile_of(caps, threads, forced);
    return xf_plan_copy(&profile, request).strategy;
}

static void staging_is_chosen_only_where_it_can_win(void **state)
{
    (void)state;
    for (xf_direction way = XF_UPLOAD; way <= XF_DOWNLOAD; way++) {
        const xf_request large = {way, 64 * XF_MIB, true, true};
        const xf_request tiny = {way, 16, true, false};
        assert_int_equal(route(&discrete, 8, XF_FORCE_NOTHING, large), XF_STAGED);
        assert_int_equal(route(&discrete, 1, XF_FORCE_NOTHING, large), XF_DIRECT);
        assert_int_equal(route(&integrated, 8, XF_FORCE_NOTHING, large), XF_DIRECT);
        assert_int_equal(route(&discrete, 8, XF_FORCE_DIRECT, large), XF_DIRECT);
        assert_int_equal(route(&discrete, 8, XF_FORCE_NOTHING, tiny), XF_DIRECT);
        assert_int_equal(route(&integrated, 1, XF_FORCE_STAGED, tiny), XF_STAGED);
        assert_int_equal(
            route(&discrete, 8, XF_FORCE_NOTHING, (xf_request){way, XF_MIB, true, false}),
            XF_STAGED);
        assert_int_equal(
            route(&discrete, 8, XF_FORCE_NOTHING, (xf_request){way, XF_MIB, true, true}),
            XF_DIRECT);
        assert_int_equal(
            route(&discrete, 8, XF_FORCE_STAGED, (xf_request){way, XF_GIB, false, false}),
            XF_DIRECT);
    }
}

static void every_plan_fits_every_ring(void **state)
{
    (void)state;
    static const size_t rings[] = {XF_MIB - XF_PAGE, 2 * XF_MIB - XF_PAGE, 32 * XF_MIB - XF_PAGE};
    for (int round = 0; round < 20000; round++) {
        size_t threads = 1 + pick(64);
        size_t bytes = ((size_t)1 << pick(38)) + pick(round % 2 ? 2 : 1000000);
        size_t ring = rings[pick(XF_COUNT(rings))];
        xf_profile profile = xf_profile_of(&discrete, threads, XF_FORCE_STAGED);
        xf_plan plan = xf_plan_copy(&profile, (xf_request){XF_UPLOAD, bytes, true, false});
        xf_job job = xf_job_of(&(xf_transfer){XF_UPLOAD, .bytes = bytes}, &plan, pick(2), ring);
        assert_in_range(plan.threads, 1, threads);
        assert_int_equal(job.chunk % job.piece, 0);
        assert_in_range(job.slots * job.chunk, 1, ring);
        assert_in_range(job.window, xf_min(job.chunks, 2), xf_min(job.slots, XF_MAX_WINDOW));
        assert_in_range(bytes, (job.chunks - 1) * job.chunk + 1, job.chunks * job.chunk);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(staging_is_chosen_only_where_it_can_win),
        cmocka_unit_test(every_plan_fits_every_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
