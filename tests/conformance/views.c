/* What the view helpers make. The other strided tests take a view's fields on trust. */
#include "subjects.h"

#include <stdio.h>

static uint8_t memory[4096];

/* `expected` is the origin's offset, the element size, and each axis as extent:stride. */
static void assert_view(xfer_view view, const char *expected)
{
    char text[256];
    require(!view.fault && !view.buffer);
    int used =
        snprintf(text, sizeof text, "+%zu %zuB", view.origin - (uintptr_t)memory, view.elem_size);
    for (size_t axis = 0; axis < view.axes; axis++)
        used += snprintf(text + used, sizeof text - (size_t)used, " %zu:%td", view.extent[axis],
                         view.stride[axis]);
    assert_string_equal(text, expected);
}

static xfer_view volume(void)
{
    return xfer_view_3d(memory, 6, (xfer_dim3){8, 5, 4}, 50, 300);
}

static void pitches_are_as_given_or_packed(void)
{
    const xfer_dim3 extent = {8, 5, 4};
    assert_view(volume(), "+0 6B 8:6 5:50 4:300");
    assert_view(xfer_view_3d(memory, 6, extent, 0, 0), "+0 6B 8:6 5:48 4:240");
    assert_view(xfer_view_3d(memory, 6, extent, 50, 0), "+0 6B 8:6 5:50 4:250");
    assert_view(xfer_view_3d(memory, 6, extent, 50, 248), "+0 6B 8:6 5:50 4:248");
    assert_view(xfer_view_2d(memory, 3, (xfer_dim2){7, 2}, 0), "+0 3B 7:3 2:21");
    assert_view(xfer_view_2d(memory + 99, 3, (xfer_dim2){7, 2}, -25), "+99 3B 7:3 2:-25");
}

static void a_shape_over_bytes_starts_at_its_lowest_byte(void)
{
    const xfer_dim3 extent = {8, 5, 4};
    xfer_view bytes = xfer_view_bytes(memory + 1, 1148);
    assert_view(xfer_view_as_3d(bytes, 6, extent, 50, 300), "+1 6B 8:6 5:50 4:300");
    assert_view(xfer_view_as_3d(bytes, 6, extent, -50, 300), "+201 6B 8:6 5:-50 4:300");
    assert_view(xfer_view_as_3d(bytes, 6, extent, 50, -300), "+901 6B 8:6 5:50 4:-300");
    assert_view(xfer_view_as_2d(bytes, 3, (xfer_dim2){7, 3}, -25), "+51 3B 7:3 3:-25");
}

static void crops_slices_steps_and_flips_move_the_origin(void)
{
    assert_view(xfer_view_crop(volume(), (xfer_dim3){1, 2, 3}, (xfer_dim3){7, 2, 1}),
                "+1006 6B 7:6 2:50 1:300");
    assert_view(xfer_view_crop_2d(volume(), (xfer_dim2){2, 1}, (xfer_dim2){3, 4}),
                "+62 6B 3:6 4:50 4:300");
    assert_view(xfer_view_slice(volume(), 2, 1, 2), "+300 6B 8:6 5:50 2:300");
    assert_view(xfer_view_step(volume(), 0, 3), "+0 6B 3:18 5:50 4:300");
    assert_view(xfer_view_step(volume(), 2, 2), "+0 6B 8:6 5:50 2:600");
    assert_view(xfer_view_flip(volume(), 1), "+200 6B 8:6 5:-50 4:300");
    assert_view(xfer_view_slice(xfer_view_flip(volume(), 1), 1, 1, 2), "+150 6B 8:6 2:-50 4:300");
}

static void permutations_tiles_and_channels_rearrange_the_axes(void)
{
    assert_view(xfer_view_permute(volume(), (unsigned[]){1, 2, 0}, 3), "+0 6B 5:50 4:300 8:6");
    assert_view(xfer_view_split(volume(), 0, 2), "+0 6B 2:6 4:12 5:50 4:300");
    assert_view(xfer_view_split(volume(), 2, 4), "+0 6B 8:6 5:50 4:300 1:1200");
    assert_view(xfer_view_channels(volume(), 3), "+0 2B 3:2 8:6 5:50 4:300");
}

static const test_case cases[] = {
    TEST(pitches_are_as_given_or_packed),
    TEST(a_shape_over_bytes_starts_at_its_lowest_byte),
    TEST(crops_slices_steps_and_flips_move_the_origin),
    TEST(permutations_tiles_and_channels_rearrange_the_axes),
};

const test_subject views_subject = SUBJECT("views", cases);
