#include "core/policy/batching.h"
#include "machines.h"

typedef enum { PAGEABLE, PINNED, IN_REACH } memory;

static xf_batch_load load_of(xf_direction way, memory where, size_t run, size_t rows,
                             size_t entries)
{
    size_t bytes = run * rows * entries;
    size_t piece = xf_batch_cut_up(bytes, rows * entries, entries).piece_bytes;
    return (xf_batch_load){way,
                           where == PAGEABLE,
                           where == IN_REACH,
                           .ragged = run % XF_UNIT,
                           .entries = entries,
                           .runs = rows * entries,
                           .bytes = bytes,
                           .pieces = entries * xf_div_up(run * rows, piece),
                           .launches = 1,
                           .launches_in_place = 1};
}

static void build_gpu(machine *m, bool lists)
{
    build(m,
          (xf_caps){.info.features = DISCRETE | XFER_FEATURE_ZERO_COPY_POINTER,
                    .list_inline_bytes = 24 * XF_KIB,
                    .copies_lists = lists},
          16, "default");
}

static void each_route_is_taken_where_it_is_quickest(void **state)
{
    (void)state;
    static const struct {
        bool lists;
        xf_direction way;
        memory where;
        size_t run, rows, entries;
        xf_batch_route route;
    } cases[] = {
        {true, XF_UPLOAD, IN_REACH, 2272, 2, 3, XF_BATCH_SINGLY},
        {true, XF_UPLOAD, PAGEABLE, 29491, 1, 6, XF_BATCH_SINGLY},
        {true, XF_UPLOAD, PAGEABLE, 100, 1, 2, XF_BATCH_SINGLY},
        {true, XF_ON_DEVICE, IN_REACH, 4096, 1, 2, XF_BATCH_IN_PLACE},
        {true, XF_UPLOAD, IN_REACH, 12224, 1, 3, XF_BATCH_SINGLY},
        {true, XF_UPLOAD, IN_REACH, 40000, 1, 8, XF_BATCH_LISTED},
        {true, XF_DOWNLOAD, IN_REACH, 29959, 1, 5, XF_BATCH_LISTED},
        {true, XF_UPLOAD, PINNED, 378091, 1, 60, XF_BATCH_LISTED},
        {false, XF_UPLOAD, IN_REACH, 1003792, 1, 3, XF_BATCH_LISTED},
        {true, XF_UPLOAD, IN_REACH, 4, 1, 165, XF_BATCH_IN_PLACE},
        {true, XF_DOWNLOAD, IN_REACH, 16, 1, 146, XF_BATCH_IN_PLACE},
        {true, XF_UPLOAD, IN_REACH, 11352, 1, 32, XF_BATCH_IN_PLACE},
        {true, XF_UPLOAD, IN_REACH, 28112, 1, 644, XF_BATCH_IN_PLACE},
        {true, XF_UPLOAD, IN_REACH, 5392, 1, 38, XF_BATCH_IN_PLACE},
        {true, XF_UPLOAD, IN_REACH, 240, 101, 21, XF_BATCH_IN_PLACE},
        {true, XF_ON_DEVICE, IN_REACH, 16, 369, 18, XF_BATCH_IN_PLACE},
        {true, XF_ON_DEVICE, IN_REACH, 53599, 1, 240, XF_BATCH_IN_PLACE},
        {true, XF_UPLOAD, PAGEABLE, 16, 1, 15, XF_BATCH_PACKED},
        {true, XF_UPLOAD, PINNED, 4, 1, 165, XF_BATCH_PACKED},
        {false, XF_DOWNLOAD, PAGEABLE, 105, 1, 5, XF_BATCH_PACKED},
        {false, XF_DOWNLOAD, PAGEABLE, 13980, 3, 4, XF_BATCH_PACKED},
        {true, XF_UPLOAD, PAGEABLE, 17424, 1, 82, XF_BATCH_STAGED},
        {true, XF_UPLOAD, PAGEABLE, 387712, 1, 73, XF_BATCH_STAGED},
        {true, XF_DOWNLOAD, PAGEABLE, 105184, 1, 378, XF_BATCH_STAGED},
        {false, XF_DOWNLOAD, PAGEABLE, 920087, 1, 9, XF_BATCH_STAGED},
    };
    size_t wrong = 0;
    for (size_t i = 0; i < XF_COUNT(cases); i++) {
        machine m;
        build_gpu(&m, cases[i].lists);
        xf_batch_load load =
            load_of(cases[i].way, cases[i].where, cases[i].run, cases[i].rows, cases[i].entries);
        xf_batch_route route = xf_batch_pick(&m.profile, &load, 0);
        if (route != cases[i].route)
            print_error("case %zu takes route %d\n", i, route);
        wrong += route != cases[i].route;
    }
    assert_int_equal(wrong, 0);
}

static void the_figures_move_the_choice(void **state)
{
    (void)state;
    machine m;
    build_gpu(&m, false);
    xf_batch_load load = load_of(XF_UPLOAD, IN_REACH, 64, 1, 12);
    assert_int_equal(xf_batch_pick(&m.profile, &load, 0), XF_BATCH_IN_PLACE);
    m.figures.of[XF_LAUNCH] *= 10;
    assert_int_equal(xf_batch_pick(&m.profile, &load, 0), XF_BATCH_SINGLY);
}

static void only_possible_routes_are_picked_until_none_is_left(void **state)
{
    (void)state;
    for (size_t n = 0; n < 20000; n++) {
        machine m;
        build_gpu(&m, pick(2));
        m.profile.rings = pick(4);
        m.profile.forced = (xfer_strategy)pick(XF_KERNEL + 1);
        xf_direction way = (xf_direction)pick(3);
        xf_batch_load load = load_of(way, way == XF_ON_DEVICE ? IN_REACH : (memory)pick(3),
                                     1 + pick((size_t)1 << pick(16)), 1 + pick(2) * pick(60),
                                     1 + pick((size_t)1 << pick(10)));
        load.busy = pick(2);
        load.barred = !pick(4);
        uint64_t failed = 0;
        for (xf_batch_route route;
             (route = xf_batch_pick(&m.profile, &load, failed)) != XF_BATCH_SINGLY;
             failed |= xf_bit(route)) {
            assert_false(failed & xf_bit(route));
            assert_true(route == XF_BATCH_IN_PLACE ? load.in_reach : way != XF_ON_DEVICE);
            assert_false(route == XF_BATCH_LISTED &&
                         (load.pageable || load.barred || load.runs > load.entries));
            assert_false(route == XF_BATCH_PACKED && load.busy);
            assert_false(route == XF_BATCH_STAGED && !m.profile.rings);
            assert_false(route != XF_BATCH_LISTED && m.profile.forced == XF_DIRECT);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_route_is_taken_where_it_is_quickest),
        cmocka_unit_test(the_figures_move_the_choice),
        cmocka_unit_test(only_possible_routes_are_picked_until_none_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
