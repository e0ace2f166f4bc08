#include "core/view/overlap.h"
#include "views.h"

enum { ROOM = 1 << 16 };
static bool named[ROOM];

/* Marks the view's bytes, and tells whether any was marked before. */
static bool mark(const xfer_view *view)
{
    bool met = false;
    for (size_t i = 0, bytes = reach_of(view).bytes; i < bytes; i++) {
        met |= named[byte_at(view, i)];
        named[byte_at(view, i)] = true;
    }
    return met;
}

static bool disjoint(const xfer_view *a, const xfer_view *b)
{
    xfer_status status =
        xf_check_disjoint(a, a->origin - reach_of(a).below, b, b->origin - reach_of(b).below);
    assert_true(status == XFER_OK || !strstr(xfer_last_error(), "may overlap"));
    return status == XFER_OK;
}

static xfer_view any_view(void)
{
    xfer_view view = {
        .origin = ROOM / 2 + pick(40), .elem_size = 1 + pick(4), .axes = (uint32_t)pick(4)};
    for (size_t axis = 0; axis < view.axes; axis++) {
        view.extent[axis] = 1 + pick(5);
        view.stride[axis] = (ptrdiff_t)pick(121) - 60;
    }
    return view;
}

static void small_views_of_any_strides_are_judged_exactly(void **state)
{
    (void)state;
    size_t outcomes[2][2] = {{0}};
    for (int round = 0; round < 20000; round++) {
        xfer_view a = any_view(), b = any_view();
        memset(named + ROOM / 2 - 1024, 0, 2048);
        bool twice = mark(&a);
        assert_int_equal(xf_check_distinct(&a) != XFER_OK, twice);
        bool met = false;
        for (size_t i = 0, bytes = reach_of(&b).bytes; i < bytes; i++)
            met |= named[byte_at(&b, i)];
        assert_int_equal(!disjoint(&a, &b), met);
        outcomes[twice][met]++;
    }
    assert_true(outcomes[0][0] && outcomes[0][1] && outcomes[1][0] && outcomes[1][1]);
}

typedef struct {
    size_t first, count, step;
} cut;

static bool cuts_meet(cut a, cut b)
{
    for (size_t at = a.first; at < a.first + a.count; at += a.step)
        if (at >= b.first && at < b.first + b.count && (at - b.first) % b.step == 0)
            return true;
    return false;
}

static void crops_and_steps_of_a_huge_volume_are_judged_exactly(void **state)
{
    (void)state;
    const size_t n = 20000;
    size_t apart = 0;
    for (int round = 0; round < 1500; round++) {
        size_t elem = 1 + pick(12);
        xfer_view whole = xfer_view_3d((void *)4096, elem, (xfer_dim3){n, n, n},
                                       (ptrdiff_t)(n * elem + pick(2) * pick(50)), 0);
        xfer_view views[] = {whole, whole};
        bool met = true;
        for (unsigned axis = 0; axis < 3; axis++) {
            cut cuts[2];
            for (size_t i = 0; i < 2; i++) {
                size_t first = pick(pick(2) ? 8 : n);
                cuts[i] = (cut){first, n - first - pick(2) * pick(n - first),
                                1 + pick(pick(4) ? 6 : 300)};
                views[i] = xfer_view_step(xfer_view_slice(views[i], axis, first, cuts[i].count),
                                          axis, cuts[i].step);
            }
            met &= cuts_meet(cuts[0], cuts[1]);
        }
        assert_int_equal(xf_check_distinct(&views[0]), XFER_OK);
        assert_int_equal(!disjoint(&views[0], &views[1]), met);
        apart += !met;
    }
    assert_in_range(apart, 100, 1400);
}

static void the_search_gives_up_on_unlike_layouts(void **state)
{
    (void)state;
    xfer_view a = {.elem_size = 1,
                   .axes = 3,
                   .extent = {999, 999, 999},
                   .stride = {1000002, 1000006, 1000034}};
    xfer_view b = {.elem_size = 1,
                   .axes = 3,
                   .extent = {999, 999, 999},
                   .stride = {1000090, 1000138, 1000202}};
    assert_int_equal(xf_check_disjoint(&a, 0, &b, 1), XFER_ERROR_INVALID);
    assert_non_null(strstr(xfer_last_error(), "may overlap"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_views_of_any_strides_are_judged_exactly),
        cmocka_unit_test(crops_and_steps_of_a_huge_volume_are_judged_exactly),
        cmocka_unit_test(the_search_gives_up_on_unlike_layouts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
