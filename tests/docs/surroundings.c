#include "docs.h"

#include <string.h>

static xfer_status expected;

xfer_status noted(xfer_status status)
{
    if (status == expected)
        expected = XFER_OK;
    else if (status != XFER_OK)
        fail_test("%s", xfer_last_error());
    return status;
}

void expect_failure(xfer_status status)
{
    expected = status;
}

void *new_noise(size_t bytes, size_t seed)
{
    void *data = malloc(bytes);
    require(data);
    defer(free, data);
    noise_write(data, bytes, seed);
    return data;
}

xfer_buffer *new_noisy_buffer(size_t seed)
{
    xfer_buffer *buffer = new_buffer(XFER_DEVICE, BYTES);
    xfer_copy(xfer_view_of(buffer), xfer_view_bytes(new_noise(BYTES, seed), BYTES));
    return buffer;
}

void assert_buffer_is_noise(xfer_buffer *buffer, size_t seed)
{
    void *seen = new_noise(BYTES, seed + 1);
    xfer_copy(xfer_view_bytes(seen, BYTES), xfer_view_of(buffer));
    assert_noise(seen, BYTES, seed);
}

void launch(xfer_queue *queue, xfer_buffer *out, xfer_buffer *in)
{
    xfer_copy_async(queue, xfer_view_of(out), xfer_view_of(in));
}

void launch_on_leases(xfer_queue *queue, const xfer_lease *out, const xfer_lease *in, size_t bytes)
{
    switch (fixture.info.backend) {
#if XFER_HAVE_CUDA
    case XFER_BACKEND_CUDA:
        launch_on_cuda(queue, out, in, bytes);
        break;
#endif
#if XFER_HAVE_OPENCL
    case XFER_BACKEND_OPENCL:
        launch_on_opencl(queue, out, in, bytes);
        break;
#endif
    default:
        (void)queue;
        memcpy(out->ptr, in->ptr, bytes);
    }
}
