#include "fixture.h"

#include "hold.h"

#include <stdlib.h>
#include <string.h>

test_fixture fixture;

static struct {
    void (*release)(void *);
    void *object;
} deferred[2048];
static size_t deferred_count;

static const app_backend *app_of(xfer_backend backend)
{
    static const app_backend *const apps[XFER_BACKEND_HOST + 1] = {
#if XFER_HAVE_CUDA
        [XFER_BACKEND_CUDA] = &app_on_cuda,
#endif
#if XFER_HAVE_OPENCL
        [XFER_BACKEND_OPENCL] = &app_on_opencl,
#endif
        [XFER_BACKEND_HOST] = NULL,
    };
    return apps[backend];
}

void fixture_open(const char *name)
{
    assert_ok(xfer_device_open(name, &fixture.device));
    assert_ok(xfer_device_get_info(fixture.device, &fixture.info));
    fixture.app = app_of(fixture.info.backend);
    if (fixture.app)
        fixture.app->start(fixture.device);
}

void fixture_close(void)
{
    fixture_clean_up();
    if (fixture.app)
        fixture.app->stop();
    xfer_device_close(fixture.device);
    fixture = (test_fixture){0};
}

void defer(void (*release)(void *), void *object)
{
    require(deferred_count < COUNT(deferred));
    deferred[deferred_count].release = release;
    deferred[deferred_count++].object = object;
}

static void release_device(void *device)
{
    xfer_device_close(device);
}

static void release_queue(void *queue)
{
    xfer_queue_destroy(queue);
}

static void release_fence(void *fence)
{
    xfer_fence_destroy(fence);
}

static void release_buffer(void *buffer)
{
    xfer_free(buffer);
}

static void restore_limit(void *kind)
{
    assert_ok(xfer_pool_set_limit(fixture.device, (xfer_kind)(uintptr_t)kind, 0));
}

void fixture_clean_up(void)
{
    hold_abandon();
    /* A test that failed may have left copies running over memory that is about to go. */
    for (size_t i = 0; i < deferred_count; i++)
        if (deferred[i].release == release_queue)
            (void)xfer_queue_wait(deferred[i].object);
    while (deferred_count) {
        deferred_count--;
        deferred[deferred_count].release(deferred[deferred_count].object);
    }
}

xfer_device *new_device(const char *name)
{
    xfer_device *device = NULL;
    assert_ok(xfer_device_open(name, &device));
    defer(release_device, device);
    return device;
}

xfer_queue *new_queue_on(xfer_device *device)
{
    xfer_queue *queue = NULL;
    assert_ok(xfer_queue_create(device, &queue));
    defer(release_queue, queue);
    return queue;
}

xfer_queue *new_queue(void)
{
    return new_queue_on(fixture.device);
}

xfer_queue *new_independent_queue(void)
{
    xfer_queue *queue = NULL;
    xfer_queue_desc desc = {.device = fixture.device, .independent = true};
    assert_ok(xfer_queue_create_with(&desc, &queue));
    defer(release_queue, queue);
    return queue;
}

xfer_fence *new_fence(xfer_queue *queue)
{
    xfer_fence *fence = NULL;
    assert_ok(xfer_fence_create(queue, &fence));
    defer(release_fence, fence);
    return fence;
}

xfer_buffer *take_buffer(xfer_kind kind, size_t bytes, xfer_queue *queue)
{
    xfer_buffer *buffer = NULL;
    xfer_buffer_desc desc = {
        .kind = kind, .bytes = bytes, .device = fixture.device, .queue = queue};
    assert_ok(xfer_buffer_create(&desc, &buffer));
    return buffer;
}

xfer_buffer *free_later(xfer_buffer *buffer)
{
    defer(release_buffer, buffer);
    return buffer;
}

xfer_buffer *new_buffer(xfer_kind kind, size_t bytes)
{
    return free_later(take_buffer(kind, bytes, NULL));
}

void limit_pool(xfer_kind kind, size_t bytes)
{
    defer(restore_limit, (void *)(uintptr_t)kind);
    assert_ok(xfer_pool_set_limit(fixture.device, kind, bytes));
}

xfer_pool_stats pool_stats(xfer_kind kind)
{
    xfer_pool_stats stats;
    assert_ok(xfer_pool_get_stats(fixture.device, kind, &stats));
    return stats;
}

xfer_stats copy_stats(void)
{
    xfer_stats stats;
    assert_ok(xfer_get_stats(fixture.device, &stats));
    return stats;
}

xfer_stats copy_stats_since(xfer_stats before)
{
    xfer_stats stats = copy_stats();
    stats.direct.calls -= before.direct.calls;
    stats.direct.bytes -= before.direct.bytes;
    stats.staged.calls -= before.staged.calls;
    stats.staged.bytes -= before.staged.bytes;
    stats.cpu.calls -= before.cpu.calls;
    stats.cpu.bytes -= before.cpu.bytes;
    stats.kernel.calls -= before.kernel.calls;
    stats.kernel.bytes -= before.kernel.bytes;
    return stats;
}

bool fence_reached(xfer_fence *fence)
{
    bool reached = false;
    assert_ok(xfer_fence_poll(fence, &reached));
    return reached;
}

void assert_opens(const char *name, const char *expected)
{
    xfer_device *device = NULL;
    xfer_device_info info;
    assert_ok(xfer_device_open(name, &device));
    assert_ok(xfer_device_get_info(device, &info));
    xfer_device_close(device);
    assert_string_equal(info.name, expected);
}

xfer_backend_info backend_info(xfer_backend backend)
{
    xfer_backend_info info;
    assert_ok(xfer_backend_get_info(backend, &info));
    return info;
}

xfer_view slice(xfer_view view, size_t offset, size_t bytes)
{
    return xfer_view_crop(view, (xfer_dim3){offset, 0, 0}, (xfer_dim3){bytes, 1, 1});
}

void copy_and_wait(xfer_queue *queue, xfer_view dst, xfer_view src)
{
    if (queue) {
        assert_ok(xfer_copy_async(queue, dst, src));
        assert_ok(xfer_queue_wait(queue));
    } else {
        assert_ok(xfer_copy(dst, src));
    }
}

/* Asked afresh, since a feature can be withdrawn when the driver first refuses it. */
bool has_feature(uint64_t feature)
{
    xfer_device_info info;
    assert_ok(xfer_device_get_info(fixture.device, &info));
    return info.features & feature;
}

bool has_kind(xfer_kind kind)
{
    return kind != XFER_ZERO_COPY || has_feature(XFER_FEATURE_ZERO_COPY);
}

bool next_kind(xfer_kind *kind)
{
    do
        ++*kind;
    while (!has_kind(*kind));
    describe_case("%s memory", xfer_kind_name(*kind));
    return *kind <= XFER_DEVICE;
}

bool has_host_pointer(xfer_kind kind)
{
    return kind == XFER_ZERO_COPY ? has_feature(XFER_FEATURE_ZERO_COPY_POINTER)
                                  : kind != XFER_DEVICE;
}

bool on_cuda(void)
{
    return fixture.info.backend == XFER_BACKEND_CUDA;
}

bool on_opencl(void)
{
    return fixture.info.backend == XFER_BACKEND_OPENCL;
}

bool on_accelerator(void)
{
    return fixture.info.backend != XFER_BACKEND_HOST;
}

const char *setting(const char *name, const char *fallback)
{
    const char *text = getenv(name);
    return text && *text ? text : fallback;
}

size_t staging_cap(void)
{
    return strtoul(setting("XFER_STAGING_MIB", "256"), NULL, 10) * MIB;
}

bool strategy_is(const char *name)
{
    return strcmp(setting("XFER_STRATEGY", "auto"), name) == 0;
}

bool stages(void)
{
    bool pays =
        !has_feature(XFER_FEATURE_SHARED_MEMORY) && strcmp(setting("XFER_THREADS", ""), "1") != 0;
    return on_accelerator() && staging_cap() >= 2 * MIB &&
           (strategy_is("staged") || (!strategy_is("direct") && pays));
}

bool pageable_copies_may_wait(void)
{
    bool rings_to_spare = staging_cap() >= 128 * MIB;
    return on_cuda() &&
           (strategy_is("direct") || !rings_to_spare || !has_feature(XFER_FEATURE_QUEUED_STAGING));
}

bool stages_behind_gates(void)
{
    return on_cuda() && !pageable_copies_may_wait();
}

bool on_a_large_gpu(void)
{
    return !has_feature(XFER_FEATURE_SHARED_MEMORY) && fixture.info.max_buffer_bytes >= 8 * GIB;
}

bool on_nvidia_opencl(void)
{
    return on_opencl() && strstr(fixture.info.model, "NVIDIA");
}

bool uses_kernels(void)
{
    return has_feature(XFER_FEATURE_KERNELS) && !strategy_is("direct");
}

bool kernels_cross_the_link(void)
{
    return uses_kernels() && !strategy_is("staged");
}

bool rearranges_quickly(void)
{
    return !on_accelerator() || uses_kernels();
}
