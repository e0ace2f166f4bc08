/* Listing, opening and warming up devices, and what a forked child may do. */
#include "subjects.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void the_named_device_is_the_default(void)
{
    const char *wanted = getenv("XFER_DEFAULT_DEVICE");
    require(wanted);
    assert_memory_equal(fixture.info.name, wanted, strlen(wanted));

    xfer_device_info info;
    assert_ok(xfer_device_get_info(NULL, &info));
    assert_string_equal(info.name, fixture.info.name);
    assert_string_not_equal(info.model, "");
    assert_in_range(info.max_buffer_bytes, 32 * MIB, info.memory_bytes);
    assert_true(has_feature(XFER_FEATURE_ZERO_COPY) ||
                !has_feature(XFER_FEATURE_ZERO_COPY_POINTER));
}

static void the_list_has_this_device_and_the_host(void)
{
    xfer_device_info devices[64];
    size_t count = 0;
    assert_ok(xfer_device_list(NULL, 0, &count));
    require(count >= 1 && count <= COUNT(devices));
    assert_ok(xfer_device_list(devices, COUNT(devices), &count));

    size_t matches = 0;
    for (size_t i = 0; i < count; i++)
        matches += strcmp(devices[i].name, fixture.info.name) == 0 &&
                   strcmp(devices[i].model, fixture.info.model) == 0;
    assert_int_equal(matches, 1);
    assert_string_equal(devices[count - 1].name, "host");

    xfer_backend_info backend = backend_info(fixture.info.backend);
    assert_int_equal(backend.state, XFER_BACKEND_READY);
    assert_memory_equal(backend.name, fixture.info.name, strlen(backend.name));
}

static void the_list_stays_within_its_capacity(void)
{
    xfer_device_info devices[2];
    size_t count = 0;
    noise_write(&devices[1], sizeof devices[1], 0);
    assert_ok(xfer_device_list(devices, 1, &count));
    assert_noise(&devices[1], sizeof devices[1], 0);
}

static void opens_share_one_handle(void)
{
    const char *const names[] = {NULL, fixture.info.name};
    for (size_t i = 0; i < COUNT(names); i++) {
        xfer_device *device = NULL;
        assert_ok(xfer_device_open(names[i], &device));
        assert_ptr_equal(device, fixture.device);
        xfer_device_close(device);
    }
    check_copy(NULL, new_memory(MEMORY_DEVICE, KIB), 0, new_memory(MEMORY_PINNED, KIB), 0, KIB);
}

static void warm_up_reserves_pool_memory(void)
{
    xfer_warm_up_desc desc = {.pinned_bytes = 6 * MIB, .device_bytes = 6 * MIB};
    assert_ok(xfer_trim(fixture.device));
    assert_ok(xfer_device_warm_up(fixture.device, &desc));
    if (stages())
        assert_true(copy_stats().ring_bytes > 0);

    static const xfer_kind kinds[] = {XFER_PINNED, XFER_DEVICE};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        size_t reserved = pool_stats(kinds[i]).reserved_bytes;
        assert_int_equal(pool_stats(kinds[i]).requested_bytes, 0);
        new_buffer(kinds[i], 6 * MIB);
        assert_int_equal(pool_stats(kinds[i]).reserved_bytes, reserved);
    }
}

static bool workers_sleep(void)
{
    worker_census before = count_workers();
    sleep_us(20000);
    worker_census after = count_workers();
    return !before.running && !after.running && before.sleeps == after.sleeps;
}

static void idle_workers_sleep(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, 4 * MIB);
    check_copy(new_queue(), device, 0, new_memory(MEMORY_GUARDED, 4 * MIB), 0, 4 * MIB);
    assert_eventually(workers_sleep());
}

static bool child_is_turned_away(xfer_queue *queue, xfer_fence *fence, const test_memory *device,
                                 const test_memory *raw)
{
    char bytes[8] = "";
    xfer_view host = xfer_view_bytes(bytes, sizeof bytes);
    xfer_view part = slice(device->view, 0, sizeof bytes);
    xfer_device *opened = NULL;
    xfer_buffer *buffer = NULL;
    xfer_queue *another = NULL;
    xfer_lease lease;
    const xfer_status results[] = {
        xfer_device_open(NULL, &opened),
        xfer_alloc(XFER_PINNED, 1, &buffer),
        xfer_queue_create(NULL, &another),
        xfer_copy(host, part),
        xfer_copy_async(queue, part, host),
        xfer_fill(part, "", 1),
        xfer_acquire(NULL, part, XFER_READ, &lease),
        xfer_queue_wait(queue),
        xfer_fence_wait(fence),
        xfer_trim(fixture.device),
    };
    bool refused = strstr(xfer_last_error(), "fork");
    for (size_t i = 0; i < COUNT(results); i++)
        refused &= results[i] == XFER_ERROR_UNSUPPORTED;

    xfer_free(device->buffer);
    refused &= xfer_free_ptr(raw->pointer) == XFER_OK;
    xfer_fence_destroy(fence);
    xfer_queue_destroy(queue);
    xfer_device_close(fixture.device);
    return refused;
}

static void a_forked_child_is_refused_and_harms_nothing(void)
{
    test_memory *src = new_memory(MEMORY_GUARDED, 4 * MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, 4 * MIB);
    test_memory *pinned = new_memory(MEMORY_RAW_PINNED, 4 * MIB);
    xfer_queue *queue = new_queue();
    assert_ok(xfer_copy_async(queue, device->view, src->view));
    assert_ok(xfer_copy_async(queue, pinned->view, device->view));
    xfer_fence *fence = new_fence(queue);

    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        _exit(child_is_turned_away(queue, fence, device, pinned) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    assert_true(child_succeeded(child));
    assert_ok(xfer_fence_wait(fence));
    assert_holds(pinned, src->seed);
    check_copy(queue, device, 0, pinned, 0, 4 * MIB);
}

static const test_case cases[] = {
    TEST(the_named_device_is_the_default),
    TEST(the_list_has_this_device_and_the_host),
    TEST(the_list_stays_within_its_capacity),
    TEST(opens_share_one_handle),
    TEST(warm_up_reserves_pool_memory),
    TEST(idle_workers_sleep),
    TEST(a_forked_child_is_refused_and_harms_nothing),
};

const test_subject devices_subject = SUBJECT("devices", cases);
