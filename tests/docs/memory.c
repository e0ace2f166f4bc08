/* The recipes of memory.md and pinned.md. */
#include "docs.h"

enum { FRAMES = 5, WIDTH = 192, HEIGHT = BYTES / 4 / WIDTH };
static const size_t bytes = BYTES, steps = 3;

/* For the functions that the blocks call. */
static xfer_buffer *source, *sinks[FRAMES];
static size_t produced, consumed;

static void copy_as_it_is(void)
{
    xfer_queue *queue = new_queue();
    void *data = new_noise(bytes, 1), *result = new_noise(bytes, 2);
#include "copy_as_it_is.inc"
    assert_noise(result, bytes, 1);
}

static void read_camera(void *frame)
{
    noise_write(frame, bytes, produced++);
}

static void launch_detect(xfer_queue *queue, xfer_buffer *frame)
{
    launch(queue, sinks[consumed++], frame);
}

static void stream_frames(void)
{
    const size_t frames = FRAMES;
    produced = consumed = 0;
    for (size_t n = 0; n < frames; n++)
        sinks[n] = new_noisy_buffer(FRAMES);
#include "stream_frames.inc"
    for (size_t n = 0; n < frames; n++)
        assert_buffer_is_noise(sinks[n], n);
}

static void scratch_for_a_step(void)
{
    xfer_queue *queue = new_queue();
    xfer_buffer *state = new_noisy_buffer(3);
#include "scratch_for_a_step.inc"
    assert_buffer_is_noise(state, 3);
}

static void paint(void *first, ptrdiff_t row_pitch, xfer_dim2 size)
{
    for (size_t y = 0; y < size.y; y++)
        for (size_t x = 0; x < size.x; x++)
            ((uint32_t *)((char *)first + (ptrdiff_t)y * row_pitch))[x] = 7;
}

static void launch_display(xfer_queue *queue, const xfer_lease *image)
{
    xfer_lease screen;
    xfer_acquire(queue, xfer_view_of(sinks[0]), XFER_DISCARD, &screen);
    launch_on_leases(queue, &screen, image, bytes);
    xfer_release(&screen);
}

static void edit_an_image(void)
{
    const size_t width = WIDTH, height = HEIGHT;
    const uint32_t white = UINT32_MAX;
    const xfer_dim2 corner = {20, 30}, size = {9, 5};
    xfer_queue *queue = new_queue();
    sinks[0] = new_noisy_buffer(0);
#include "edit_an_image.inc"
    xfer_free(image);
    uint32_t(*seen)[WIDTH] = new_noise(bytes, 0);
    xfer_copy(xfer_view_bytes(seen, bytes), xfer_view_of(sinks[0]));
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            assert_int_equal(seen[y][x],
                             x - corner.x < size.x && y - corner.y < size.y ? 7 : white);
}

static void do_the_work(void)
{
    xfer_buffer *buffer;
    expect_failure(XFER_ERROR_OUT_OF_MEMORY);
    assert_int_equal(xfer_alloc(XFER_DEVICE, 65 * MIB, &buffer), XFER_ERROR_OUT_OF_MEMORY);
    xfer_alloc(XFER_DEVICE, 32 * MIB, &buffer);
    xfer_free(buffer);
}

static void share_the_gpu(void)
{
#include "share_the_gpu.inc"
    xfer_pool_set_limit(NULL, XFER_DEVICE, 0);
    assert_int_equal(pool_stats(XFER_DEVICE).reserved_bytes, 0);
}

static void launch_render(xfer_queue *queue, const xfer_lease *out)
{
    xfer_lease scene;
    xfer_acquire(queue, xfer_view_of(source), XFER_READ, &scene);
    launch_on_leases(queue, out, &scene, bytes);
    xfer_release(&scene);
}

static void save(const void *pixels)
{
    consumed = noise_matching(pixels, bytes, 4);
}

static bool has_zero_copy(void)
{
    return has_kind(XFER_ZERO_COPY);
}

static void zero_copy_output(void)
{
    xfer_queue *queue = new_queue();
    source = new_noisy_buffer(4);
    consumed = 0;
#include "zero_copy_output.inc"
    assert_int_equal(consumed, bytes);
}

static void update(void *data)
{
    noise_write(data, bytes, ++produced);
}

static void pin_in_place(void)
{
    xfer_buffer *gpu = new_noisy_buffer(0);
    void *data = malloc(bytes);
    produced = 0;
    expect_failure(has_feature(XFER_FEATURE_PIN) ? XFER_OK : XFER_ERROR_UNSUPPORTED);
#include "pin_in_place.inc"
    assert_int_equal(pinned, has_feature(XFER_FEATURE_PIN));
    assert_buffer_is_noise(gpu, steps);
}

static void wrap_host_memory(void)
{
    xfer_queue *queue = new_queue();
    void *pixels = new_noise(bytes, 0);
    source = new_noisy_buffer(5);
#include "wrap_host_memory.inc"
    assert_noise(pixels, bytes, 5);
}

static const test_case cases[] = {
    TEST(copy_as_it_is), TEST(stream_frames),    TEST(scratch_for_a_step),
    TEST(edit_an_image), TEST(share_the_gpu),    TEST_IF(has_zero_copy, zero_copy_output),
    TEST(pin_in_place),  TEST(wrap_host_memory),
};
const test_subject memory_subject = COLD_SUBJECT("memory", cases);
