#include "core/copy/plan.h"
#include "core/staging/job.h"
#include "unit.h"

static const xf_caps discrete = {.info.features = XFER_FEATURE_GPU,
                                 .source[XFER_DEVICE] = XF_SOURCE_DRIVER,
                                 .max_pitch = {INT32_MAX, INT32_MAX, INT32_MAX}};
static const xf_caps integrated = {.info.features = XFER_FEATURE_GPU | XFER_FEATURE_SHARED_MEMORY,
                                   .source[XFER_DEVICE] = XF_SOURCE_DRIVER,
                                   .max_pitch = {INT32_MAX, INT32_MAX, INT32_MAX}};

static xf_strategy route(const xf_caps *caps, size_t threads, xf_forced forced, xf_request request)
{
    xf_profile profile = xf_profile_of(caps, threads, forced);
    return xf_plan_copy(&profile, request).strategy;
}

static xf_strategy usual_route(xf_request request)
{
    return route(&discrete, 8, XF_FORCE_NOTHING, request);
}

static void staging_is_chosen_only_where_it_can_win(void **state)
{
    (void)state;
    const xf_layout sizes[] = {xf_layout_linear(16), xf_layout_linear(XF_MIB),
                               xf_layout_linear(64 * XF_MIB)};
    for (xf_direction way = XF_UPLOAD; way <= XF_DOWNLOAD; way++) {
        const xf_request tiny = {way, &sizes[0], .pageable = true};
        const xf_request large = {way, &sizes[2], .pageable = true, .cold = true};
        assert_int_equal(usual_route(large), XF_STAGED);
        assert_int_equal(route(&discrete, 1, XF_FORCE_NOTHING, large), XF_DIRECT);
        assert_int_equal(route(&integrated, 8, XF_FORCE_NOTHING, large), XF_DIRECT);
        assert_int_equal(route(&discrete, 8, XF_FORCE_DIRECT, large), XF_DIRECT);
        assert_int_equal(usual_route(tiny), XF_DIRECT);
        assert_int_equal(route(&integrated, 1, XF_FORCE_STAGED, tiny), XF_STAGED);
        assert_int_equal(usual_route((xf_request){way, &sizes[1], .pageable = true}), XF_STAGED);
        assert_int_equal(usual_route((xf_request){way, &sizes[1], .pageable = true, .cold = true}),
                         XF_DIRECT);
        assert_int_equal(
            route(&discrete, 8, XF_FORCE_STAGED, (xf_request){way, .layout = &sizes[2]}),
            XF_DIRECT);
    }
}

static xf_layout rows(size_t run, size_t count, size_t dst_pitch, size_t src_pitch)
{
    return (xf_layout){run * count, run,     1,
                       {0, 0},      {count}, {{(ptrdiff_t)dst_pitch}, {(ptrdiff_t)src_pitch}}};
}

static void strided_copies_avoid_the_drivers_cliffs(void **state)
{
    (void)state;
    const xf_layout face = rows(4, 262144, 2048, 4), box = rows(600, 90000, 600, 2048),
                    few = rows(64, 4, 128, 64);
    assert_int_equal(usual_route((xf_request){XF_UPLOAD, &face, .pageable = true, .kernels = true}),
                     XF_RELAYED);
    assert_int_equal(usual_route((xf_request){XF_ON_DEVICE, &face, .kernels = true}), XF_KERNEL);
    assert_int_equal(usual_route((xf_request){XF_ON_DEVICE, .layout = &face}), XF_DIRECT);
    assert_int_equal(usual_route((xf_request){XF_UPLOAD, &box, .pageable = true, .kernels = true}),
                     XF_STAGED);
    assert_int_equal(usual_route((xf_request){XF_UPLOAD, &few, .pageable = true, .kernels = true}),
                     XF_DIRECT);
    assert_int_equal(
        route(&discrete, 8, XF_FORCE_DIRECT, (xf_request){XF_UPLOAD, &face, .kernels = true}),
        XF_DIRECT);
    assert_int_equal(route(&discrete, 8, XF_FORCE_KERNEL,
                           (xf_request){XF_UPLOAD, &few, .in_reach = true, .kernels = true}),
                     XF_KERNEL);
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
        xf_plan plan =
            xf_plan_threads(&profile, XF_UPLOAD, bytes, bytes * (1 + pick(2) * pick(100)));
        xf_job job = xf_job_of(&(xf_host_side){XF_SRC, .layout = xf_layout_linear(bytes)}, &plan,
                               pick(2), ring);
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
        cmocka_unit_test(strided_copies_avoid_the_drivers_cliffs),
        cmocka_unit_test(every_plan_fits_every_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
