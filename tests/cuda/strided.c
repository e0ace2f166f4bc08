/* Strided work on a driver that lacks something. */
#include "shapes.h"
#include "strided_work.h"
#include "subjects.h"

#include <xfer/cuda.h>

/* Gives how many copies the kernels made. */
static uint64_t check_every_strategy(void)
{
    uint64_t kernel_copies = 0;
    retain_context(0);
    for (size_t number = 0; next_strategy(&number);) {
        fixture_open("cuda:0");
        check_strided_work();
        kernel_copies += copy_stats().kernel.calls;
        fixture_close();
        assert_nothing_leaked(0);
    }
    return kernel_copies;
}

static void strided_work_balances_the_drivers_handles(void)
{
    assert_int_equal(check_every_strategy() > 0, TEST_HAS_KERNELS);
}

static void copies_are_right_when_the_kernels_cannot_load(void)
{
    setenv("FAKE_CUDA_NO_KERNELS", "1", 1);
    assert_int_equal(check_every_strategy(), 0);
    fixture_open("cuda:0");
    assert_false(has_feature(XFER_FEATURE_KERNELS));
    assert_non_null(
        strstr(fixture.info.kernels_detail, TEST_HAS_KERNELS ? "NO_BINARY_FOR_GPU" : "nvcc"));
}

#if TEST_HAS_KERNELS
static void a_module_that_lacks_a_kernel_is_given_back(void)
{
    fake_cuda_fail_call("cuModuleGetFunction", 2, CUDA_ERROR_NOT_FOUND);
    fixture_open("cuda:0");
    assert_true(fake_cuda_disarm());
    assert_non_null(strstr(fixture.info.kernels_detail, "NOT_FOUND"));
    assert_int_equal(fake_cuda_get_usage(0).modules, 0);
    check_strided_work();
}

/* Loading them at this point would wait for the hold. */
static void the_first_kernel_does_not_wait_for_the_device(void)
{
    setenv("XFER_STRATEGY", "kernel", 1);
    fixture_open("cuda:0");
    strided_work work = new_strided_work();
    hold_stream(fixture.app->new_stream());
    assert_ok(run_strided_work(&work, true));
    hold_release();
    assert_strided_work_done(&work);
    assert_true(copy_stats().kernel.calls > 0);
}

static void scratch_never_waits_for_the_application(void)
{
    fixture_open("cuda:0");
    test_memory *src = new_memory(MEMORY_CUDA_PINNED, 8 * MIB);
    xfer_view dst = xfer_view_of(new_buffer(XFER_DEVICE, src->bytes));
    assert_ok(xfer_pool_set_limit(fixture.device, XFER_DEVICE, src->bytes + 4 * MIB));
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    /* Each needs more scratch than the one before has left on the queue. */
    for (size_t rows = 1000; rows <= 8000; rows *= 2) {
        xfer_view from = xfer_view_as_2d(src->view, 4, (xfer_dim2){256, rows}, 0);
        assert_ok(xfer_copy_async(queue, slice(dst, 0, rows * KIB),
                                  xfer_view_permute(from, (unsigned[]){1, 0}, 2)));
    }
    hold_release();
    assert_ok(xfer_queue_wait(queue));
    uint32_t second;
    assert_ok(xfer_copy(xfer_view_bytes(&second, 4), slice(dst, 4, 4)));
    assert_memory_equal(&second, src->host + KIB, 4);
}
#endif

static void pitches_beyond_the_drivers_limit_work(void)
{
    setenv("FAKE_CUDA_MAX_PITCH", "512", 1);
    check_every_strategy();
}

static void rectangles_that_the_driver_refuses_go_another_way(void)
{
    setenv("FAKE_CUDA_NO_ODD_PITCH", "1", 1);
    check_every_strategy();
}

static void a_full_gpu_needs_no_scratch(void)
{
    setenv("FAKE_CUDA_MEMORY_MIB", "2", 1);
    check_every_strategy();
    fixture_open("cuda:0");
    assert_int_equal(fixture.info.memory_bytes, STRIDED_WORK_BYTES);
}

static void fail_copy(long nth)
{
    assert_false(fake_cuda_disarm());
    fake_cuda_fail_call("cuMemcpy", (unsigned)nth, CUDA_ERROR_UNKNOWN);
}

static void a_thin_face_is_no_call_for_each_slice(void)
{
    fixture_open("cuda:0");
    check_thin_faces(fail_copy);
}

#if CUDA_VERSION >= 13000
/* Gives whether the batch asked for a list, which the driver refuses with `error`. */
static bool asks_for_a_list(xfer_queue *queue, CUresult error)
{
    enum { PIECES = 5, BYTES = 100000 };
    test_memory *to = new_memory(MEMORY_DEVICE, (size_t)PIECES * BYTES);
    test_memory *from = new_memory(MEMORY_PINNED, to->bytes);
    xfer_view dst[PIECES];
    xfer_view src[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        dst[i] = slice(to->view, i * BYTES, BYTES - 1);
        src[i] = slice(from->view, (PIECES - 1 - i) * BYTES, BYTES - 1);
        expect_copy((region){to, dst[i]}, (region){from, src[i]});
    }
    fake_cuda_fail_call("cuMemcpyBatchAsync", 1, error);
    assert_ok(xfer_copy_batch(queue, dst, src, PIECES));
    bool asked = fake_cuda_disarm();
    assert_ok(xfer_queue_wait(queue));
    assert_as_expected(to);
    return asked;
}

static void a_list_that_the_driver_refuses_goes_one_by_one(void)
{
    setenv("FAKE_CUDA_NO_REGISTER", "1", 1);
    fixture_open("cuda:0");
    assert_true(asks_for_a_list(new_queue(), CUDA_ERROR_INVALID_VALUE));
    assert_true(asks_for_a_list(new_queue(), CUDA_ERROR_NOT_SUPPORTED));
}

static void the_legacy_stream_gets_no_list(void)
{
    setenv("FAKE_CUDA_NO_REGISTER", "1", 1);
    retain_context(0);
    fixture_open("cuda:0");
    xfer_queue *queue = NULL;
    assert_ok(xfer_cuda_wrap_stream(CU_STREAM_LEGACY, &queue));
    assert_false(asks_for_a_list(queue, CUDA_ERROR_UNKNOWN));
    xfer_queue_destroy(queue);
}

static void memory_with_two_addresses_gets_no_list(void)
{
    fixture_open("cuda:0");
    assert_false(asks_for_a_list(new_queue(), CUDA_ERROR_UNKNOWN));
}
#endif

static const test_case cases[] = {
    TEST(a_thin_face_is_no_call_for_each_slice),
    TEST(strided_work_balances_the_drivers_handles),
    TEST(copies_are_right_when_the_kernels_cannot_load),
#if TEST_HAS_KERNELS
    TEST(a_module_that_lacks_a_kernel_is_given_back),
    TEST(the_first_kernel_does_not_wait_for_the_device),
    TEST(scratch_never_waits_for_the_application),
#endif
    TEST(pitches_beyond_the_drivers_limit_work),
    TEST(rectangles_that_the_driver_refuses_go_another_way),
    TEST(a_full_gpu_needs_no_scratch),
#if CUDA_VERSION >= 13000
    TEST(a_list_that_the_driver_refuses_goes_one_by_one),
    TEST(the_legacy_stream_gets_no_list),
    TEST(memory_with_two_addresses_gets_no_list),
#endif
};

const test_subject strided_subject = ISOLATED_SUBJECT("strided", cases);
