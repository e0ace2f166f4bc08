#include "app_opencl.h"

#include "core/os/symbol.h"
#include "fixture.h"
#include "process.h"

#include <pthread.h>
#include <stdlib.h>
#include <xfer/opencl.h>

xf_opencl_api cl;
opencl_extras cl_extra;

static cl_context context;
static cl_command_queue own;
static cl_mem scratch;

static void start(xfer_device *device)
{
    void *library = dlopen(XF_OPENCL_LIBRARY, RTLD_NOW);
    require(library);
    opencl_extras *api = &cl_extra;
    const char *missing = xf_opencl_resolve(library, &cl);
    TEST_OPENCL_EXTRAS(XF_RESOLVE_REQUIRED)
    require(!missing);

    cl_device_id id = NULL;
    assert_ok(xfer_opencl_context(device, &context));
    assert_ok(xfer_opencl_device(device, &id));
    own = cl.clCreateCommandQueue(context, id, 0, NULL);
    scratch = cl.clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(cl_uint), NULL, NULL);
    require(own && scratch);
}

static void stop(void)
{
    assert_opencl(cl.clReleaseMemObject(scratch));
    assert_opencl(cl.clReleaseCommandQueue(own));
}

static void *stream_of(xfer_queue *queue)
{
    cl_command_queue stream = NULL;
    assert_ok(xfer_opencl_queue(queue, &stream));
    return stream;
}

static void *own_stream(void)
{
    return own;
}

static void finish(void *stream)
{
    assert_opencl(cl.clFinish(stream));
}

static cl_mem mem_of(xfer_buffer *buffer)
{
    cl_mem mem = NULL;
    assert_ok(xfer_opencl_mem(buffer, &mem));
    return mem;
}

static void upload(void *stream, xfer_buffer *buffer, const void *host, size_t bytes)
{
    assert_opencl(
        cl.clEnqueueWriteBuffer(stream, mem_of(buffer), CL_FALSE, 0, bytes, host, 0, NULL, NULL));
}

static void download(void *stream, void *host, xfer_buffer *buffer, size_t bytes)
{
    assert_opencl(
        cl.clEnqueueReadBuffer(stream, mem_of(buffer), CL_FALSE, 0, bytes, host, 0, NULL, NULL));
}

/* OpenCL has no host functions, so a thread waits for a marker and then sets a user event. */
typedef struct {
    void (*function)(void *);
    void *argument;
    cl_event turn, done;
    pthread_t thread;
} host_call;

/* A driver may keep other threads out while one waits. */
static void poll_until_complete(cl_event event)
{
    cl_int state = CL_QUEUED;
    while (cl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                             NULL) == CL_SUCCESS &&
           state > CL_COMPLETE)
        sleep_us(100);
    cl.clWaitForEvents(1, &event);
}

static void *run_host_call(void *argument)
{
    host_call *call = argument;
    poll_until_complete(call->turn);
    call->function(call->argument);
    cl_extra.clSetUserEventStatus(call->done, CL_COMPLETE);
    return NULL;
}

static void release_host_call(void *argument)
{
    host_call *call = argument;
    pthread_join(call->thread, NULL);
    assert_opencl(cl.clReleaseEvent(call->turn));
    assert_opencl(cl.clReleaseEvent(call->done));
    free(call);
}

static void call_on_host(void *stream, void (*function)(void *), void *argument)
{
    static const cl_uint word;
    host_call *call = malloc(sizeof *call);
    require(call);
    *call = (host_call){function, argument, .done = cl_extra.clCreateUserEvent(context, NULL)};
    require(call->done);
    assert_opencl(cl.clEnqueueMarkerWithWaitList(stream, 0, NULL, &call->turn));
    assert_opencl(cl.clFlush(stream));
    require(pthread_create(&call->thread, NULL, run_host_call, call) == 0);
    defer(release_host_call, call);
    assert_opencl(cl.clEnqueueWriteBuffer(stream, scratch, CL_FALSE, 0, sizeof word, &word, 1,
                                          &call->done, NULL));
}

const app_backend app_on_opencl = {
    .start = start,
    .stop = stop,
    .stream_of = stream_of,
    .own_stream = own_stream,
    .finish = finish,
    .upload = upload,
    .download = download,
    .call_on_host = call_on_host,
};
