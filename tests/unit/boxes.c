#include "core/access/footprint.h"
#include "views.h"

enum { PITCH = 12, ROWS = 7, SLICES = 5, BYTES = PITCH * ROWS * SLICES };

static const xf_grid grid = {BYTES, PITCH, ROWS, PITCH};

static xf_box random_box(size_t largest)
{
    const size_t limits[] = {PITCH, ROWS, SLICES};
    xf_box box;
    for (size_t axis = 0; axis < XF_BOX_AXES; axis++) {
        box.low[axis] = pick(limits[axis]);
        box.high[axis] = box.low[axis] + 1 + pick(xf_min(largest, limits[axis] - box.low[axis]));
    }
    return box;
}

/* Adds one to the count of each byte. */
static void tally(const xf_box *boxes, size_t count, uint8_t *counts)
{
    for (const xf_box *box = boxes; box < boxes + count; box++) {
        assert_true(xf_box_bytes(box) && xf_box_holds(&(xf_box){{0}, {PITCH, ROWS, SLICES}}, box));
        xfer_view view = xf_view_of_box(&grid, box, NULL);
        for (size_t i = 0; i < xf_box_bytes(box); i++)
            counts[byte_at(&view, i)]++;
    }
}

static void a_set_has_each_byte_that_was_added_and_not_removed_once(void **state)
{
    (void)state;
    xf_box_set set = {0};
    uint8_t model[BYTES] = {0};
    for (int step = 0; step < 5000; step++) {
        xf_box box = random_box(PITCH);
        uint8_t inside[BYTES] = {0};
        tally(&box, 1, inside);
        size_t common = 0;
        bool adds = pick(2);
        for (size_t i = 0; i < BYTES; i++) {
            common += inside[i] && model[i];
            model[i] = inside[i] ? adds : model[i];
        }
        assert_int_equal(xf_set_bytes_in(&set, &box), common);
        assert_int_equal(xf_set_meets(&set, &box), common != 0);
        assert_true(adds ? xf_set_add(&set, &box) : xf_set_remove(&set, &box));
        uint8_t counts[BYTES] = {0};
        tally(xf_set_boxes(&set), set.count, counts);
        assert_memory_equal(counts, model, BYTES);
    }
    xf_set_finish(&set);
}

static void rows_in_any_order_become_one_box(void **state)
{
    (void)state;
    xf_box_set set = {0};
    for (size_t i = 0; i < 101; i++)
        assert_true(xf_set_add(&set, &(xf_box){{3, i * 37 % 101, 0}, {9, i * 37 % 101 + 1, 1}}));
    assert_int_equal(set.count, 1);
    xf_set_finish(&set);
}

static bool avoids(const xf_box *hull, const void *obstacles)
{
    return !xf_set_meets(obstacles, hull);
}

static void merging_loses_nothing_and_crosses_no_obstacle(void **state)
{
    (void)state;
    for (size_t round = 0; round < 300; round++) {
        xf_box_set sets[2] = {{0}, {0}};
        for (size_t i = 0; i < 40 + round % 10; i++) {
            xf_box box = random_box(2);
            assert_true(xf_set_add(&sets[i >= 40], &box) && xf_set_remove(&sets[i < 40], &box));
        }
        uint8_t before[BYTES] = {0};
        uint8_t after[BYTES] = {0};
        tally(xf_set_boxes(&sets[0]), sets[0].count, before);
        xf_set_merge(&sets[0], 8, avoids, &sets[1]);
        assert_true(sets[1].count || sets[0].count <= 8);
        tally(xf_set_boxes(&sets[0]), sets[0].count, after);
        for (size_t i = 0; i < BYTES; i++)
            assert_true(after[i] >= before[i]);
        tally(xf_set_boxes(&sets[1]), sets[1].count, after);
        for (size_t i = 0; i < BYTES; i++)
            assert_true(after[i] <= 1);
        xf_set_finish(&sets[0]);
        xf_set_finish(&sets[1]);
    }
}

static void merging_takes_the_nearest_first(void **state)
{
    (void)state;
    xf_box_set set = {0};
    const size_t starts[] = {0, 1000, 12, 1013};
    for (size_t i = 0; i < XF_COUNT(starts); i++)
        assert_true(xf_set_add(&set, &(xf_box){{starts[i], 0, 0}, {starts[i] + 10, 1, 1}}));
    xf_set_merge(&set, 2, avoids, &(xf_box_set){0});
    assert_int_equal(xf_set_bytes_in(&set, &(xf_box){{0}, {2000, 1, 1}}), 22 + 23);
    xf_set_finish(&set);
}

/* Gives whether the footprint has other bytes too. */
static bool check_footprint(const xfer_view *view)
{
    xf_footprint footprint;
    xf_footprint_of(&grid, view, &footprint);
    uint8_t counts[BYTES] = {0};
    uint8_t named[BYTES] = {0};
    bool distinct = true;
    tally(footprint.boxes, footprint.count, counts);
    for (size_t i = 0; i < reach_of(view).bytes; i++) {
        assert_int_equal(counts[byte_at(view, i)], 1);
        distinct &= !named[byte_at(view, i)];
        named[byte_at(view, i)] = 1;
    }
    bool exact = memcmp(counts, named, BYTES) == 0;
    assert_true(!distinct || footprint.exact == exact);
    return !exact;
}

static void a_footprint_covers_any_view(void **state)
{
    (void)state;
    for (int round = 0; round < 20000; round++) {
        xfer_view view = {.elem_size = 1 + pick(3), .axes = (uint32_t)(1 + pick(3))};
        for (size_t axis = 0; axis < view.axes; axis++) {
            const size_t strides[] = {view.elem_size, PITCH, (size_t)PITCH * ROWS, pick(100)};
            view.extent[axis] = 1 + pick(6);
            view.stride[axis] = (ptrdiff_t)strides[pick(4)] * (pick(4) ? 1 : -1);
        }
        xf_reach reach = reach_of(&view);
        if (reach.span <= BYTES) {
            view.origin = reach.below + pick(BYTES - reach.span + 1);
            check_footprint(&view);
        }
    }
}

static void ranges_and_turned_crops_are_covered_exactly(void **state)
{
    (void)state;
    for (int round = 0; round < 3000; round++) {
        xfer_view view = xfer_view_bytes(NULL, 1 + pick(BYTES));
        view.origin = pick(BYTES - view.extent[0] + 1);
        assert_false(check_footprint(&view));

        xf_box box = random_box(PITCH);
        view = xf_view_of_box(&grid, &box, (xfer_buffer *)&box);
        view = xfer_view_flip(view, (unsigned)pick(view.axes));
        if (view.axes == 3)
            view = xfer_view_permute(view, (unsigned[]){2, 0, 1}, 3);
        assert_false(check_footprint(&view));
    }
}

static void a_shape_suggests_its_own_grid(void **state)
{
    (void)state;
    xf_grid found = xf_grid_for(
        &(xfer_view){.elem_size = 4, .axes = 3, .extent = {10, 5, 3}, .stride = {4, 400, 8000}},
        50000);
    assert_int_equal(found.pitch, 400);
    assert_int_equal(found.rows, 20);
    /* One channel of each pixel is not worth a grid. */
    found =
        xf_grid_for(&(xfer_view){.elem_size = 1, .axes = 1, .extent = {99}, .stride = {4}}, 50000);
    assert_int_equal(found.pitch, 50000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_has_each_byte_that_was_added_and_not_removed_once),
        cmocka_unit_test(rows_in_any_order_become_one_box),
        cmocka_unit_test(merging_loses_nothing_and_crosses_no_obstacle),
        cmocka_unit_test(merging_takes_the_nearest_first),
        cmocka_unit_test(a_footprint_covers_any_view),
        cmocka_unit_test(ranges_and_turned_crops_are_covered_exactly),
        cmocka_unit_test(a_shape_suggests_its_own_grid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
