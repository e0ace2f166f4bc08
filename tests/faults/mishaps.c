/* Single faults, each with the outcome that it must have. */
#include "sweep.h"

#include <sys/wait.h>
#include <unistd.h>

enum { WELL = 100, REFUSAL_TOLD, NO_REFUSAL };

/* The device is described truly, or else the backend is broken and says why. */
static int discover_with(long nth)
{
    xfer_backend backend = testing_cuda() ? XFER_BACKEND_CUDA : XFER_BACKEND_OPENCL;
    inject((fault){.nth = nth});
    xfer_backend_info info = backend_info(backend);
    if (!stop_injecting())
        return NO_REFUSAL;
    if (info.state == XFER_BACKEND_BROKEN) {
        require(strstr(info.detail, "MEMORY") || strstr(info.detail, "memory"));
        return REFUSAL_TOLD;
    }
    assert_int_equal(info.state, XFER_BACKEND_READY);
    xfer_device_info devices[8];
    size_t count = 0;
    assert_ok(xfer_device_list(devices, COUNT(devices), &count));
    const xfer_device_info *found = devices;
    while (found->backend != backend)
        found++;
    require(found->features & XFER_FEATURE_GPU);
    require(found->memory_bytes && found->max_buffer_bytes);
    return WELL;
}

/* A backend is asked once in a process's life. */
static void a_refusal_in_discovery_is_no_reason_to_fall_back(void)
{
    size_t told = 0;
    setenv("OPENCL_LAYER_MODE", "discrete", 1);
    setenv("FAKE_CUDA_DEVICES", "1", 1);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
#if XFER_HAVE_OPENCL
    load_opencl(); /* Once, since it is slow. */
#endif
    for (long nth = 1;; nth++) {
        describe_case("refusing request %ld", nth);
        pid_t child = fork();
        if (child == 0)
            _exit(discover_with(nth));
        int status = 0;
        require(waitpid(child, &status, 0) == child && WIFEXITED(status));
        assert_in_range(WEXITSTATUS(status), WELL, NO_REFUSAL);
        if (WEXITSTATUS(status) == NO_REFUSAL)
            break;
        told += WEXITSTATUS(status) == REFUSAL_TOLD;
    }
    assert_true(told > 0);
}

static const test_case cases[] = {
    TEST(a_refusal_in_discovery_is_no_reason_to_fall_back),
};

const test_subject mishaps_subject = ISOLATED_SUBJECT("mishaps", cases);
