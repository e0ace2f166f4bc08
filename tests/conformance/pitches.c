/* 2D and 3D buffers: their pitches, their layouts and their views. */
#include "shapes.h"
#include "subjects.h"
#include "trial.h"

#if XFER_HAVE_CUDA
#include "app_cuda.h"

#include <xfer/cuda.h>
#endif

static xfer_buffer_layout layout_of(xfer_buffer *buffer)
{
    xfer_buffer_layout layout;
    assert_ok(xfer_buffer_get_layout(buffer, &layout));
    return layout;
}

static xfer_buffer *create(xfer_buffer_desc desc)
{
    xfer_buffer *buffer = NULL;
    desc.device = fixture.device;
    assert_ok(xfer_buffer_create(&desc, &buffer));
    return free_later(buffer);
}

/* Checks the layout, and that a copy to the buffer's view agrees with it. Gives the row pitch. */
static size_t check_buffer(xfer_buffer *buffer, xfer_buffer_desc desc)
{
    xfer_buffer_layout layout = layout_of(buffer);
    assert_int_equal(layout.elem_size, desc.elem_size);
    assert_memory_equal(&layout.extent, &desc.extent, sizeof desc.extent);
    assert_int_equal(layout.slice_pitch, layout.row_pitch * desc.extent.y);
    assert_int_equal(layout.bytes, layout.slice_pitch * desc.extent.z);
    assert_int_equal(layout_of(create(desc)).row_pitch, layout.row_pitch);
    assert_int_equal(xfer_view_of(buffer).axes, desc.extent.z == 1 ? 2 : 3);

    test_memory *memory = new_memory_over(buffer, desc.kind, layout.bytes);
    region src = new_region(MEMORY_GUARDED, packed(desc.elem_size, desc.extent));
    xfer_view elements = xfer_view_3d(NULL, desc.elem_size, desc.extent,
                                      (ptrdiff_t)layout.row_pitch, (ptrdiff_t)layout.slice_pitch);
    expect_copy(place(elements, memory, 0), src);
    assert_ok(xfer_copy(xfer_view_of(buffer), src.view));
    assert_as_expected(memory);
    return layout.row_pitch;
}

static void only_device_rows_are_padded_and_by_little(void)
{
    static const struct {
        size_t elem_size, width, on_device;
    } rows[] = {{1, 1, 1},     {3, 5, 15},      {4, 4, 16},      {1, 17, 32},
                {2, 300, 608}, {4, 1000, 4032}, {3, 2730, 8192}, {8, 1250, 10112}};
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up()) {
        for (size_t i = 0; i < COUNT(rows); i++) {
            xfer_buffer_desc desc = {kind, .elem_size = rows[i].elem_size,
                                     .extent = {rows[i].width, 5, i % 2 ? 3 : 1}};
            xfer_buffer *buffer = NULL;
            if (i % 2)
                assert_ok(xfer_alloc_3d(kind, desc.elem_size, desc.extent, &buffer));
            else
                assert_ok(
                    xfer_alloc_2d(kind, desc.elem_size, (xfer_dim2){rows[i].width, 5}, &buffer));
            assert_int_equal(check_buffer(free_later(buffer), desc),
                             kind == XFER_DEVICE ? rows[i].on_device
                                                 : rows[i].elem_size * rows[i].width);
        }
    }
}

static void the_caller_may_choose_the_pitch(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up()) {
        for (size_t depth = 1; depth <= 2; depth++) {
            xfer_buffer_desc desc = {kind, .elem_size = 2, .extent = {301, 7, depth}};
            desc.pitch = XFER_PITCH_PACKED;
            assert_int_equal(check_buffer(create(desc), desc), 602);
            desc.pitch = XFER_PITCH_TEXTURE;
            assert_in_range(check_buffer(create(desc), desc), 602, 4096);
            desc.pitch = XFER_PITCH_DEFAULT;
            for (desc.row_pitch = 602; desc.row_pitch < 1000; desc.row_pitch += 397)
                assert_int_equal(check_buffer(create(desc), desc), desc.row_pitch);
        }
    }
}

#if XFER_HAVE_CUDA
static size_t attribute(CUdevice_attribute which)
{
    int value = 0;
    assert_cuda(cu.cuDeviceGetAttribute(&value, which, fixture.info.ordinal));
    require(value > 0);
    return (size_t)value;
}

static void texture_buffers_have_the_alignment_that_cuda_asks_for(void)
{
    for (size_t width = 1; width < 400; width += 37) {
        /* Leaves the pool's next address as poorly aligned as it can be. */
        new_buffer(XFER_DEVICE, 1);
        xfer_buffer *buffer = create((xfer_buffer_desc){
            XFER_DEVICE, .elem_size = 4, .extent = {width, 3, 1}, .pitch = XFER_PITCH_TEXTURE});
        void *start = NULL;
        assert_ok(xfer_cuda_ptr(buffer, &start));
        assert_int_equal((uintptr_t)start % attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT), 0);
        assert_int_equal(layout_of(buffer).row_pitch %
                             attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT),
                         0);
    }
}
#endif

static void a_linear_buffer_is_one_row_of_bytes(void)
{
    const xfer_buffer_layout expected = {1, {1001, 1, 1}, 1001, 1001, .bytes = 1001};
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        xfer_buffer_layout layout = layout_of(new_buffer(kind, 1001));
        assert_memory_equal(&layout, &expected, sizeof layout);
    }
}

static void an_extent_of_zero_gives_an_empty_buffer(void)
{
    static const xfer_dim3 extents[] = {{0, 4, 4}, {4, 0, 4}, {0, 4, 0}, {0, 0, 0}};
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        for (size_t i = 0; i < COUNT(extents); i++) {
            xfer_buffer *buffer = NULL;
            assert_ok(xfer_alloc_3d(kind, 4, extents[i], &buffer));
            assert_int_equal(layout_of(free_later(buffer)).bytes, 0);
            assert_ok(xfer_copy(xfer_view_of(buffer), packed(4, extents[i])));
            assert_ok(xfer_fill(xfer_view_of(buffer), "abcd", 4));
        }
    }
}

static const test_case cases[] = {
    TEST(only_device_rows_are_padded_and_by_little),
    TEST(the_caller_may_choose_the_pitch),
#if XFER_HAVE_CUDA
    TEST_IF(on_cuda, texture_buffers_have_the_alignment_that_cuda_asks_for),
#endif
    TEST(a_linear_buffer_is_one_row_of_bytes),
    TEST(an_extent_of_zero_gives_an_empty_buffer),
};

const test_subject pitches_subject = SUBJECT("pitches", cases);
