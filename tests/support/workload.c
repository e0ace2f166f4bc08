#include "workload.h"

#include "noise.h"

#include <string.h>

#define BYTES (3 * MIB)

#define STEP(call)                                                                                 \
    do {                                                                                           \
        xfer_status status = (call);                                                               \
        if (status != XFER_OK)                                                                     \
            return status;                                                                         \
    } while (0)

static uint8_t first[BYTES], middle[BYTES], last[BYTES];

typedef struct {
    xfer_device *device;
    xfer_queue *queue;
    xfer_fence *fence;
    xfer_buffer *on_device, *pinned;
} handles;

static xfer_status create(handles *h, xfer_kind kind, xfer_buffer **out)
{
    return xfer_buffer_create(&(xfer_buffer_desc){kind, BYTES, .device = h->device}, out);
}

static xfer_status run_steps(handles *h, const char *device_name)
{
    STEP(xfer_device_open(device_name, &h->device));
    STEP(xfer_queue_create(h->device, &h->queue));
    STEP(create(h, XFER_DEVICE, &h->on_device));
    STEP(create(h, XFER_PINNED, &h->pinned));
    xfer_view device = xfer_view_of(h->on_device);
    xfer_view pinned = xfer_view_of(h->pinned);

    STEP(xfer_copy(device, xfer_view_bytes(first, BYTES)));
    STEP(xfer_copy_async(h->queue, pinned, device));
    STEP(xfer_fill_async(h->queue, device, "", 1));
    STEP(xfer_copy_async(h->queue, device, pinned));
    STEP(xfer_copy_async(h->queue, xfer_view_bytes(middle, BYTES), device));
    STEP(xfer_fill_async(h->queue, device, "", 1));
    STEP(xfer_copy_async(h->queue, device, xfer_view_bytes(middle, BYTES)));
    STEP(xfer_fence_create(h->queue, &h->fence));
    STEP(xfer_fence_wait(h->fence));

    xfer_lease lease;
    STEP(xfer_acquire(NULL, device, XFER_WRITE, &lease));
    STEP(xfer_release(&lease));
    return xfer_copy(xfer_view_bytes(last, BYTES), device);
}

xfer_status run_workload(const char *device_name)
{
    handles h = {0};
    size_t seed = noise_fresh();
    noise_write(first, BYTES, seed);
    xfer_status status = run_steps(&h, device_name);
    bool explained = strncmp(xfer_last_error(), "xfer_", strlen("xfer_")) == 0;

    xfer_free(h.on_device);
    xfer_free(h.pinned);
    xfer_fence_destroy(h.fence);
    xfer_queue_destroy(h.queue);
    xfer_device_close(h.device);
    if (status == XFER_OK)
        assert_noise(last, BYTES, seed);
    else
        require(explained);
    return status;
}
