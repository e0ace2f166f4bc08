#include "core/view/layout.h"
#include "unit.h"

static xfer_view volume(ptrdiff_t row, ptrdiff_t slice)
{
    return (xfer_view){
        .origin = 4096, .elem_size = 4, .axes = 3, .extent = {5, 6, 7}, .stride = {4, row, slice}};
}

static xfer_status pair(xfer_view dst, xfer_view src, xf_layout *out)
{
    xf_reach to, from;
    XF_TRY(xf_view_check(&dst, &to));
    XF_TRY(xf_view_check(&src, &from));
    return xf_layout_of(&dst, to.bytes, &src, from.bytes, out);
}

static xf_layout layout_of(xfer_view view)
{
    xf_layout layout = {0};
    assert_int_equal(pair(view, view, &layout), XFER_OK);
    return layout;
}

static void assert_bad(xfer_view view, const char *cause)
{
    xf_layout layout;
    assert_int_equal(pair(view, view, &layout), XFER_ERROR_INVALID);
    assert_non_null(strstr(xfer_last_error(), cause));
}

static void packed_axes_merge_into_one_run(void **state)
{
    (void)state;
    xf_layout layout = layout_of(volume(20, 120));
    assert_int_equal(layout.axes, 0);
    assert_int_equal(layout.run, 840);
    assert_int_equal(layout.bytes, 840);
}

static void evenly_spaced_rows_merge_across_slices(void **state)
{
    (void)state;
    xf_layout layout = layout_of(volume(32, 192));
    assert_int_equal(layout.run, 20);
    assert_int_equal(layout.axes, 1);
    assert_int_equal(layout.extent[0], 42);
    assert_int_equal(layout.stride[XF_DST][0], 32);
    assert_int_equal(layout_of(volume(32, 200)).axes, 2);
}

static void one_row_of_a_pitched_volume_is_contiguous(void **state)
{
    (void)state;
    xfer_view row = xfer_view_crop(volume(32, 200), (xfer_dim3){1, 2, 3}, (xfer_dim3){4, 1, 1});
    assert_int_equal(row.origin, 4096 + 4 + 2 * 32 + 3 * 200);
    assert_int_equal(layout_of(row).axes, 0);
    assert_int_equal(layout_of(row).bytes, 16);
}

static void bad_views_name_their_cause(void **state)
{
    (void)state;
    xfer_view good = volume(20, 120);
    xfer_view bad = xfer_view_crop(good, (xfer_dim3){0, 4, 0}, (xfer_dim3){1, 3, 1});
    assert_bad(bad, "axis y: origin 4 and extent 3, in a view of 6");
    assert_bad(xfer_view_crop(bad, (xfer_dim3){0, 0, 0}, (xfer_dim3){1, 1, 1}), "axis y");
    assert_bad(xfer_view_crop(good, (xfer_dim3){2, 0, 0}, (xfer_dim3){SIZE_MAX, 1, 1}), "axis x");
    assert_bad((xfer_view){0}, "not made by");
    good.extent[2] = SIZE_MAX / 100;
    assert_bad(good, "overflows at axis z");
}

static void shapes_must_agree_unless_one_side_is_bytes(void **state)
{
    (void)state;
    xf_layout layout;
    xfer_view a = volume(20, 120), b = xfer_view_permute(a, (unsigned[]){0, 2, 1}, 3);
    assert_int_equal(pair(a, b, &layout), XFER_ERROR_INVALID);
    assert_non_null(strstr(xfer_last_error(), "axis y"));
    assert_int_equal(pair(xfer_view_bytes(&a, 840), b, &layout), XFER_OK);
}

static void the_same_flips_and_order_on_both_sides_cancel(void **state)
{
    (void)state;
    xfer_view view = xfer_view_flip(xfer_view_split(volume(20, 120), 1, 2), 2);
    view = xfer_view_permute(xfer_view_channels(view, 2), (unsigned[]){4, 0, 3, 1, 2}, 5);
    xf_layout layout = layout_of(view);
    assert_int_equal(layout.axes, 0);
    assert_int_equal(layout.run, 840);
    assert_int_equal(view.origin + (size_t)layout.start[XF_SRC], 4096);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_axes_merge_into_one_run),
        cmocka_unit_test(evenly_spaced_rows_merge_across_slices),
        cmocka_unit_test(one_row_of_a_pitched_volume_is_contiguous),
        cmocka_unit_test(bad_views_name_their_cause),
        cmocka_unit_test(the_same_flips_and_order_on_both_sides_cancel),
        cmocka_unit_test(shapes_must_agree_unless_one_side_is_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
