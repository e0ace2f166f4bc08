/* Everything that moves a layout without a driver, against a byte loop. */
#include "core/copy/launch.h"
#include "core/staging/host_job.h"
#include "core/staging/host_side.h"
#include "core/staging/workers.h"
#include "views.h"

static size_t group, groups;
#define XF_GROUP group
#define XF_GROUPS groups
#include "kernels/kernels.cl" /* NOLINT(bugprone-suspicious-include) */

enum { ROOM = 1 << 19 };
static _Alignas(64) char from[ROOM], to[ROOM], expected[ROOM], packed[ROOM];

/* The extents, laid out in a random order with random gaps and directions. */
static xfer_view place(xfer_view view, char *memory)
{
    unsigned order[XFER_MAX_AXES];
    for (unsigned i = 0; i < view.axes; i++) {
        size_t other = pick(2) ? i : pick(i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
    size_t reach = view.elem_size;
    for (unsigned i = 0; i < view.axes; i++) {
        reach += pick(3) ? 0 : pick(1 + reach / 2) / view.elem_size * view.elem_size + !pick(4);
        view.stride[order[i]] = pick(5) ? (ptrdiff_t)reach : -(ptrdiff_t)reach;
        reach *= view.extent[order[i]];
    }
    view.origin = (uintptr_t)memory + reach_of(&view).below + pick(2) * pick(20);
    return view;
}

typedef struct {
    char *dst, *src;
    xf_layout layout;
} trial;

static trial prepare(void)
{
    static const size_t sizes[] = {1, 1, 2, 3, 4, 8, 12, 16, 31, 64, 1100};
    xfer_view shape = {.elem_size = sizes[pick(XF_COUNT(sizes))],
                       .axes = 2 + (uint32_t)(pick(2) ? pick(5) : 0)};
    size_t room = 20000 / shape.elem_size;
    for (size_t axis = 0; axis < shape.axes; axis++) {
        shape.extent[axis] = 1 + pick(xf_min(room, pick(3) ? 300 : 5));
        room /= shape.extent[axis];
    }
    xfer_view dst = place(shape, to), src = place(shape, from);
    size_t bytes = reach_of(&dst).bytes;
    memset(to, '.', ROOM);
    memset(expected, '.', ROOM);
    for (size_t i = 0; i < bytes; i++)
        expected[byte_at(&dst, i) - (uintptr_t)to] = *(char *)byte_at(&src, i) = (char)pick(256);
    trial t = {(char *)dst.origin, (char *)src.origin, {0}};
    assert_int_equal(xf_layout_of(&dst, bytes, &src, bytes, &t.layout), XFER_OK);
    return t;
}

static void the_kernels_move_any_layout(void **state)
{
    (void)state;
    size_t calls[XF_KERNEL_COUNT] = {0};
    for (int round = 0; round < 600; round++) {
        trial t = prepare();
        xf_caps caps = {.info.features = round % 3 ? XFER_FEATURE_GPU : 0};
        xf_kernel_call call = xf_call_for_layout(&caps, round % 2 ? XF_DOWNLOAD : XF_ON_DEVICE,
                                                 &t.layout, (xf_address){NULL, (uintptr_t)t.dst},
                                                 (xf_address){NULL, (uintptr_t)t.src});
        groups = round % 4 || call.kernel == XF_KERNEL_xf_tiles ? call.groups : 2;
#define KERNEL_ADDRESS(name) name,
        void (*const kernels[])(target, source, source, xf_launch) = {XF_KERNELS(KERNEL_ADDRESS)};
        for (group = 0; group < groups; group++)
            kernels[call.kernel](NULL, NULL, NULL, call.arguments);
        assert_int_equal(memcmp(to, expected, ROOM), 0);
        calls[call.kernel]++;
    }
    assert_true(calls[XF_KERNEL_xf_rows] > 50 && calls[XF_KERNEL_xf_words] > 50 &&
                calls[XF_KERNEL_xf_tiles] > 50);
}

static xf_kernel_call call_to_transpose(size_t matrices)
{
    xfer_view dst = {.origin = (uintptr_t)to,
                     .elem_size = 1,
                     .axes = 3,
                     .extent = {16, 16, matrices},
                     .stride = {1, 16, 256}};
    xfer_view src = dst;
    src.stride[0] = 16;
    src.stride[1] = 1;
    xf_layout layout;
    assert_int_equal(xf_layout_of(&dst, matrices * 256, &src, matrices * 256, &layout), XFER_OK);
    return xf_call_for_layout(&(xf_caps){0}, XF_ON_DEVICE, &layout, (xf_address){0},
                              (xf_address){0});
}

static void more_tiles_than_a_grid_holds_go_as_rows(void **state)
{
    (void)state;
    const size_t most = ((size_t)1 << 24) - 1;
    xf_kernel_call call = call_to_transpose(most);
    assert_int_equal(call.kernel, XF_KERNEL_xf_tiles);
    assert_int_equal(call.groups, most);
    call = call_to_transpose(most + 1);
    assert_int_equal(call.kernel, XF_KERNEL_xf_rows);
    assert_int_equal(call.arguments.count, (most + 1) * 256);
}

static void a_transposed_download_of_odd_elements_goes_by_words(void **state)
{
    (void)state;
    xf_layout layout = {(size_t)3 * 64 * 64, 3, 2, {0, 0}, {64, 64}, {{3, 192}, {192, 3}}};
    xf_caps gpu = {.info.features = XFER_FEATURE_GPU};
    xf_address at = {0};
    assert_int_equal(xf_call_for_layout(&gpu, XF_DOWNLOAD, &layout, at, at).kernel,
                     XF_KERNEL_xf_words);
    assert_int_equal(xf_call_for_layout(&gpu, XF_ON_DEVICE, &layout, at, at).kernel,
                     XF_KERNEL_xf_tiles);
}

static void packing_and_unpacking_may_stop_anywhere(void **state)
{
    (void)state;
    for (int round = 0; round < 600; round++) {
        trial t = prepare();
        xf_layout_normalise(&t.layout, (xf_side)pick(2));
        xf_host_side sides[] = {{XF_SRC, t.src, t.layout, NULL, 0},
                                {XF_DST, t.dst, t.layout, NULL, 0}};
        for (xf_host_side *side = sides; side < sides + 2; side++) {
            xf_layout_pack(&side->layout, xf_other_side(side->side));
            for (size_t done = 0, step; done < t.layout.bytes; done += step) {
                step = 1 + pick(t.layout.bytes - done);
                xf_host_side_move(side, packed + done, done, step, (xf_stores)pick(XF_MIXED + 1));
            }
        }
        assert_int_equal(memcmp(to, expected, ROOM), 0);
    }
}

static void tiles_cover_a_host_copy_at_any_depth(void **state)
{
    (void)state;
    for (int round = 0; round < 600; round++) {
        trial t = prepare();
        xf_host_copy(t.dst, t.src, &t.layout,
                     &(xf_plan){.threads = 1 + pick(3), .piece = xf_bit(pick(12))});
        assert_int_equal(memcmp(to, expected, ROOM), 0);
    }
    xf_workers_stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_move_any_layout),
        cmocka_unit_test(more_tiles_than_a_grid_holds_go_as_rows),
        cmocka_unit_test(a_transposed_download_of_odd_elements_goes_by_words),
        cmocka_unit_test(packing_and_unpacking_may_stop_anywhere),
        cmocka_unit_test(tiles_cover_a_host_copy_at_any_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
