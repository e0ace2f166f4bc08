/* OpenCL. The program is built in libxfer's context, so it can take libxfer's cl_mem objects. */
#include "backend.h"
#include "opencl_support.h"

#include <pthread.h>

static opencl_kernel built;
static size_t largest_group;

/* Arguments are part of the kernel object, so setting them and enqueueing must be one step. */
static pthread_mutex_t kernel_lock = PTHREAD_MUTEX_INITIALIZER;

static cl_command_queue textbook_queue;
static cl_mem textbook[ARG_COUNT];

static bool build_kernel(xfer_device *device, const xfer_device_info *info)
{
    (void)info;
    if (!opencl_kernel_build(&built, device, "correct_frame"))
        return false;
    cl_int error = clGetKernelWorkGroupInfo(built.kernel, built.device, CL_KERNEL_WORK_GROUP_SIZE,
                                            sizeof largest_group, &largest_group, NULL);
    return cl_ok(error, "clGetKernelWorkGroupInfo");
}

static void release_kernel(void)
{
    opencl_kernel_release(&built);
}

static bool run_kernel(cl_command_queue queue, const cl_mem args[ARG_COUNT], grid shape)
{
    size_t group_size = shape.threads < largest_group ? shape.threads : largest_group;
    size_t items = shape.groups * group_size;
    cl_int error = CL_SUCCESS;
    pthread_mutex_lock(&kernel_lock);
    for (cl_uint i = 0; i < ARG_COUNT && error == CL_SUCCESS; i++)
        error = clSetKernelArg(built.kernel, i, sizeof(cl_mem), &args[i]);
    if (error == CL_SUCCESS)
        error = clEnqueueNDRangeKernel(queue, built.kernel, 1, NULL, &items, &group_size, 0, NULL,
                                       NULL);
    pthread_mutex_unlock(&kernel_lock);
    return cl_ok(error, "launching correct_frame");
}

/* The leases are of whole buffers, so their offsets are 0. */
static bool launch(xfer_queue *queue, const xfer_lease args[ARG_COUNT], grid shape)
{
    const cl_mem mems[ARG_COUNT] = {args[ARG_OUT].handle, args[ARG_IN].handle,
                                    args[ARG_CORRECTION].handle};
    cl_command_queue native;
    return xfer_ok(xfer_opencl_queue(queue, &native)) && run_kernel(native, mems, shape);
}

static bool textbook_upload(int arg, const void *from, size_t bytes)
{
    return cl_ok(
        clEnqueueWriteBuffer(textbook_queue, textbook[arg], CL_TRUE, 0, bytes, from, 0, NULL, NULL),
        "clEnqueueWriteBuffer");
}

static bool textbook_open(const correction *c, size_t frame_bytes)
{
    cl_int error;
    textbook_queue = clCreateCommandQueue(built.context, built.device, 0, &error);
    if (!cl_ok(error, "clCreateCommandQueue"))
        return false;
    for (int i = 0; i < ARG_COUNT && error == CL_SUCCESS; i++)
        textbook[i] = clCreateBuffer(built.context, CL_MEM_READ_WRITE,
                                     i == ARG_CORRECTION ? sizeof *c : frame_bytes, NULL, &error);
    return cl_ok(error, "clCreateBuffer") && textbook_upload(ARG_CORRECTION, c, sizeof *c);
}

static bool textbook_correct(image *out, const image *in)
{
    return textbook_upload(ARG_IN, in->pixels, image_bytes(in)) &&
           run_kernel(textbook_queue, textbook, full_grid(in)) &&
           cl_ok(clEnqueueReadBuffer(textbook_queue, textbook[ARG_OUT], CL_TRUE, 0,
                                     image_bytes(out), out->pixels, 0, NULL, NULL),
                 "clEnqueueReadBuffer");
}

static void textbook_close(void)
{
    for (int i = 0; i < ARG_COUNT; i++) {
        if (textbook[i])
            clReleaseMemObject(textbook[i]);
        textbook[i] = NULL;
    }
    if (textbook_queue)
        clReleaseCommandQueue(textbook_queue);
    textbook_queue = NULL;
}

const backend opencl_backend = {
    .open = build_kernel,
    .close = release_kernel,
    .launch = launch,
    .textbook_copies = "clEnqueueWrite/ReadBuffer",
    .textbook_open = textbook_open,
    .textbook_correct = textbook_correct,
    .textbook_close = textbook_close,
};
