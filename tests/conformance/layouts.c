/* The strided copies that imaging and simulation programs make, and the routes that they take. */
#include "shapes.h"
#include "subjects.h"
#include "trial.h"

/* Each is a destination and a source. */
static const memory_sort routes[][2] = {
    {MEMORY_DEVICE, MEMORY_GUARDED}, {MEMORY_GUARDED, MEMORY_DEVICE},
    {MEMORY_DEVICE, MEMORY_PINNED},  {MEMORY_PINNED, MEMORY_DEVICE},
    {MEMORY_DEVICE, MEMORY_DEVICE},  {MEMORY_PINNED, MEMORY_GUARDED},
};

static void try_route(timing when, const memory_sort *route, xfer_view dst, xfer_view src)
{
    describe_case("a named layout");
    try_copy(when, new_region(route[0], dst), new_region(route[1], src));
    fixture_clean_up();
}

static void try_both_ways_on_every_route(xfer_view a, xfer_view b)
{
    for (size_t i = 0; i < COUNT(routes); i++) {
        try_route((timing)(i % TIMINGS), routes[i], a, b);
        try_route((timing)((i + 1) % TIMINGS), routes[i], b, a);
    }
}

/* The second where it would otherwise be more than FEW_CALLS driver calls. */
static xfer_dim3 sized(xfer_dim3 large, xfer_dim3 small)
{
    return rearranges_quickly() ? large : small;
}

static void interleaved_and_planar_channels(void)
{
    xfer_dim3 size = sized((xfer_dim3){321, 203, 3}, (xfer_dim3){7, 5, 3});
    xfer_view pixels = xfer_view_2d(NULL, 3, (xfer_dim2){size.x, size.y}, 964);
    try_both_ways_on_every_route(
        xfer_view_permute(xfer_view_channels(pixels, 3), (unsigned[]){1, 2, 0}, 3),
        packed(1, size));
}

static void bottom_up_images(void)
{
    const xfer_dim2 size = {641, 100};
    try_both_ways_on_every_route(xfer_view_2d(NULL, 3, size, -1924),
                                 xfer_view_2d(NULL, 3, size, 0));
}

static void c_and_fortran_order(void)
{
    xfer_dim3 size = sized((xfer_dim3){67, 19, 45}, (xfer_dim3){5, 3, 7});
    xfer_view fortran = packed(sizeof(float), (xfer_dim3){size.z, size.y, size.x});
    try_both_ways_on_every_route(xfer_view_permute(fortran, (unsigned[]){2, 1, 0}, 3),
                                 packed(sizeof(float), size));
}

static void linear_and_bricked_volumes(void)
{
    xfer_view volume = packed(sizeof(short), sized((xfer_dim3){72, 40, 24}, (xfer_dim3){16, 8, 8}));
    for (unsigned axis = 0; axis < 6; axis += 2)
        volume = xfer_view_split(volume, axis, 8);
    try_both_ways_on_every_route(xfer_view_permute(volume, (unsigned[]){0, 2, 4, 1, 3, 5}, 6),
                                 xfer_view_bytes(NULL, payload_of(volume)));
}

static void ghost_faces_within_one_volume(void)
{
    enum { SIDE = 34 };
    xfer_view shape = xfer_view_3d(NULL, sizeof(float), (xfer_dim3){SIDE, SIDE, SIDE}, 144, 0);
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        region volume = new_region(memory_of_kind(kind), shape);
        for (unsigned face = 0; face < 6; face++) {
            region ghost = volume;
            region inner = volume;
            ghost.view = xfer_view_slice(volume.view, face / 2, face % 2 ? 0 : SIDE - 1, 1);
            inner.view = xfer_view_slice(volume.view, face / 2, face % 2 ? SIDE - 2 : 1, 1);
            describe_case("face %u", face);
            try_copy((timing)(face % TIMINGS), ghost, inner);
        }
    }
}

static region crop(region whole, xfer_dim3 origin, xfer_dim3 extent)
{
    return (region){whole.memory, xfer_view_crop(whole.view, origin, extent)};
}

static void each_side_keeps_its_own_pitches(void)
{
    const xfer_dim3 size = {4, 4, 4};
    const xfer_dim3 origin = {3, 0, 0};
    const xfer_dim3 box = {1, 3, 3};
    for (timing when = BLOCKING; when < TIMINGS; when++) {
        region device = new_region(MEMORY_DEVICE, xfer_view_3d(NULL, 4, size, 512, 0));
        region host = new_region(MEMORY_GUARDED, packed(4, size));
        try_copy(when, crop(host, origin, box), crop(device, origin, box));
    }
}

static void a_box_from_within_a_volume_of_any_sort(void)
{
    const xfer_dim3 box = {8, 8, 8};
    for (memory_sort sort = MEMORY_NONE; next_sort(&sort); fixture_clean_up()) {
        region volume = new_region(sort, packed(sizeof(double), (xfer_dim3){64, 64, 64}));
        try_copy(QUEUED, new_region(MEMORY_GUARDED, packed(sizeof(double), box)),
                 crop(volume, (xfer_dim3){3, 5, 7}, box));
    }
}

static void a_million_rows(void)
{
    const xfer_dim2 size = {1, 1000003};
    for (size_t i = 0; i < COUNT(routes); i++)
        try_route((timing)(i % TIMINGS), routes[i], xfer_view_2d(NULL, 3, size, 4),
                  xfer_view_2d(NULL, 3, size, i < 2 ? 5 : 0));
}

/* What a copy adds to the statistics. */
static xfer_stats count_route(timing when, const memory_sort *route, xfer_view dst, xfer_view src)
{
    xfer_stats before = copy_stats();
    try_route(when, route, dst, src);
    return copy_stats_since(before);
}

static void check_strategy(timing when, const memory_sort *route)
{
    const xfer_dim3 size = {33, 20, 7};
    xfer_view dst = xfer_view_3d(NULL, 4, size, 160, 160 * 21);
    xfer_view src = xfer_view_3d(NULL, 4, size, 140, 140 * 23);
    size_t bytes = payload_of(dst);
    size_t device_sides = (size_t)(route[0] == MEMORY_DEVICE) + (route[1] == MEMORY_DEVICE);
    xfer_stats moved = count_route(when, route, dst, src);
    uint64_t in_all =
        moved.direct.bytes + moved.staged.bytes + moved.kernel.bytes + moved.cpu.bytes;

    if (!device_sides || !on_accelerator()) {
        assert_int_equal(moved.cpu.bytes, bytes);
        assert_int_equal(in_all, bytes);
    } else if (strategy_is("direct")) {
        assert_int_equal(moved.direct.bytes, bytes);
        assert_int_equal(in_all, bytes);
    } else if (strategy_is("kernel")) {
        assert_int_equal(moved.kernel.bytes, bytes);
    } else if (strategy_is("staged") && stages() && device_sides == 1) {
        assert_int_equal(moved.staged.bytes, bytes);
    }
    require(in_all == bytes || in_all == 2 * bytes);
}

static void a_box_takes_the_chosen_route(void)
{
    for (size_t i = 0; i < COUNT(routes); i++) {
        check_strategy(BLOCKING, routes[i]);
        check_strategy(QUEUED, routes[i]);
    }
}

static void a_transpose_on_the_device_is_one_kernel(void)
{
    xfer_view rows = xfer_view_2d(NULL, 4, (xfer_dim2){100, 100}, 0);
    xfer_view columns = xfer_view_permute(rows, (unsigned[]){1, 0}, 2);
    xfer_stats moved = count_route(QUEUED, routes[4], rows, columns);
    assert_int_equal(moved.kernel.calls, 1);
    assert_int_equal(moved.direct.calls, 0);
}

static const test_case cases[] = {
    TEST(interleaved_and_planar_channels),
    TEST(bottom_up_images),
    TEST(c_and_fortran_order),
    TEST(linear_and_bricked_volumes),
    TEST(ghost_faces_within_one_volume),
    TEST(each_side_keeps_its_own_pitches),
    TEST(a_box_from_within_a_volume_of_any_sort),
    TEST(a_million_rows),
    TEST(a_box_takes_the_chosen_route),
    TEST_IF(uses_kernels, a_transpose_on_the_device_is_one_kernel),
};

const test_subject layouts_subject = SUBJECT("layouts", cases);
