/* One GPU carries on while the other has been reset, and libxfer has yet to let go of that one. */
#include "app_cuda.h"
#include "testing.h"

#include <stdatomic.h>
#include <stdlib.h>

#define BYTES (2 * MIB)
#define LARGE (512 * MIB) /* No other gap in the address space will do. */

static void *take_on(xfer_device *device, xfer_kind kind, size_t bytes)
{
    void *pointer = NULL;
    assert_ok(xfer_malloc_on(device, kind, bytes, &pointer));
    return pointer;
}

static void the_other_gpu_may_get_the_addresses_of_its_pool(void)
{
    xfer_device *doomed = new_device("cuda:0");
    fixture_open("cuda:1");
    char *old = take_on(doomed, XFER_DEVICE, LARGE);
    assert_ok(xfer_free_ptr(old));
    assert_cuda(cuDevicePrimaryCtxReset(0));
    char *fresh = take_on(fixture.device, XFER_DEVICE, LARGE);
    require(fresh < old + LARGE && old < fresh + LARGE);
    assert_ok(xfer_memcpy(fresh, "x", 1));
    fixture_clean_up();
    assert_ok(xfer_free_ptr(fresh));
}

static atomic_bool released;

static void wait_for_release(void *unused)
{
    (void)unused;
    for (uint64_t give_up = now_ms() + PATIENCE_MS; !released && now_ms() < give_up;)
        sleep_us(200);
}

static void freed_host_memory_waits_for_work_in_the_new_context(void)
{
    new_device("cuda:0");
    fixture_open("cuda:1");
    CUcontext context = NULL;
    CUstream stream = NULL;
    assert_cuda(cuDevicePrimaryCtxReset(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&context, 0));
    assert_cuda(cuCtxPushCurrent(context));
    assert_cuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    assert_cuda(cuLaunchHostFunc(stream, wait_for_release, NULL));
    assert_cuda(cuCtxPopCurrent(&context));

    void *first = take_on(fixture.device, XFER_PINNED, BYTES);
    assert_ok(xfer_free_ptr(first));
    void *later[8];
    for (size_t i = 0; i < COUNT(later); i++, sleep_us(1000)) {
        later[i] = take_on(fixture.device, XFER_PINNED, BYTES);
        assert_ptr_not_equal(later[i], first);
    }
    released = true;
    for (size_t i = 0; i < COUNT(later); i++)
        assert_ok(xfer_free_ptr(later[i]));
}

/* Memory that the driver allocated goes with the context. */
static void debugging_fills_no_memory_that_the_reset_took(void)
{
    setenv("XFER_DEBUG", "1", 1);
    setenv("FAKE_CUDA_NO_REGISTER", "1", 1);
    void *pinned = take_on(new_device("cuda:0"), XFER_PINNED, BYTES);
    assert_cuda(cuDevicePrimaryCtxReset(0));
    assert_ok(xfer_free_ptr(pinned));
}

static const test_case cases[] = {
    TEST(the_other_gpu_may_get_the_addresses_of_its_pool),
    TEST(freed_host_memory_waits_for_work_in_the_new_context),
    TEST(debugging_fills_no_memory_that_the_reset_took),
};

int main(int argc, char **argv)
{
    static const test_subject subject = ISOLATED_SUBJECT("resets", cases);
    return run_subjects((const test_subject *[]){&subject}, 1, argc, argv);
}
