/* The embedded kernels on OpenCL. */
#include "opencl/internal.h"

#include "kernels/embedded.h"

#include <pthread.h>
#include <stdlib.h>

struct xf_opencl_kernels {
    cl_program program;
    cl_kernel handles[XF_KERNEL_COUNT];
    pthread_mutex_t lock; /* A kernel's arguments are shared until it is enqueued. */
};

static xfer_status enqueue(cl_kernel kernel, cl_command_queue queue, const xf_kernel_call *call)
{
    const cl_mem windows[] = {call->dst, call->src, call->table};
    const size_t local = XF_GROUP_THREADS;
    const size_t global = call->groups * local;
    cl_uint index = 0;
    for (; index < sizeof windows / sizeof(cl_mem); index++)
        XF_TRY(XF_CL(clSetKernelArg, kernel, index, sizeof(cl_mem), &windows[index]));
    XF_TRY(XF_CL(clSetKernelArg, kernel, index, sizeof call->arguments, &call->arguments));
    return XF_CL(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
}

xfer_status xf_opencl_launch(xf_context *context, xf_stream *stream, const xf_kernel_call *call)
{
    struct xf_opencl_kernels *kernels = context->kernels;
    pthread_mutex_lock(&kernels->lock);
    xfer_status status = enqueue(kernels->handles[call->kernel], (cl_command_queue)stream, call);
    pthread_mutex_unlock(&kernels->lock);
    return status == XFER_OK ? XF_CL(clFlush, (cl_command_queue)stream) : status;
}

static xfer_status build(xf_context *context, cl_command_queue queue)
{
    struct xf_opencl_kernels *kernels = context->kernels;
    const char *source = (const char *)xf_kernels_source;
    cl_int result = CL_SUCCESS;
    kernels->program = xf_cl.clCreateProgramWithSource(context->handle, 1, &source,
                                                       &xf_kernels_source_bytes, &result);
    XF_TRY(xf_opencl_check(result, "clCreateProgramWithSource"));
    XF_TRY(XF_CL(clBuildProgram, kernels->program, 1, &context->device.id, "-w", NULL, NULL));
    for (xf_kernel kernel = 0; kernel < XF_KERNEL_COUNT; kernel++) {
        kernels->handles[kernel] =
            xf_cl.clCreateKernel(kernels->program, xf_kernel_name(kernel), &result);
        XF_TRY(xf_opencl_check(result, "clCreateKernel"));
        /* Drivers finish compiling at the first launch. One with nothing to do also shows whether
         * the device takes groups of this size. */
        XF_TRY(enqueue(kernels->handles[kernel], queue, &(xf_kernel_call){.groups = 1}));
    }
    return XF_CL(clFinish, queue);
}

xfer_status xf_opencl_kernels_load(xf_context *context)
{
    context->kernels = calloc(1, sizeof *context->kernels);
    if (!context->kernels)
        return XF_NO_MEMORY();
    pthread_mutex_init(&context->kernels->lock, NULL);
    cl_command_queue queue = NULL;
    XF_TRY(xf_opencl_queue_create(context, 0, &queue));
    xfer_status status = build(context, queue);
    xf_cl.clReleaseCommandQueue(queue);
    return status;
}

void xf_opencl_kernels_unload(xf_context *context)
{
    struct xf_opencl_kernels *kernels = context->kernels;
    if (!kernels)
        return;
    for (size_t i = 0; i < XF_KERNEL_COUNT; i++)
        if (kernels->handles[i])
            xf_cl.clReleaseKernel(kernels->handles[i]);
    if (kernels->program)
        xf_cl.clReleaseProgram(kernels->program);
    pthread_mutex_destroy(&kernels->lock);
    free(kernels);
}
