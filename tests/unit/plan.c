#include "core/policy/plan.h"
#include "core/staging/job.h"
#include "unit.h"

static const xf_caps discrete = {.info.features = XFER_FEATURE_GPU,
                                 .source[XFER_DEVICE] = XF_SOURCE_DRIVER,
                                 .max_pitch = {INT32_MAX, INT32_MAX, INT32_MAX}};

static void every_plan_fits_every_ring(void **state)
{
    (void)state;
    static const size_t rings[] = {XF_MIB - XF_PAGE, 2 * XF_MIB - XF_PAGE, 32 * XF_MIB - XF_PAGE};
    for (int round = 0; round < 20000; round++) {
        size_t threads = 1 + pick(64);
        size_t bytes = ((size_t)1 << pick(38)) + pick(round % 2 ? 2 : 1000000);
        size_t ring = rings[pick(XF_COUNT(rings))];
        xf_figures figures = xf_figures_assumed(&discrete);
        xf_profile profile = {&figures, &discrete, threads, .rings = true};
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
        cmocka_unit_test(every_plan_fits_every_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
