/* Buffers over the application's host memory, and its own cl_mem objects. */
#include "core/memory/foreign.h"

#include "core/os/os.h"
#include "opencl/internal.h"

#define MEM_INFO(mem, name, into)                                                                  \
    XF_CL(clGetMemObjectInfo, mem, name, sizeof(__typeof__(into)), &(into), NULL)

/* libxfer's kernels take a buffer to start at a whole unit. */
static unsigned bars_at(const void *host)
{
    return (uintptr_t)host % XF_UNIT ? XF_BARS_KERNELS : 0;
}

/* OpenCL cannot be asked whether it keeps a copy. PoCL never does; the others ask for the device's
 * alignment on a CPU, and for a whole page and whole cache lines on an integrated GPU. */
static bool shares(const xf_context *context, const xf_caps *caps, const xf_memory *memory)
{
    uintptr_t start = (uintptr_t)memory->host;
    if (!(caps->info.features & XFER_FEATURE_SHARED_MEMORY))
        return false;
    if (caps->info.features & XFER_FEATURE_GPU)
        return start % XF_PAGE == 0 && memory->bytes % XF_CACHE_LINE == 0;
    return context->device.pocl || start % xf_max(caps->alignment, 1) == 0;
}

static xfer_status wrap_host(xf_context *context, const xf_caps *caps, bool read_only,
                             xf_wrapped *out)
{
    xf_memory *memory = &out->memory;
    cl_int result = CL_SUCCESS;
    cl_mem_flags flags = CL_MEM_USE_HOST_PTR | (read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE);
    memory->handle =
        xf_cl.clCreateBuffer(context->handle, flags, memory->bytes, memory->host, &result);
    XF_TRY(xf_opencl_check(result, "clCreateBuffer"));
    out->shared = shares(context, caps, memory);
    out->bars = bars_at(memory->host);
    out->pageable = true;
    /* Bytes that nobody writes are always current. */
    if (!read_only && !(out->shared && !(caps->info.features & XFER_FEATURE_GPU)))
        memory->host = NULL;
    return XFER_OK;
}

static unsigned bars_of(cl_mem_flags flags)
{
    return (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY) ? XF_BARS_UPLOADS : 0U) |
           (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) ? XF_BARS_DOWNLOADS : 0U) |
           (flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) ? XF_BARS_KERNELS : 0U);
}

static xfer_status check_handle(const xf_context *context, cl_mem mem)
{
    cl_context owner = NULL;
    cl_mem_object_type type = 0;
    xfer_status status = XF_CL_ASK(clGetMemObjectInfo, mem, CL_MEM_CONTEXT, &owner);
    XF_TRY(status == XFER_ERROR_INVALID ? xf_within("the handle is no cl_mem", status) : status);
    if (owner != context->handle)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "the cl_mem is of another context (%p) than the device's (%p)",
                       (void *)owner, (void *)context->handle);
    XF_TRY(MEM_INFO(mem, CL_MEM_TYPE, type));
    if (type != CL_MEM_OBJECT_BUFFER)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "the cl_mem is an image or a pipe, not a buffer");
    return XFER_OK;
}

static xfer_status wrap_handle(xf_context *context, void *handle, xf_wrapped *out)
{
    cl_mem parent = NULL;
    cl_mem_flags flags = 0;
    cl_mem_flags inherited = 0;
    void *host = NULL;
    XF_TRY(check_handle(context, handle));
    XF_TRY(MEM_INFO(handle, CL_MEM_SIZE, out->memory.bytes));
    XF_TRY(MEM_INFO(handle, CL_MEM_FLAGS, flags));
    XF_TRY(MEM_INFO(handle, CL_MEM_OFFSET, out->offset));
    XF_TRY(MEM_INFO(handle, CL_MEM_ASSOCIATED_MEMOBJECT, parent));
    out->root = parent ? parent : handle;
    XF_TRY(MEM_INFO(out->root, CL_MEM_SIZE, out->root_bytes));
    XF_TRY(MEM_INFO(out->root, CL_MEM_FLAGS, inherited));
    XF_TRY(MEM_INFO(out->root, CL_MEM_HOST_PTR, host));
    XF_TRY(XF_CL(clRetainMemObject, handle));
    out->memory.handle = handle;
    out->bars = bars_of(flags | inherited) | bars_at(host);
    return XFER_OK;
}

const xf_foreign_ops xf_opencl_foreign = {.wrap_host = wrap_host, .wrap_handle = wrap_handle};
