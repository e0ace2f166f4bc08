/* The device under test, and objects that are released when the test ends. */
#ifndef TEST_FIXTURE_H
#define TEST_FIXTURE_H

#include "app.h"

typedef struct {
    xfer_device *device;
    xfer_device_info info;
    const app_backend *app; /* NULL on the host */
} test_fixture;

extern test_fixture fixture;

/* NULL opens the default device. */
void fixture_open(const char *name);
void fixture_close(void);

/* Ends any hold, waits for the test's queues, then undoes its objects, newest first. */
void fixture_clean_up(void);
void defer(void (*release)(void *), void *object);

xfer_device *new_device(const char *name);
xfer_queue *new_queue_on(xfer_device *device);
xfer_queue *new_queue(void);
xfer_queue *new_independent_queue(void);
xfer_fence *new_fence(xfer_queue *queue);
xfer_buffer *new_buffer(xfer_kind kind, size_t bytes);
xfer_buffer *free_later(xfer_buffer *buffer);

/* The caller frees this one. `queue` may be NULL. */
xfer_buffer *take_buffer(xfer_kind kind, size_t bytes, xfer_queue *queue);

/* Lasts until the test ends. */
void limit_pool(xfer_kind kind, size_t bytes);

xfer_pool_stats pool_stats(xfer_kind kind);
xfer_stats copy_stats(void);
xfer_stats copy_stats_since(xfer_stats before);
bool fence_reached(xfer_fence *fence);

/* Opens a device as xfer_device_open() does, and asserts which one that gave. */
void assert_opens(const char *name, const char *expected);

xfer_backend_info backend_info(xfer_backend backend);

xfer_view slice(xfer_view view, size_t offset, size_t bytes);

/* Blocking when `queue` is NULL; else queued, and waited for. */
void copy_and_wait(xfer_queue *queue, xfer_view dst, xfer_view src);

/* Steps from XFER_AUTO through the kinds that the device has. */
bool next_kind(xfer_kind *kind);

bool has_kind(xfer_kind kind);
bool has_feature(uint64_t feature);
bool has_host_pointer(xfer_kind kind);
bool on_cuda(void);
bool on_opencl(void);
bool on_accelerator(void); /* anything but the host device */

/* An environment variable, unless it is unset or empty. */
const char *setting(const char *name, const char *fallback);

/* What the environment asks of staging. */
size_t staging_cap(void);
bool strategy_is(const char *name);

/* Whether large copies between pageable and device memory must go through a ring. It takes the
 * machine to have two cores, unless XFER_THREADS is set. */
bool stages(void);

/* Whether a queued pageable copy may wait for the work ahead of it. */
bool pageable_copies_may_wait(void);
bool stages_behind_gates(void);

bool on_a_large_gpu(void);

/* That driver reads short stretches of a pageable source during the call, ahead of the
 * application's work, and gets no sub-buffers. */
bool on_nvidia_opencl(void);

/* Whether libxfer's kernels are loaded, and allowed. */
bool uses_kernels(void);
bool kernels_cross_the_link(void);

/* Whether a flip or a transpose is less than a driver call for each row or element. */
bool rearranges_quickly(void);

#endif
