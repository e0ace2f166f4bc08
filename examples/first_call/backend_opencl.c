/* OpenCL. Its start-up is in plain sight, but its events hide it just as well: they need a queue,
 * and a queue needs a context. */
#include "backend.h"
#include "opencl_support.h"

#include <string.h>

enum { MOST_LISTED = 16 };

static const char *model;
static xfer_device *libxfer_device;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_event before;

static void choose(const xfer_device_info *info, xfer_device *opened)
{
    model = info->model;
    libxfer_device = opened;
}

static void release_all(void)
{
    if (before)
        clReleaseEvent(before);
    if (queue)
        clReleaseCommandQueue(queue);
    if (context && !libxfer_device)
        clReleaseContext(context);
}

static bool find_on(cl_platform_id platform)
{
    cl_device_id ids[MOST_LISTED];
    cl_uint count = 0;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_LISTED, ids, &count);
    for (cl_uint i = 0; i < count && i < MOST_LISTED; i++) {
        char name[256] = "";
        device = ids[i];
        clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
        if (strncmp(name, model, strlen(model)) == 0)
            return true;
    }
    return false;
}

/* The first device of the chosen model. */
static bool find_device(void)
{
    cl_platform_id platforms[MOST_LISTED];
    cl_uint count = 0;
    if (!cl_ok(clGetPlatformIDs(MOST_LISTED, platforms, &count), "clGetPlatformIDs"))
        return false;
    for (cl_uint i = 0; i < count && i < MOST_LISTED; i++)
        if (find_on(platforms[i]))
            return true;
    return FAIL("OpenCL lists no %s", model);
}

static bool start(void)
{
    if (context)
        return true;
    if (libxfer_device)
        return xfer_ok(xfer_opencl_device(libxfer_device, &device)) &&
               xfer_ok(xfer_opencl_context(libxfer_device, &context));
    if (!find_device())
        return false;
    cl_int error;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    return cl_ok(error, "clCreateContext");
}

/* A buffer gets its memory only when it is used, which the migration stands for. */
static bool allocate_and_free(size_t bytes)
{
    cl_int error;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    if (!cl_ok(error, "clCreateBuffer"))
        return false;
    error = clEnqueueMigrateMemObjects(queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
                                       0, NULL, NULL);
    bool ok = cl_ok(error, "clEnqueueMigrateMemObjects") && cl_ok(clFinish(queue), "clFinish");
    return cl_ok(clReleaseMemObject(buffer), "clReleaseMemObject") && ok;
}

static bool make_queue(void)
{
    if (!start())
        return false;
    cl_int error;
    queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &error);
    return cl_ok(error, "clCreateCommandQueue");
}

static bool mark(cl_event *out)
{
    return cl_ok(clEnqueueMarkerWithWaitList(queue, 0, NULL, out), "clEnqueueMarkerWithWaitList") &&
           cl_ok(clFlush(queue), "clFlush");
}

static bool start_events(void)
{
    if (before)
        clReleaseEvent(before);
    before = NULL;
    return mark(&before);
}

static bool end_of(cl_event event, cl_ulong *ns)
{
    return cl_ok(clWaitForEvents(1, &event), "clWaitForEvents") &&
           cl_ok(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof *ns, ns, NULL),
                 "clGetEventProfilingInfo");
}

static bool stop_events(double *seconds)
{
    cl_event after = NULL;
    cl_ulong from = 0, to = 0;
    bool ok = mark(&after) && end_of(after, &to) && end_of(before, &from);
    if (after)
        clReleaseEvent(after);
    *seconds = 1e-9 * (double)(cl_long)(to - from);
    return ok;
}

const backend opencl_backend = {
    .pair_name = "clCreateBuffer, a first use and clReleaseMemObject",
    .start_name = "context",
    .choose = choose,
    .close = release_all,
    .start = start,
    .allocate_and_free = allocate_and_free,
    .make_events = make_queue,
    .start_events = start_events,
    .stop_events = stop_events,
};
