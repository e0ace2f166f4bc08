#include "leasing.h"

#include "model.h"

#include <string.h>

#if XFER_HAVE_CUDA
#include "app_cuda.h"
#endif
#if XFER_HAVE_OPENCL
#include "app_opencl.h"
#endif

xfer_lease acquire(xfer_queue *queue, xfer_view view, xfer_access access)
{
    xfer_lease lease;
    assert_ok(xfer_acquire(queue, view, access, &lease));
    require(queue && on_opencl() ? lease.handle : lease.ptr);
    return lease;
}

void release(xfer_lease lease)
{
    assert_ok(xfer_release(&lease));
}

xfer_buffer *new_auto(xfer_buffer_desc desc)
{
    xfer_buffer *buffer = NULL;
    desc.device = fixture.device;
    assert_ok(xfer_buffer_create(&desc, &buffer));
    return free_later(buffer);
}

xfer_placement placement_of(xfer_buffer *buffer)
{
    xfer_placement placement;
    assert_ok(xfer_buffer_get_placement(buffer, &placement));
    require(placement.reason && strchr(placement.reason, '.'));
    return placement;
}

bool is_discrete(void)
{
    return !has_feature(XFER_FEATURE_SHARED_MEMORY);
}

uint64_t bytes_moved(void)
{
    xfer_stats stats = copy_stats();
    return stats.direct.bytes + stats.staged.bytes + stats.cpu.bytes + stats.kernel.bytes;
}

static void transfer_run(xfer_queue *queue, xfer_lease lease, ptrdiff_t at, uint8_t *bytes,
                         size_t count, bool writes)
{
    if (!queue || !on_accelerator()) {
        uint8_t *leased = (uint8_t *)lease.ptr + at;
        memcpy(writes ? leased : bytes, writes ? bytes : leased, count);
        return;
    }
#if XFER_HAVE_CUDA
    if (on_cuda()) {
        CUstream stream = fixture.app->stream_of(queue);
        CUdeviceptr address = (uintptr_t)lease.ptr + (size_t)at;
        assert_cuda_in_context(writes ? cu.cuMemcpyHtoDAsync(address, bytes, count, stream)
                                      : cu.cuMemcpyDtoHAsync(bytes, address, count, stream));
    }
#endif
#if XFER_HAVE_OPENCL
    if (on_opencl()) {
        cl_command_queue stream = fixture.app->stream_of(queue);
        size_t offset = lease.offset + (size_t)at;
        assert_opencl(writes ? cl.clEnqueueWriteBuffer(stream, lease.handle, CL_FALSE, offset,
                                                       count, bytes, 0, NULL, NULL)
                             : cl.clEnqueueReadBuffer(stream, lease.handle, CL_FALSE, offset, count,
                                                      bytes, 0, NULL, NULL));
    }
#endif
}

void transfer(xfer_queue *queue, xfer_lease lease, xfer_view view, uint8_t *bytes, bool writes)
{
    size_t payload = payload_of(view);
    size_t run = view.elem_size;
    for (size_t axis = 0; axis < view.axes && view.stride[axis] == (ptrdiff_t)run; axis++) {
        run *= view.extent[axis];
        view.extent[axis] = 1;
    }
    view.elem_size = 1;
    cursor c = {.view = view};
    for (size_t done = 0; done < payload; done += run)
        transfer_run(queue, lease, next_byte(&c), bytes + done, run, writes);
}

static uint8_t *pass_through(xfer_queue *queue, xfer_view view, const size_t *seed)
{
    uint8_t *bytes = xfer_host_ptr(new_buffer(XFER_PINNED, payload_of(view)));
    if (seed)
        noise_write(bytes, payload_of(view), *seed);
    xfer_lease lease = acquire(queue, view, seed ? XFER_DISCARD : XFER_READ);
    transfer(queue, lease, view, bytes, seed != NULL);
    release(lease);
    return bytes;
}

void write_noise(xfer_queue *queue, xfer_view view, size_t seed)
{
    pass_through(queue, view, &seed);
}

const uint8_t *read_view(xfer_queue *queue, xfer_view view)
{
    return pass_through(queue, view, NULL);
}
