/* The sweep's work with OpenCL's own objects. */
#include "sweep.h"

#include "app_opencl.h"

#include <dlfcn.h>
#include <xfer/opencl.h>

void load_opencl(void)
{
    cl_platform_id platform = NULL;
    cl_uint count = 0;
    require(!xf_opencl_resolve(dlopen(XF_OPENCL_LIBRARY, RTLD_NOW), &cl));
    assert_opencl(cl.clGetPlatformIDs(1, &platform, NULL));
    (void)cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
}

static struct {
    cl_context context;
    cl_command_queue queue;
    cl_mem mem;
    cl_event event;
} own;

static void make_own_objects(xfer_device *device)
{
    cl_device_id id = NULL;
    cl_int error = CL_SUCCESS;
    load_opencl();
    assert_ok(xfer_opencl_device(device, &id));
    own.context = cl.clCreateContext(NULL, 1, &id, NULL, NULL, &error);
    own.queue =
        cl.clCreateCommandQueue(own.context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &error);
    own.mem = cl.clCreateBuffer(own.context, CL_MEM_READ_WRITE, SMALL, NULL, &error);
    assert_opencl(error);
    assert_opencl(cl.clEnqueueMarkerWithWaitList(own.queue, 0, NULL, &own.event));
}

static void release_own_objects(void)
{
    assert_opencl(cl.clFinish(own.queue));
    assert_opencl(cl.clReleaseEvent(own.event));
    assert_opencl(cl.clReleaseMemObject(own.mem));
    assert_opencl(cl.clReleaseCommandQueue(own.queue));
    assert_opencl(cl.clReleaseContext(own.context));
}

static void wrapped_objects(scene *s)
{
    make_own_objects(s->device);
    s->undo = release_own_objects;
    begin_faults(s);
    STEP(xfer_opencl_wrap_context(own.context, NULL, &s->other_device));
    STEP(xfer_opencl_wrap_queue(own.queue, &s->other_queue));
    STEP(xfer_opencl_wrap_event(s->other_device, own.event, &s->fence));
    STEP(xfer_opencl_wrap_mem(s->other_device, own.mem, &s->buffers[0]));
    STEP(xfer_queue_after(s->other_queue, s->fence));
    xfer_view device = xfer_view_of(s->buffers[0]);
    STEP(xfer_copy_async(s->other_queue, device, xfer_view_bytes(source, SMALL)));
    STEP(xfer_copy_async(s->other_queue, xfer_view_bytes(result, SMALL), device));
    STEP(xfer_queue_wait(s->other_queue));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(wrapped_objects, .strategy = "direct")

static const test_case cases[] = {
    TEST_IF(testing_opencl, sweep_wrapped_objects),
};

const test_subject on_opencl_subject = ISOLATED_SUBJECT("on_opencl", cases);
