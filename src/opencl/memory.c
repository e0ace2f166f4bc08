/* OpenCL buffers, sub-buffers and mappings. */
#include "opencl/internal.h"

/* A mapped pointer need be aligned only for the kernels' types, so pinned memory gets room to move
 * up. NVIDIA's host buffers start at a page. */
static size_t padded_bytes(const xf_context *context, const xf_memory *memory)
{
    bool pad = memory->kind == XFER_PINNED && !context->device.create_buffer_nv;
    return memory->bytes + (pad ? XF_ALIGNMENT : 0);
}

static cl_mem create_buffer(xf_context *context, const xf_memory *memory, cl_int *result)
{
    cl_mem_flags flags = CL_MEM_READ_WRITE;
    if (memory->adopted)
        flags |= CL_MEM_USE_HOST_PTR;
    else if (memory->kind != XFER_DEVICE && context->device.create_buffer_nv)
        /* With the standard flag, NVIDIA would take as much device memory again, and migrate. */
        return context->device.create_buffer_nv(context->handle, flags, XF_MEM_LOCATION_HOST_NV,
                                                memory->bytes, NULL, result);
    else if (memory->kind != XFER_DEVICE)
        flags |= CL_MEM_ALLOC_HOST_PTR;
    return xf_cl.clCreateBuffer(context->handle, flags, padded_bytes(context, memory), memory->host,
                                result);
}

xfer_status xf_opencl_map(xf_context *context, xf_address at, size_t bytes, xfer_access access,
                          void **out)
{
    static const cl_map_flags flags[] = {[XFER_READ] = CL_MAP_READ,
                                         [XFER_WRITE] = CL_MAP_READ | CL_MAP_WRITE,
                                         [XFER_DISCARD] = CL_MAP_WRITE_INVALIDATE_REGION};
    cl_int result = CL_SUCCESS;
    *out = xf_cl.clEnqueueMapBuffer(context->memory_queue, at.window, CL_TRUE, flags[access],
                                    at.offset, bytes, 0, NULL, NULL, &result);
    return xf_opencl_check(result, "clEnqueueMapBuffer");
}

xfer_status xf_opencl_unmap(xf_context *context, void *window, void *mapped)
{
    XF_TRY(XF_CL(clEnqueueUnmapMemObject, context->memory_queue, window, mapped, 0, NULL, NULL));
    return XF_CL(clFinish, context->memory_queue);
}

/* Drivers put off the allocation itself, and its failure, until the first use. Host memory stays
 * mapped. OpenCL promises neither that transfers from it are fast nor that kernels may use it
 * meanwhile; the first was measured, and the second needs `lasting_zero_copy`. */
static xfer_status make_real(xf_context *context, xf_memory *memory)
{
    cl_mem buffer = memory->handle;
    if (memory->adopted)
        return XFER_OK;
    if (memory->kind == XFER_PINNED ||
        (memory->kind == XFER_ZERO_COPY && context->device.lasting_zero_copy)) {
        XF_TRY(xf_opencl_map(context, (xf_address){buffer, 0}, padded_bytes(context, memory),
                             XFER_DISCARD, &memory->mapping));
        memory->host = (char *)memory->mapping + -(uintptr_t)memory->mapping % XF_ALIGNMENT;
        return XFER_OK;
    }
    XF_TRY(XF_CL(clEnqueueMigrateMemObjects, context->memory_queue, 1, &buffer,
                 CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL));
    return XF_CL(clFinish, context->memory_queue);
}

xfer_status xf_opencl_memory_create(xf_context *context, xf_memory *memory)
{
    cl_int result = CL_SUCCESS;
    memory->handle = create_buffer(context, memory, &result);
    xfer_status status = xf_opencl_check(result, "clCreateBuffer");
    /* From this call the general error can only mean a lack of room, which a trim may cure. */
    XF_TRY(result == CL_OUT_OF_RESOURCES ? XFER_ERROR_OUT_OF_MEMORY : status);
    status = make_real(context, memory);
    if (status != XFER_OK)
        xf_cl.clReleaseMemObject(memory->handle);
    return status;
}

void xf_opencl_memory_destroy(xf_context *context, xf_memory *memory)
{
    if (memory->mapping) {
        xf_cl.clEnqueueUnmapMemObject(context->memory_queue, memory->handle, memory->mapping, 0,
                                      NULL, NULL);
        xf_cl.clFinish(context->memory_queue);
    }
    xf_cl.clReleaseMemObject(memory->handle);
}

/* Commands name either a slab or its windows, never both: using a parent while another queue uses
 * one of its sub-buffers is undefined. */
xfer_status xf_opencl_window_create(const xf_memory *memory, size_t offset, size_t bytes,
                                    void **out)
{
    cl_int result = CL_SUCCESS;
    cl_buffer_region region = {offset, bytes};
    *out =
        xf_cl.clCreateSubBuffer(memory->handle, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &result);
    return xf_opencl_check(result, "clCreateSubBuffer");
}

void xf_opencl_window_destroy(void *window)
{
    xf_cl.clReleaseMemObject(window);
}
