#include "app_cuda.h"

#include "core/os/symbol.h"
#include "fixture.h"

#include <xfer/cuda.h>

xf_cuda_api cu;
cuda_extras cu_extra;

static CUcontext context;
static CUstream own;

void cuda_push(void)
{
    assert_cuda(cu.cuCtxPushCurrent(context));
}

void cuda_pop(void)
{
    CUcontext popped = NULL;
    assert_cuda(cu.cuCtxPopCurrent(&popped));
}

static void start(xfer_device *device)
{
    void *library = dlopen(XF_CUDA_LIBRARY, RTLD_NOW);
    require(library);
    cuda_extras *api = &cu_extra;
    const char *missing = xf_cuda_resolve(library, &cu);
    TEST_CUDA_EXTRAS(XF_RESOLVE_REQUIRED)
    require(!missing);

    assert_ok(xfer_cuda_context(device, &context));
    assert_cuda_in_context(cu.cuStreamCreate(&own, CU_STREAM_NON_BLOCKING));
}

static void stop(void)
{
    /* After a sticky error this reports it, and destroys the stream all the same. */
    cuda_push();
    cu.cuStreamDestroy(own);
    cuda_pop();
}

static void *stream_of(xfer_queue *queue)
{
    CUstream stream = NULL;
    assert_ok(xfer_cuda_stream(queue, &stream));
    return stream;
}

static void *own_stream(void)
{
    return own;
}

static void finish(void *stream)
{
    assert_cuda_in_context(cu.cuStreamSynchronize(stream));
}

static void release_stream(void *stream)
{
    finish(stream);
    assert_cuda_in_context(cu.cuStreamDestroy(stream));
}

CUstream cuda_new_stream(unsigned flags)
{
    CUstream stream = NULL;
    assert_cuda_in_context(cu.cuStreamCreate(&stream, flags));
    defer(release_stream, stream);
    return stream;
}

static void release_context(void *created)
{
    assert_cuda(cu_extra.cuCtxDestroy(created));
}

CUcontext cuda_new_context(void)
{
    CUcontext created = NULL;
    assert_cuda(cu_extra.cuCtxCreate_v2(&created, 0, fixture.info.ordinal));
    cuda_pop();
    defer(release_context, created);
    return created;
}

static void *new_stream(void)
{
    return cuda_new_stream(CU_STREAM_NON_BLOCKING);
}

void cuda_begin_capture(CUstream stream, CUstreamCaptureMode mode)
{
    assert_cuda_in_context(cu_extra.cuStreamBeginCapture(stream, mode));
}

void assert_capture_survived(CUstream stream)
{
    CUgraph graph = NULL;
    assert_cuda_in_context(cu_extra.cuStreamEndCapture(stream, &graph));
    assert_cuda_in_context(cu_extra.cuGraphDestroy(graph));
}

static CUdeviceptr address_of(xfer_buffer *buffer)
{
    void *address = NULL;
    assert_ok(xfer_cuda_ptr(buffer, &address));
    return (CUdeviceptr)address;
}

static void upload(void *stream, xfer_buffer *buffer, const void *host, size_t bytes)
{
    assert_cuda_in_context(cu.cuMemcpyHtoDAsync(address_of(buffer), host, bytes, stream));
}

static void download(void *stream, void *host, xfer_buffer *buffer, size_t bytes)
{
    assert_cuda_in_context(cu.cuMemcpyDtoHAsync(host, address_of(buffer), bytes, stream));
}

static void call_on_host(void *stream, void (*function)(void *), void *argument)
{
    assert_cuda_in_context(cu_extra.cuLaunchHostFunc(stream, function, argument));
}

const app_backend app_on_cuda = {
    .start = start,
    .stop = stop,
    .stream_of = stream_of,
    .own_stream = own_stream,
    .new_stream = new_stream,
    .finish = finish,
    .upload = upload,
    .download = download,
    .call_on_host = call_on_host,
};
