/* Which device is the default, and what a driver's state and abilities lead to. */
#include "subjects.h"

static void the_default_follows_the_documented_order(void)
{
    assert_opens(NULL, "cuda:0");
    new_device("host");
    new_device("cuda:1");
    assert_opens(NULL, "host");
    assert_opens("cuda", "cuda:1");

    assert_cuda(cuCtxSetCurrent(retain_context(0)));
    assert_opens(NULL, "cuda:0");
    fixture_clean_up();

    setenv("XFER_DEFAULT_DEVICE", "cuda:1", 1);
    assert_opens(NULL, "cuda:1");
}

static void a_bare_backend_name_only_limits_the_choice(void)
{
    setenv("XFER_DEFAULT_DEVICE", "cuda", 1);
    assert_cuda(cuCtxSetCurrent(retain_context(1)));
    assert_opens(NULL, "cuda:1");
}

static void a_missing_default_is_an_error(void)
{
    xfer_buffer *buffer = NULL;
    setenv("XFER_DEFAULT_DEVICE", "cuda:2", 1);
    assert_refused(xfer_alloc(XFER_PINNED, 1, &buffer), XFER_ERROR_NO_DEVICE, "cuda:2");
    assert_non_null(strstr(xfer_last_error(), "XFER_DEFAULT_DEVICE"));
    assert_opens("cuda:1", "cuda:1");
}

static void a_broken_driver_is_an_error_and_no_fallback(void)
{
    xfer_device *device = NULL;
    setenv("FAKE_CUDA_INIT_ERROR", "803", 1);
    assert_refused(xfer_device_open(NULL, &device), XFER_ERROR_DRIVER, "SYSTEM_DRIVER_MISMATCH");
    assert_refused(xfer_device_open("cuda:0", &device), XFER_ERROR_DRIVER, "broken");
    assert_int_equal(backend_info(XFER_BACKEND_CUDA).state, XFER_BACKEND_BROKEN);
    assert_ok(run_workload("host"));
}

static void assert_cuda_is_passed_over(const char *cause)
{
    xfer_device *device = NULL;
    fixture_open(NULL);
    assert_false(on_cuda());
    fixture_close();
    assert_refused(xfer_device_open("cuda", &device), XFER_ERROR_NO_DEVICE, cause);
    assert_int_equal(backend_info(XFER_BACKEND_CUDA).state, XFER_BACKEND_ABSENT);
}

static void a_driver_without_devices_is_passed_over(void)
{
    setenv("FAKE_CUDA_DEVICES", "0", 1);
    assert_cuda_is_passed_over("CUDA_ERROR_NO_DEVICE");
}

static void the_link_stub_is_passed_over(void)
{
    setenv("FAKE_CUDA_INIT_ERROR", "34", 1);
    assert_cuda_is_passed_over("CUDA_ERROR_STUB_LIBRARY");
}

static void another_backend_does_not_start_cuda(void)
{
    int count = 0;
    assert_ok(run_workload("host"));
    assert_int_equal(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
}

static void listing_creates_no_context(void)
{
    xfer_device_info devices[2];
    size_t count = 0;
    assert_ok(xfer_device_list(devices, COUNT(devices), &count));
    assert_string_equal(devices[1].name, "cuda:1");
    assert_string_equal(devices[1].model, "Fake GPU 1");
    assert_int_equal(devices[1].ordinal, 1);
    assert_int_equal(devices[1].memory_bytes, 2 * GIB);
    assert_int_equal(fake_cuda_get_usage(0).retains + fake_cuda_get_usage(1).retains, 0);
}

/* The conformance suite leaves out what a device does not claim, so the claims are pinned here. */
static void a_present_day_gpu_has_every_feature(void)
{
    fixture_open("cuda:0");
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    assert_int_equal(fixture.info.features,
                     XFER_FEATURE_GPU | XFER_FEATURE_PIN | XFER_FEATURE_ZERO_COPY |
                         XFER_FEATURE_ZERO_COPY_POINTER | XFER_FEATURE_QUEUED_STAGING |
                         (TEST_HAS_KERNELS ? XFER_FEATURE_KERNELS : 0));
    assert_false(pageable_copies_may_wait());
}

static void queued_staging_is_withdrawn_when_the_driver_refuses_it(void)
{
    setenv("FAKE_CUDA_NO_MEMOPS", "1", 1);
    fixture_open("cuda:0");
    assert_ok(run_workload("cuda:0"));
    assert_false(has_feature(XFER_FEATURE_QUEUED_STAGING));
}

static void the_last_close_balances_the_drivers_handles(void)
{
    retain_context(0);
    for (int round = 0; round < 2; round++) {
        fixture_open("cuda:0");
        assert_ok(xfer_device_warm_up(fixture.device, &(xfer_warm_up_desc){MIB, MIB, {0}}));
        assert_ok(run_workload("cuda:0"));
        new_memory(MEMORY_ZERO_COPY, KIB);
        new_fence(new_independent_queue());
        fixture_close();
        assert_nothing_leaked(0);
    }
}

static const test_case cases[] = {
    TEST(the_default_follows_the_documented_order),
    TEST(a_bare_backend_name_only_limits_the_choice),
    TEST(a_missing_default_is_an_error),
    TEST(a_broken_driver_is_an_error_and_no_fallback),
    TEST(a_driver_without_devices_is_passed_over),
    TEST(the_link_stub_is_passed_over),
    TEST(another_backend_does_not_start_cuda),
    TEST(listing_creates_no_context),
    TEST(a_present_day_gpu_has_every_feature),
    TEST(queued_staging_is_withdrawn_when_the_driver_refuses_it),
    TEST(the_last_close_balances_the_drivers_handles),
};

const test_subject selection_subject = ISOLATED_SUBJECT("selection", cases);
