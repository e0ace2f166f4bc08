/* A bad shape is refused with the axis and the numbers, and nothing is written. */
#include "subjects.h"

static const xfer_dim3 size = {8, 6, 4};

/* Two volumes of that size, with elements of 4 bytes. */
static struct {
    test_memory *device, *host;
    xfer_view on_device, on_host;
    xfer_queue *queue;
} the;

static void set_up(void)
{
    the.device = new_memory(MEMORY_DEVICE, KIB);
    the.host = new_memory(MEMORY_GUARDED, KIB);
    the.on_device = xfer_view_as_3d(the.device->view, 4, size, 40, 0);
    the.on_host = xfer_view_3d(the.host->host, 4, size, 0, 0);
    the.queue = new_queue();
}

static void assert_nothing_written(void)
{
    assert_ok(xfer_queue_wait(the.queue));
    assert_untouched(the.device);
    assert_untouched(the.host);
}

static void check_pair(xfer_view dst, xfer_view src, const char *cause)
{
    describe_case("%s", cause);
    assert_invalid(xfer_copy(dst, src), cause);
    assert_invalid(xfer_copy_async(the.queue, dst, src), cause);
    assert_invalid(xfer_copy_batch(the.queue, &dst, &src, 1), cause);
    assert_nothing_written();
}

static void check_destination(xfer_view bad, const char *cause)
{
    xfer_lease lease = {.ptr = &the};
    describe_case("%s", cause);
    assert_invalid(xfer_fill(bad, "x", 1), cause);
    assert_invalid(xfer_fill_async(the.queue, bad, "x", 1), cause);
    assert_invalid(xfer_acquire(NULL, bad, XFER_WRITE, &lease), cause);
    assert_null(lease.ptr);
    check_pair(bad, the.on_host, cause);
}

static void check_view(xfer_view bad, const char *cause)
{
    check_destination(bad, cause);
    check_pair(the.on_host, bad, cause);
}

static void crops_out_of_range(void)
{
    set_up();
    xfer_view v = the.on_device;
    check_view(xfer_view_crop(v, (xfer_dim3){1, 0, 0}, size),
               "axis x: origin 1 and extent 8, in a view of 8");
    check_view(xfer_view_crop(v, (xfer_dim3){0, 7, 0}, (xfer_dim3){1, 0, 1}),
               "axis y: origin 7 and extent 0, in a view of 6");
    check_view(xfer_view_crop(v, (xfer_dim3){0, 0, 2}, (xfer_dim3){1, 1, SIZE_MAX}),
               "axis z: origin 2 and extent 18446744073709551615, in a view of 4");
    check_view(xfer_view_crop_2d(v, (xfer_dim2){0, 4}, (xfer_dim2){8, 3}),
               "axis y: origin 4 and extent 3, in a view of 6");
    check_view(xfer_view_crop(the.device->view, (xfer_dim3){0, 0, 0}, (xfer_dim3){8, 2, 1}),
               "axis y: origin 0 and extent 2, in a view of 1");
    check_view(xfer_view_slice(xfer_view_channels(v, 2), 3, 4, 1),
               "axis 3: origin 4 and extent 1, in a view of 4");
    check_view(xfer_view_crop(v, (xfer_dim3){0, 0, 0}, (xfer_dim3){8, 6, 0}), "{8, 6, 1}");
}

static void pitches_below_the_row_or_slice(void)
{
    set_up();
    const void *p = the.host->host;
    const char *row = "axis y, a row pitch of 31 is below the row's 32 bytes";
    const char *plane = "axis z, a slice pitch of 231 is below the slice's 232 bytes";
    check_view(xfer_view_2d(p, 4, (xfer_dim2){8, 6}, 31), row);
    check_view(xfer_view_3d(p, 4, size, -31, 0), row);
    check_view(xfer_view_as_2d(the.device->view, 4, (xfer_dim2){8, 6}, 31), row);
    check_view(xfer_view_3d(p, 4, size, 40, 231), plane);
    check_view(xfer_view_as_3d(the.device->view, 4, size, -40, -231), plane);
    check_view(xfer_view_3d(p, 4, (xfer_dim3){8, 6, 0}, 0, 0), "{8, 6, 1}");
    check_view(xfer_view_3d(p, 0, size, 0, 0), "element size is 0");
}

static void extents_that_overflow(void)
{
    set_up();
    const void *p = the.host->host;
    const size_t huge = (size_t)1 << 62;
    check_view(xfer_view_3d(p, 4, (xfer_dim3){huge, 1, 1}, 0, 0),
               "overflows at axis x, of extent 4611686018427387904");
    check_view(xfer_view_3d(p, 4, (xfer_dim3){8, huge, 1}, 0, 0),
               "overflows at axis y, of extent 4611686018427387904");
    check_view(xfer_view_3d(p, 4, (xfer_dim3){8, 6, huge}, 0, 0),
               "overflows at axis z, of extent 4611686018427387904");
    check_view(xfer_view_3d(p, 4, size, 0, PTRDIFF_MAX), "overflows at axis z, of extent 4");
    check_view(xfer_view_3d(p, 4, size, PTRDIFF_MIN, 0), "overflows at axis y, of extent 6");
    check_view(xfer_view_3d(p, 4, size, 0, -((ptrdiff_t)1 << 60)), "overflow the address space");
}

static void shapes_that_leave_their_memory(void)
{
    set_up();
    check_view(xfer_view_as_3d(the.device->view, 4, size, 44, 0),
               "spans 1044 bytes does not fit in 1024");
    check_view(xfer_view_as_2d(the.on_device, 1, (xfer_dim2){2, 2}, 0), "contiguous");
    check_view(xfer_view_flip(xfer_view_3d(NULL, 4, size, 0, 0), 1), "NULL");

    xfer_view by_hand = the.on_device;
    by_hand.extent[2] = 5;
    check_view(by_hand, "1192 bytes at offset 0 run past the end of a buffer of 1024");
    by_hand = the.on_device;
    by_hand.stride[1] = -40;
    check_view(by_hand, "at offset -200");
    by_hand.axes = XFER_MAX_AXES + 1;
    check_view(by_hand, "not made by");
}

static void axes_that_cannot_be_had(void)
{
    set_up();
    xfer_view v = the.on_device;
    const char *missing = "no axis 3 in a view of 3 axes";
    check_view(xfer_view_slice(v, 3, 0, 1), missing);
    check_view(xfer_view_step(v, 3, 1), missing);
    check_view(xfer_view_flip(v, 3), missing);
    check_view(xfer_view_split(v, 3, 1), missing);
    check_view(xfer_view_permute(v, (unsigned[]){0, 1, 3}, 3), missing);
    check_view(xfer_view_permute(v, (unsigned[]){2, 1, 2}, 3), "axis 2 twice");
    check_view(xfer_view_permute(v, (unsigned[]){1, 0}, 2), "names 2 axes");
    check_view(xfer_view_permute(v, NULL, 3), "NULL");
    check_view(xfer_view_step(v, 1, 0), "step on axis y is 0");
    check_view(xfer_view_split(v, 1, 4), "tile of 4 does not divide axis y, of extent 6");
    check_view(xfer_view_split(v, 2, 0), "tile of 0 does not divide axis z, of extent 4");
    check_view(xfer_view_channels(v, 3), "3 channels do not divide an element of 4 bytes");
    check_view(xfer_view_channels(v, 0), "0 channels");

    while (v.axes < XFER_MAX_AXES)
        v = xfer_view_split(v, 0, 1);
    check_view(xfer_view_split(v, 0, 1), "at most 6 axes");
    check_view(xfer_view_channels(v, 2), "at most 6 axes");
}

static void helpers_pass_the_first_mistake_on(void)
{
    set_up();
    xfer_view v = xfer_view_step(the.on_device, 2, 0);
    v = xfer_view_crop(v, size, (xfer_dim3){1, 1, 0});
    v = xfer_view_crop_2d(v, (xfer_dim2){9, 9}, (xfer_dim2){9, 9});
    v = xfer_view_flip(xfer_view_step(xfer_view_slice(v, 9, 9, 9), 9, 0), 9);
    v = xfer_view_channels(xfer_view_split(xfer_view_permute(v, NULL, 9), 9, 0), 0);
    v = xfer_view_as_3d(xfer_view_as_2d(v, 0, (xfer_dim2){9, 9}, 1), 0, size, 1, 1);
    check_view(v, "step on axis z is 0");
}

static void shapes_that_disagree(void)
{
    set_up();
    xfer_view v = the.on_device;
    check_pair(v, xfer_view_slice(the.on_host, 1, 0, 5),
               "axis y: the destination has 6 elements, the source 5");
    check_pair(v, xfer_view_permute(the.on_host, (unsigned[]){2, 1, 0}, 3),
               "axis x: the destination has 8 elements, the source 4");
    check_pair(xfer_view_2d(the.host->host, 4, (xfer_dim2){8, 6}, 0), v,
               "axis z: the destination has 1 elements, the source 4");
    check_pair(v, xfer_view_slice(the.on_host, 2, 0, 0),
               "axis z: the destination has 4 elements, the source 0");
    check_pair(v, xfer_view_3d(the.host->host, 2, size, 0, 0),
               "the destination's has 4 bytes, the source's 2");
    check_pair(v, slice(the.host->view, 0, 767), "the destination has 768 bytes, the source 767");
}

static void a_destination_that_overlaps_itself(void)
{
    set_up();
    xfer_view v = the.on_device;
    v.stride[2] = 0;
    check_destination(v, "overlaps itself on axis z, of extent 4 and stride 0");
    v.stride[2] = 228;
    check_destination(v, "overlaps itself on axis z, of extent 4 and stride 228");
    v = the.on_device;
    v.stride[0] = 3;
    check_destination(v, "overlaps itself on axis x, of extent 8 and stride 3");
}

static void a_destination_that_overlaps_the_source(void)
{
    set_up();
    const xfer_view volumes[] = {the.on_device, the.on_host};
    for (size_t i = 0; i < COUNT(volumes); i++) {
        xfer_view v = volumes[i];
        const char *in_place = "source and destination overlap: their lowest bytes are 0 apart";
        check_pair(v, v, in_place);
        check_pair(v, xfer_view_flip(v, 1), in_place);
        check_pair(xfer_view_slice(v, 0, 3, 4), xfer_view_slice(v, 0, 0, 4),
                   "source and destination overlap: their lowest bytes are 12 apart");
        check_pair(xfer_view_step(v, 0, 2), xfer_view_slice(v, 0, 4, 4), "16 apart");
    }
}

static void a_pattern_that_does_not_divide_the_run(void)
{
    set_up();
    const char *cause = "32 contiguous bytes is no multiple of the pattern's 3";
    assert_invalid(xfer_fill(the.on_device, "abc", 3), cause);
    assert_invalid(xfer_fill_async(the.queue, the.on_device, "abc", 3), cause);
    assert_invalid(xfer_fill(xfer_view_flip(the.on_host, 0), "abcdefgh", 8), "4 contiguous bytes");
    assert_nothing_written();
}

static void check_desc(xfer_buffer_desc desc, const char *cause)
{
    for (desc.kind = XFER_AUTO; next_kind(&desc.kind);) {
        xfer_buffer *buffer = (void *)&the;
        assert_invalid(xfer_buffer_create(&desc, &buffer), cause);
        assert_null(buffer);
    }
}

static void buffers_of_bad_shapes(void)
{
    const xfer_buffer_desc good = {.elem_size = 4, .extent = size};
    xfer_buffer_desc desc = good;
    desc.row_pitch = 31;
    check_desc(desc, "axis y, a row pitch of 31 is below the row's 32 bytes");
    desc.row_pitch = SIZE_MAX;
    check_desc(desc, "overflows");
    desc.row_pitch = (size_t)1 << 60;
    check_desc(desc, "overflows at axis z, of extent 4");
    desc.row_pitch = 64;
    desc.pitch = XFER_PITCH_PACKED;
    check_desc(desc, "both row_pitch and pitch");
    desc = good;
    desc.pitch = (xfer_pitch)3;
    check_desc(desc, "unknown pitch choice 3");
    desc = good;
    desc.bytes = 768;
    check_desc(desc, "both bytes and a shape");

    xfer_buffer *buffer = NULL;
    xfer_buffer_layout layout;
    assert_invalid(xfer_alloc_3d(XFER_DEVICE, 4, (xfer_dim3){8, 6, 0}, &buffer), "{8, 6, 1}");
    assert_invalid(xfer_alloc_3d(XFER_DEVICE, 0, size, &buffer), "element size is 0");
    assert_invalid(xfer_alloc_2d(XFER_PINNED, 4, (xfer_dim2){4 * GIB, 4 * GIB}, &buffer),
                   "overflows at axis y, of extent 4294967296");
    assert_invalid(xfer_alloc_2d(XFER_DEVICE, 4, (xfer_dim2){8, 6}, NULL), "NULL");
    assert_invalid(xfer_alloc_3d(XFER_DEVICE, 4, size, NULL), "NULL");
    assert_invalid(xfer_buffer_get_layout(NULL, &layout), "NULL");
    assert_invalid(xfer_buffer_get_layout(new_buffer(XFER_DEVICE, 1), NULL), "NULL");
}

static const test_case cases[] = {
    TEST(crops_out_of_range),
    TEST(pitches_below_the_row_or_slice),
    TEST(extents_that_overflow),
    TEST(shapes_that_leave_their_memory),
    TEST(axes_that_cannot_be_had),
    TEST(helpers_pass_the_first_mistake_on),
    TEST(shapes_that_disagree),
    TEST(a_destination_that_overlaps_itself),
    TEST(a_destination_that_overlaps_the_source),
    TEST(a_pattern_that_does_not_divide_the_run),
    TEST(buffers_of_bad_shapes),
};

const test_subject bad_shapes_subject = SUBJECT("bad_shapes", cases);
