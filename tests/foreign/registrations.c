/* Pins and wrapped memory, watched and disturbed through the fake CUDA driver. */
#include "app_cuda.h"
#include "fake_cuda.h"
#include "process.h"
#include "testing.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <xfer/wrap.h>

#define UNIT (64 * KIB)

static test_memory *memory;
static fake_cuda_usage at_start;

static void start(void)
{
    fixture_open("cuda:0");
    memory = new_memory(MEMORY_GUARDED, 8 * UNIT);
    at_start = fake_cuda_get_usage(0);
}

#define UNITS(first, count)                                                                        \
    (&(xfer_memory_desc){fixture.device, memory->host + (first)*UNIT, .bytes = (count)*UNIT})

static void assert_registered(size_t blocks, size_t units)
{
    fake_cuda_usage now = fake_cuda_get_usage(0);
    assert_int_equal(now.host_blocks - at_start.host_blocks, blocks);
    assert_int_equal(now.host_bytes - at_start.host_bytes, units * UNIT);
}

static void a_registration_lasts_as_long_as_a_pin_meets_it(void)
{
    start();
    assert_ok(xfer_pin(UNITS(0, 2)));
    assert_ok(xfer_pin(UNITS(4, 2)));
    fake_cuda_fail_call("cuMemHostUnregister", 1, CUDA_ERROR_UNKNOWN);
    assert_ok(xfer_pin(UNITS(1, 4)));
    assert_ok(xfer_unpin(UNITS(0, 2)));
    assert_false(fake_cuda_disarm());
    assert_registered(3, 6);
    assert_ok(xfer_unpin(UNITS(1, 4)));
    assert_registered(1, 2);
    assert_ok(xfer_unpin(UNITS(4, 2)));
    assert_registered(0, 0);
}

static void the_drivers_choice_of_refusal_does_not_matter(void)
{
    static const CUresult refusals[] = {CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
                                        CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_SUPPORTED};
    start();
    uint8_t *theirs = memory->host + 3 * UNIT + 100;
    for (size_t i = 0; i < COUNT(refusals); i++) {
        assert_cuda_in_context(cu.cuMemHostRegister(theirs, 80, 0));
        fake_cuda_fail_call("cuMemHostRegister", 1, refusals[i]);
        assert_ok(xfer_pin(UNITS(0, 8)));
        assert_true(fake_cuda_get_usage(0).host_bytes - at_start.host_bytes > 7 * UNIT);
        assert_ok(xfer_unpin(UNITS(0, 8)));
        assert_cuda_in_context(cu.cuMemHostUnregister(theirs));
        assert_registered(0, 0);

        xfer_memory_desc small = {fixture.device, theirs, .bytes = 80};
        fake_cuda_fail_call("cuMemHostRegister", 1, refusals[i]);
        assert_refused(xfer_pin(&small), XFER_ERROR_UNSUPPORTED, "cannot lock");
    }
}

/* The fake driver leaves a page of ordinary memory after each allocation. */
static void a_pin_goes_round_allocated_pinned_memory(void)
{
    start();
    test_memory *theirs = new_memory(MEMORY_CUDA_PINNED, UNIT);
    xfer_memory_desc desc = {fixture.device, theirs->host + 1, .bytes = UNIT + 99};
    assert_ok(xfer_pin(&desc));
    assert_int_equal(fake_cuda_get_usage(0).host_bytes - at_start.host_bytes, UNIT + 100);
    assert_ok(xfer_unpin(&desc));
    assert_registered(1, 1);
}

static void a_read_only_registration_does_not_serve_a_writable_pin(void)
{
    start();
    xfer_memory_desc for_reading = *UNITS(0, 2);
    for_reading.read_only = true;
    require(mprotect(memory->host, 2 * UNIT, PROT_READ) == 0);
    assert_ok(xfer_pin(&for_reading));
    require(mprotect(memory->host, 2 * UNIT, PROT_READ | PROT_WRITE) == 0);
    assert_refused(xfer_pin(UNITS(1, 1)), XFER_ERROR_BUSY, "registered read-only");
    assert_ok(xfer_unpin(&for_reading));
}

static void a_failed_pin_leaves_the_others_as_they_were(void)
{
    start();
    assert_ok(xfer_pin(UNITS(1, 2)));
    fake_cuda_fail_call("cuMemHostRegister", 1, CUDA_ERROR_OUT_OF_MEMORY);
    assert_refused(xfer_pin(UNITS(0, 8)), XFER_ERROR_OUT_OF_MEMORY, "cuMemHostRegister");
    assert_registered(1, 2);
    assert_invalid(xfer_unpin(UNITS(0, 8)), "not pinned");
    assert_ok(xfer_unpin(UNITS(1, 2)));
    assert_registered(0, 0);
}

static void a_failed_wrap_leaves_nothing_registered(void)
{
    xfer_buffer *buffer = NULL;
    start();
    fake_cuda_fail_call("cuMemHostGetDevicePointer", 1, CUDA_ERROR_OUT_OF_MEMORY);
    assert_refused(xfer_wrap_host(UNITS(0, 8), &buffer, NULL), XFER_ERROR_OUT_OF_MEMORY,
                   "cuMemHostGetDevicePointer");
    assert_registered(0, 0);
}

static void only_unwritable_pages_are_registered_read_only(void)
{
    start();
    require(mprotect(memory->host, 3 * UNIT, PROT_READ) == 0);
    xfer_memory_desc all = *UNITS(0, 8);
    all.read_only = true;
    assert_ok(xfer_pin(&all));
    assert_registered(2, 8);
    assert_ok(xfer_unpin(&all));
    assert_registered(0, 0);
}

static void unpinning_is_refused_during_a_capture(void)
{
    start();
    CUstream stream = fixture.app->stream_of(new_queue());
    assert_ok(xfer_pin(UNITS(0, 2)));
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_refused(xfer_unpin(UNITS(0, 2)), XFER_ERROR_BUSY, "capture");
    assert_capture_survived(stream);
    assert_registered(1, 2);
    assert_ok(xfer_unpin(UNITS(0, 2)));
}

static void wrapped_memory_that_is_freed_during_a_capture_is_unregistered_later(void)
{
    xfer_buffer *buffer = NULL;
    start();
    CUstream stream = fixture.app->stream_of(new_queue());
    assert_ok(xfer_wrap_host(UNITS(0, 2), &buffer, NULL));
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    xfer_free(buffer);
    assert_capture_survived(stream);
    assert_ok(xfer_trim(fixture.device));
    assert_registered(0, 0);
}

static void *unpin_two_units(void *unused)
{
    return xfer_unpin(UNITS(0, 2)) == XFER_OK ? unused : memory;
}

/* A refused unpin tells of the pins that it meets, unless they are being removed. */
static bool unpin_is_under_way(void)
{
    require(xfer_unpin(UNITS(0, 1)) == XFER_ERROR_INVALID);
    return !strstr(xfer_last_error(), "there is a");
}

/* The other thread's wait began before this one's copy, and so does not cover it. */
static void an_unpin_waits_although_another_is_under_way(void)
{
    pthread_t other;
    void *failed = NULL;
    start();
    test_memory *device = new_memory(MEMORY_DEVICE, 8 * UNIT);
    xfer_queue *queue = new_queue();
    assert_ok(xfer_pin(UNITS(0, 2)));
    hold_queue(queue);
    require(pthread_create(&other, NULL, unpin_two_units, NULL) == 0);
    assert_eventually(unpin_is_under_way());
    assert_ok(xfer_pin(UNITS(0, 2)));
    assert_ok(xfer_copy_async(queue, slice(memory->view, 0, UNIT), slice(device->view, 0, UNIT)));
    hold_release_soon();
    assert_ok(xfer_unpin(UNITS(0, 2)));
    bool waited = hold_is_over();
    require(pthread_join(other, &failed) == 0);
    assert_null(failed);
    assert_true(waited);
    assert_noise(memory->host, UNIT, device->seed);
}

static void a_fault_does_not_keep_memory_pinned(void)
{
    xfer_buffer *buffer = NULL;
    start();
    xfer_queue *queue = new_queue();
    assert_ok(xfer_pin(UNITS(0, 2)));
    assert_ok(xfer_wrap_host(UNITS(4, 2), &buffer, NULL));
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, 2 * UNIT));
    fake_cuda_fault(0, 1);
    assert_ok(xfer_copy_async(queue, xfer_view_of(buffer), device));
    xfer_free(buffer);
    assert_ok(xfer_unpin(UNITS(0, 2)));
    assert_registered(0, 0);
}

static void a_pin_serves_the_other_gpu_and_keeps_its_own_open(void)
{
    start();
    xfer_memory_desc desc = *UNITS(0, 8);
    assert_ok(xfer_device_open("cuda:1", &desc.device));
    assert_ok(xfer_pin(&desc));
    xfer_device_close(desc.device);
    assert_int_equal(fake_cuda_get_usage(1).host_bytes, desc.bytes);
    xfer_stats before = copy_stats();
    check_copy(NULL, new_memory(MEMORY_DEVICE, desc.bytes), 0, memory, 0, desc.bytes);
    assert_int_equal(copy_stats_since(before).direct.bytes, desc.bytes);
    assert_invalid(xfer_unpin(UNITS(0, 8)), "on cuda:1");
    assert_ok(xfer_unpin(&desc));
    assert_int_equal(fake_cuda_get_usage(1).host_bytes, 0);
}

static void *pin_and_unpin(void *argument)
{
    size_t first = (uintptr_t)argument;
    xfer_memory_desc desc = *UNITS(first, 3);
    desc.read_only = first % 2;
    xfer_view last = slice(memory->view, 7 * UNIT + first, 1);
    bool fine = true;
    for (int round = 0; round < 40; round++)
        fine &= xfer_pin(&desc) == XFER_OK && xfer_fill(last, "", 1) == XFER_OK &&
                xfer_unpin(&desc) == XFER_OK;
    return fine ? NULL : memory;
}

static void threads_pin_overlapping_ranges(void)
{
    pthread_t threads[4];
    start();
    for (size_t i = 0; i < COUNT(threads); i++)
        require(pthread_create(&threads[i], NULL, pin_and_unpin, (void *)i) == 0);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *failed = NULL;
        require(pthread_join(threads[i], &failed) == 0);
        assert_null(failed);
    }
    assert_registered(0, 0);
}

int main(int argc, char **argv)
{
    static const test_case cases[] = {
        TEST(a_registration_lasts_as_long_as_a_pin_meets_it),
        TEST(the_drivers_choice_of_refusal_does_not_matter),
        TEST(a_pin_goes_round_allocated_pinned_memory),
        TEST(a_read_only_registration_does_not_serve_a_writable_pin),
        TEST(a_failed_pin_leaves_the_others_as_they_were),
        TEST(a_failed_wrap_leaves_nothing_registered),
        TEST(only_unwritable_pages_are_registered_read_only),
        TEST(unpinning_is_refused_during_a_capture),
        TEST(wrapped_memory_that_is_freed_during_a_capture_is_unregistered_later),
        TEST(an_unpin_waits_although_another_is_under_way),
        TEST(a_fault_does_not_keep_memory_pinned),
        TEST(a_pin_serves_the_other_gpu_and_keeps_its_own_open),
        TEST(threads_pin_overlapping_ranges),
    };
    static const test_subject subject = ISOLATED_SUBJECT("registrations", cases);
    reset_xfer_environment();
    setenv("FAKE_CUDA_STRICT", "1", 1);
    return run_subjects((const test_subject *[]){&subject}, 1, argc, argv);
}
