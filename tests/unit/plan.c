#include "core/staging/job.h"
#include "machines.h"

static xf_plan plan_for(const machine *m, xf_request request)
{
    return xf_plan_copy(&m->profile, &request);
}

static xf_plan pageable(const machine *m, xf_direction way, size_t bytes)
{
    xf_layout layout = xf_layout_linear(bytes);
    return plan_for(m, (xf_request){way, &layout, .pageable = true});
}

#define EACH_WAY(way) for (xf_direction way = XF_UPLOAD; (way) <= XF_DOWNLOAD; (way)++)

static void a_fast_link_is_staged_from_modest_sizes_on_many_threads(void **state)
{
    (void)state;
    machine m;
    build_usual(&m, DISCRETE, 16);
    xf_layout megabyte = xf_layout_linear(XF_MIB);
    EACH_WAY (way) {
        assert_int_equal(pageable(&m, way, XF_MIB).strategy, XF_STAGED);
        assert_in_range(pageable(&m, way, 64 * XF_MIB).threads, 6, 9);
        assert_int_equal(plan_for(&m, (xf_request){way, .layout = &megabyte}).strategy, XF_DIRECT);
    }
    assert_in_range(pageable(&m, XF_DOWNLOAD, 100 * XF_KIB).threads, 1, 2);
    machine misread;
    build(&misread, (xf_caps){.info.features = DISCRETE}, 16, "dma_up=18,thread_up=25");
    assert_int_equal(pageable(&misread, XF_UPLOAD, 64 * XF_MIB).threads, 8);
    m.profile.demotes = true;
    assert_int_equal(pageable(&m, XF_UPLOAD, 64 * XF_MIB).stores, XF_DEMOTED);
    assert_int_equal(pageable(&m, XF_DOWNLOAD, 64 * XF_MIB).threads, 8);
    m.profile.threads = 12;
    assert_int_equal(pageable(&m, XF_UPLOAD, 64 * XF_MIB).stores, XF_STREAMING);
    assert_int_equal(pageable(&m, XF_UPLOAD, 64 * XF_MIB).threads, 8);
    assert_true(plan_for(&m, (xf_request){XF_UPLOAD, &megabyte, true, .cold = true}).ns >
                1.5F * pageable(&m, XF_UPLOAD, XF_MIB).ns);
}

static void a_tiny_download_is_a_parcel_once_a_ring_pays(void **state)
{
    (void)state;
    machine m;
    build_usual(&m, DISCRETE, 16);
    xf_layout word = xf_layout_linear(16);
    assert_int_equal(pageable(&m, XF_UPLOAD, 16).strategy, XF_DIRECT);
    assert_true(pageable(&m, XF_DOWNLOAD, 16).parcel);
    assert_false(pageable(&m, XF_DOWNLOAD, 128 * XF_KIB).parcel);
    assert_int_equal(
        plan_for(&m, (xf_request){XF_DOWNLOAD, &word, true, .no_ring_yet = true}).strategy,
        XF_DIRECT);
}

static void sleeping_workers_are_woken_only_for_a_copy_that_outlasts_that(void **state)
{
    (void)state;
    machine m;
    build_usual(&m, DISCRETE, 16);
    xf_layout brief = xf_layout_linear(256 * XF_KIB), lasting = xf_layout_linear(4 * XF_MIB);
    xf_request request = {XF_DOWNLOAD, &brief, .pageable = true};
    assert_true(plan_for(&m, request).threads > 1);
    request.cold = true;
    assert_true(plan_for(&m, request).parcel);
    request.layout = &lasting;
    assert_int_equal(plan_for(&m, request).threads, 8);
}

static void a_crowd_sends_larger_parcels(void **state)
{
    (void)state;
    machine m;
    build_usual(&m, DISCRETE, 16);
    xf_layout most = xf_layout_linear(256 * XF_KIB), more = xf_layout_linear(256 * XF_KIB + 1);
    EACH_WAY (way) {
        assert_false(plan_for(&m, (xf_request){way, &most, .pageable = true}).parcel);
        assert_true(plan_for(&m, (xf_request){way, &most, true, .crowded = true}).parcel);
        assert_false(plan_for(&m, (xf_request){way, &more, true, .crowded = true}).parcel);
    }
}

static void a_queued_parcel_spares_a_driver_its_thread(void **state)
{
    (void)state;
    xf_layout word = xf_layout_linear(16);
    for (int hands_over = 0; hands_over < 2; hands_over++) {
        machine m;
        build(&m,
              (xf_caps){.info.features = DISCRETE,
                        .eager_upload_bytes = XF_KIB,
                        .hands_over_pageable = hands_over},
              16, "default");
        EACH_WAY (way)
            assert_int_equal(plan_for(&m, (xf_request){way, &word, true, .queued = true}).parcel,
                             hands_over && way == XF_DOWNLOAD);
    }
}

static void pcie_3_with_four_cores_leaves_two_of_them_alone(void **state)
{
    (void)state;
    machine m;
    machine fast;
    build(&m, (xf_caps){.info.features = DISCRETE}, 4,
          "dma_up=12,dma_down=12,pageable_up=6,pageable_down=6,thread_up=9,thread_down=9");
    build_usual(&fast, DISCRETE, 4);
    EACH_WAY (way) {
        xf_plan plan = pageable(&m, way, 256 * XF_MIB);
        assert_int_equal(plan.strategy, XF_STAGED);
        assert_int_equal(plan.threads, 2);
        assert_in_range(plan.ns, 256 * XF_MIB / 12, 256 * XF_MIB / 11);
        assert_int_equal(pageable(&fast, way, 256 * XF_MIB).threads, 4);
        assert_true(pageable(&m, way, 8 * XF_MIB).chunk < pageable(&fast, way, 8 * XF_MIB).chunk);
    }
}

static void a_driver_that_fills_the_link_is_left_to_it(void **state)
{
    (void)state;
    machine coherent;
    machine slow;
    build(&coherent, (xf_caps){.info.features = DISCRETE, .link_is_coherent = true}, 16, "default");
    build(&slow, (xf_caps){.info.features = DISCRETE}, 16,
          "dma_up=3,dma_down=3,pageable_up=3,pageable_down=3");
    EACH_WAY (way) {
        for (size_t bytes = 1; bytes <= 4 * XF_GIB; bytes *= 4)
            assert_int_equal(pageable(&coherent, way, bytes).strategy, XF_DIRECT);
        assert_int_equal(pageable(&slow, way, 64 * XF_MIB).strategy, XF_DIRECT);
    }
}

static void shared_memory_is_never_staged(void **state)
{
    (void)state;
    machine machines[3];
    build_usual(&machines[0], INTEGRATED, 8);
    build_usual(&machines[1], CPU_DEVICE, 8);
    build(&machines[2], (xf_caps){.info.features = INTEGRATED}, 16,
          "pageable_up=0.1,pageable_down=0.1,odd_row_up=1000,odd_row_down=1000");
    for (int round = 0; round < 6000; round++) {
        xf_layout layout;
        xf_plan plan = plan_for(&machines[round % 3], any_request(&layout));
        assert_int_not_equal(plan.strategy, XF_STAGED);
        assert_false(plan.host_needs_turn);
    }
}

static void strided_copies_avoid_the_drivers_cliffs(void **state)
{
    (void)state;
    machine m;
    build_usual(&m, DISCRETE, 8);
    const xf_layout face = rows(4, 262144, 2048, 4), box = rows(600, 90000, 600, 2048),
                    few = rows(64, 4, 128, 64), wide = rows(5760, 1080, 5760, 8192);
    const struct {
        xf_request request;
        xfer_strategy expected;
    } cases[] = {
        {{XF_UPLOAD, &face, .pageable = true, .kernels = true}, XF_RELAYED},
        {{XF_UPLOAD, &face, .in_reach = true, .kernels = true}, XF_KERNEL},
        {{XF_ON_DEVICE, &face, .kernels = true}, XF_KERNEL},
        {{XF_ON_DEVICE, .layout = &face}, XF_DIRECT},
        {{XF_UPLOAD, &box, .pageable = true, .kernels = true}, XF_STAGED},
        {{XF_UPLOAD, &few, .pageable = true, .kernels = true, .queued = true}, XF_DIRECT},
        {{XF_DOWNLOAD, &few, .pageable = true, .kernels = true}, XF_STAGED},
        {{XF_UPLOAD, &few, .in_reach = true, .kernels = true}, XF_DIRECT},
        {{XF_UPLOAD, &few, .barred = true}, XF_RELAYED},
        {{XF_DOWNLOAD, &wide, .in_reach = true, .kernels = true}, XF_DIRECT},
    };
    for (size_t i = 0; i < XF_COUNT(cases); i++)
        assert_int_equal(plan_for(&m, cases[i].request).strategy, cases[i].expected);
}

static void what_is_forced_is_taken_wherever_it_applies(void **state)
{
    (void)state;
    for (int round = 0; round < 4000; round++) {
        machine m;
        build_usual(&m, round % 2 ? DISCRETE : INTEGRATED, 1 + pick(16));
        m.profile.forced = (xfer_strategy)(XF_DIRECT + pick(4));
        xf_layout layout;
        xf_request request = any_request(&layout);
        request.threads = 1 + pick(8);
        xf_routes routes;
        xf_plan_routes(&m.profile, &request, &routes);
        xf_plan plan = plan_for(&m, request);
        assert_true(plan.ns > 0);
        assert_true(request.kernels || !plan.uses_kernels);
        if (routes.possible & xf_bit(m.profile.forced))
            assert_int_equal(plan.strategy, m.profile.forced);
        if (plan.strategy == XF_STAGED && layout.bytes >= XF_MIB)
            assert_int_equal(plan.threads, request.threads);
    }
}

static void every_plan_fits_every_ring(void **state)
{
    (void)state;
    static const size_t rings[] = {XF_MIB - XF_PAGE, 2 * XF_MIB - XF_PAGE, 32 * XF_MIB - XF_PAGE};
    for (int round = 0; round < 5000; round++) {
        size_t threads = 1 + pick(64);
        size_t bytes = ((size_t)1 << pick(38)) + pick(round % 2 ? 2 : 1000000);
        size_t ring = rings[pick(XF_COUNT(rings))];
        machine m;
        build_usual(&m, DISCRETE, threads);
        xf_plan plan =
            xf_plan_threads(&m.profile, XF_UPLOAD, bytes, bytes * (1 + pick(2) * pick(100)));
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
        cmocka_unit_test(a_fast_link_is_staged_from_modest_sizes_on_many_threads),
        cmocka_unit_test(a_tiny_download_is_a_parcel_once_a_ring_pays),
        cmocka_unit_test(sleeping_workers_are_woken_only_for_a_copy_that_outlasts_that),
        cmocka_unit_test(a_crowd_sends_larger_parcels),
        cmocka_unit_test(a_queued_parcel_spares_a_driver_its_thread),
        cmocka_unit_test(pcie_3_with_four_cores_leaves_two_of_them_alone),
        cmocka_unit_test(a_driver_that_fills_the_link_is_left_to_it),
        cmocka_unit_test(shared_memory_is_never_staged),
        cmocka_unit_test(strided_copies_avoid_the_drivers_cliffs),
        cmocka_unit_test(what_is_forced_is_taken_wherever_it_applies),
        cmocka_unit_test(every_plan_fits_every_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
