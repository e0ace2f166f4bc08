/* The blocks of the other pages that need no native handle. */
#include "docs.h"

#include <dlpack/dlpack.h>
#include <string.h>

enum { SIDE = 16, WIDTH = 20, HEIGHT = 6, ROW_BYTES = 64, PICKED = 12 };
static const size_t width = WIDTH, height = HEIGHT;
static const ptrdiff_t row_bytes = ROW_BYTES;

/* The view's elements, in its own order. */
static void *packed(xfer_view view)
{
    size_t size = view.elem_size;
    for (size_t axis = 0; axis < view.axes; axis++)
        size *= view.extent[axis];
    void *out = new_noise(size, 0);
    xfer_copy(xfer_view_bytes(out, size), view);
    return out;
}

static void pitched_image(void)
{
    char(*pixels)[ROW_BYTES] = new_noise(height * ROW_BYTES, 1);
#include "pitched_image.inc"
    char(*seen)[3 * WIDTH] = packed(xfer_view_of(free_later(gpu)));
    assert_int_equal(layout.row_pitch, 64);
    for (size_t y = 0; y < height; y++)
        assert_memory_equal(seen[y], pixels[y], sizeof *seen);
}

static void reshape(void)
{
    const size_t n = SIDE, x = 5;
    const xfer_dim3 origin = {1, 2, 3}, extent = {4, 5, 6};
    uint32_t(*cells)[SIDE][SIDE] = new_noise(n * sizeof *cells, 1);
    char(*pixels)[ROW_BYTES] = new_noise(height * ROW_BYTES, 2);
    xfer_buffer *linear_buffer = new_buffer(XFER_DEVICE, 3 * width * height);
#include "reshape.inc"
    assert_int_equal(((char(*)[HEIGHT][WIDTH])packed(xfer_view_of(linear_buffer)))[2][4][7],
                     pixels[4][3 * 7 + 2]);
    assert_int_equal(((uint32_t(*)[5][4])packed(box))[3][2][1], cells[6][4][2]);
    assert_int_equal(((uint32_t(*)[SIDE])packed(x_face))[9][3], cells[9][3][x]);
    assert_int_equal(((char(*)[3 * WIDTH]) packed(even_rows))[2][9], pixels[4][9]);
    assert_int_equal(((char(*)[3 * WIDTH]) packed(bottom_up))[0][9], pixels[height - 1][9]);
    assert_int_equal(((uint32_t(*)[SIDE][SIDE])packed(fortran))[1][2][3], cells[3][2][1]);
    assert_int_equal(((uint32_t(*)[2][2][8][8][8])packed(bricks))[1][0][0][2][3][4],
                     cells[10][3][4]);
}

static void gather_records(void)
{
    const size_t picks[PICKED] = {90, 3, 41, 7, 7, 62, 0, 15, 99, 28, 54, 76};
    char(*records)[40] = new_noise(100 * sizeof *records, 1);
    xfer_queue *queue = new_queue();
    xfer_buffer *gpu = new_buffer(XFER_DEVICE, PICKED * sizeof *records);
#include "gather_records.inc"
    char(*seen)[40] = packed(xfer_view_of(gpu));
    for (size_t i = 0; i < PICKED; i++)
        assert_memory_equal(seen[i], records[picks[i]], sizeof *seen);
}

static void fence(void)
{
    xfer_queue *copies = new_queue(), *kernels = new_queue();
    xfer_buffer *in = new_noisy_buffer(1), *out = new_noisy_buffer(2);
    const size_t bytes = BYTES;
    void *data = new_noise(bytes, 3);
#include "fence.inc"
    noise_write(data, bytes, 4);
    assert_buffer_is_noise(out, 3);
}

static char printed[1024];

static FILE *open_log(void)
{
    FILE *log = fmemopen(printed, sizeof printed, "w");
    require(log);
    return log;
}

static void assert_logged(FILE *log, const char *text)
{
    fclose(log);
    if (!strstr(printed, text))
        fail_test("no \"%s\" in \"%s\"", text, printed);
}

static void check_a_status(void)
{
    const size_t bytes = SIZE_MAX / 2;
    FILE *log = open_log();
    xfer_buffer *buffer;
    expect_failure(XFER_ERROR_TOO_LARGE);
#include "check_a_status.inc"
    assert_logged(log, "XFER_ERROR_TOO_LARGE: xfer_alloc");
}

static void ask_why(void)
{
    xfer_view dst = xfer_view_of(new_noisy_buffer(1));
    xfer_view src = xfer_view_bytes(new_noise(BYTES, 2), BYTES);
#include "ask_why.inc"
    assert_true(plan.chosen.strategy != XFER_STRATEGY_AUTO && plan.chosen.seconds > 0);
    assert_buffer_is_noise(dst.buffer, 1);
}

static void time_a_kernel(void)
{
    xfer_buffer *in = new_noisy_buffer(1), *out = new_noisy_buffer(2);
    xfer_queue *queue;
    xfer_queue_create_with(&(xfer_queue_desc){.timed = true}, &queue);
#include "time_a_kernel.inc"
    xfer_queue_destroy(queue);
    assert_true(times.host_seconds > 0 && times.device_seconds >= 0);
}

#include "log_copies.inc"

static void log_copies(void)
{
    FILE *log = open_log();
    log_copies_to(log);
    new_noisy_buffer(1);
    xfer_trace_flush();
    xfer_set_log(NULL, NULL);
    assert_logged(log, " of 98304 bytes: ");
}

static void count_deletion(DLManagedTensorVersioned *tensor)
{
    ++*(int *)tensor->manager_ctx;
}

static void import_a_tensor(void)
{
    int deletions = 0;
    int64_t shape = BYTES, stride = 1;
    DLManagedTensorVersioned *tensor = &(DLManagedTensorVersioned){
        .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
        .manager_ctx = &deletions,
        .deleter = count_deletion,
        .dl_tensor = {new_noise(BYTES, 1), {kDLCPU, 0}, 1, {kDLUInt, 8, 1}, &shape, &stride, 0}};
    xfer_queue *queue = new_queue();
    xfer_buffer *gpu = new_noisy_buffer(2);
#include "import_a_tensor.inc"
    assert_int_equal(deletions, 1);
    assert_buffer_is_noise(gpu, 1);
}

static const test_case cases[] = {
    TEST(pitched_image), TEST(reshape),        TEST(gather_records),
    TEST(fence),         TEST(check_a_status), TEST(ask_why),
    TEST(time_a_kernel), TEST(log_copies),     TEST(import_a_tensor),
};
const test_subject reference_subject = COLD_SUBJECT("reference", cases);
