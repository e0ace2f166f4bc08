/* From a tensor to a buffer over its memory, and a view of that. */
#include "core/copy/operand.h"
#include "core/memory/buffer.h"
#include "core/memory/loan.h"
#include "dlpack/types.h"

#include <stdlib.h>
#include <xfer/dlpack.h>

/* Its origin is left at 0. */
static xfer_status shape_of(const DLTensor *tensor, xfer_view *view, xf_reach *reach)
{
    if (tensor->ndim < 0 || tensor->ndim > XFER_MAX_AXES)
        return XF_FAIL(tensor->ndim < 0 ? XFER_ERROR_INVALID : XFER_ERROR_UNSUPPORTED,
                       "the tensor has %d dimensions, not 0 to %d", tensor->ndim, XFER_MAX_AXES);
    if (tensor->ndim && !tensor->shape)
        return XF_FAIL(XFER_ERROR_INVALID, "the tensor's shape is NULL");
    size_t size = 0;
    XF_TRY(xf_dlpack_elem_size(tensor->dtype, &size));
    size_t ndim = (size_t)tensor->ndim;
    *view = (xfer_view){.elem_size = size,
                        .axes = (uint32_t)xf_max(ndim, 1),
                        .extent = {1},
                        .stride = {(ptrdiff_t)size}};
    int64_t packed = 1;
    for (size_t axis = 0; axis < ndim; axis++) {
        size_t dimension = ndim - 1 - axis;
        int64_t extent = tensor->shape[dimension];
        /* Producers put anything in a stride that is never taken. */
        int64_t stride = tensor->strides && extent > 1 ? tensor->strides[dimension] : packed;
        if (extent < 0)
            return XF_FAIL(XFER_ERROR_INVALID, "dimension %zu has a negative extent", dimension);
        if (__builtin_mul_overflow(stride, size, &view->stride[axis]) ||
            __builtin_mul_overflow(packed, extent, &packed))
            return XF_FAIL(XFER_ERROR_INVALID, "dimension %zu overflows", dimension);
        view->extent[axis] = (size_t)extent;
    }
    return xf_view_check(view, reach);
}

static xfer_status over_handle(xfer_device *device, const DLTensor *tensor, const xf_reach *reach,
                               xfer_buffer **out, xfer_view *view)
{
    XF_TRY(xf_loan_of_handle(XFER_BACKEND_OPENCL, device, tensor->data, out));
    size_t bytes = (*out)->bytes;
    uint64_t low = tensor->byte_offset - reach->below;
    view->origin = tensor->byte_offset;
    if (tensor->byte_offset >= reach->below && low <= bytes && reach->span <= bytes - low)
        return XFER_OK;
    xfer_free(*out);
    *out = NULL;
    return XF_FAIL(XFER_ERROR_INVALID,
                   "a tensor that spans %zu bytes from offset %td runs outside its cl_mem of %zu",
                   reach->span, (ptrdiff_t)low, bytes);
}

static xfer_status check_place(const DLTensor *tensor, const xf_operand *at)
{
    DLDeviceType type = tensor->device.device_type;
    bool wants_cuda = type == kDLCUDA || type == kDLCUDAManaged;
    if (wants_cuda ? at->home.backend != XFER_BACKEND_CUDA || !(at->on_device || at->pinned)
                   : !at->host)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "the tensor's device type is %d, but %p is not %s memory", (int)type,
                       tensor->data, wants_cuda ? "CUDA" : "host");
    if (type == kDLCUDA && !at->host && at->home.ordinal != tensor->device.device_id)
        return XF_FAIL(XFER_ERROR_INVALID, "the tensor's device id is %d, but %p is on cuda:%d",
                       tensor->device.device_id, tensor->data, at->home.ordinal);
    return XFER_OK;
}

/* `at` starts at the lowest byte. */
static xfer_status over_operand(xfer_device *device, xf_operand *at, xfer_buffer **out)
{
    if (xf_operand_seen_from(at, device) != XFER_OK)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "the tensor is in the memory of another device or context than %s",
                       device->caps.info.name);
    /* Kernels get no address for pinned memory: a pin may end, or move, while the buffer lives. */
    xf_wrapped wrapped = {
        .memory = {at->pinned ? XFER_PINNED : XFER_PAGEABLE, at->bytes, .host = at->host}};
    if (at->on_device)
        wrapped.memory = (xf_memory){XFER_DEVICE, at->bytes, .device_address = at->address.offset};
    wrapped.bars = at->bars;
    return xf_loan_create(device, &wrapped, at->span.start, out);
}

static xfer_status over_pointer(xfer_device *device, const DLTensor *tensor, const xf_reach *reach,
                                xfer_buffer **out, xfer_view *view)
{
    uintptr_t first = (uintptr_t)tensor->data + tensor->byte_offset;
    if (reach->bytes && !tensor->data)
        return XF_FAIL(XFER_ERROR_INVALID, "the tensor's data is NULL");
    if (reach->bytes && (first < (uintptr_t)tensor->data || first <= reach->below))
        return XF_FAIL(XFER_ERROR_INVALID, "the tensor overflows the address space");
    xfer_view span = xfer_view_bytes((void *)(first - reach->below), reach->span);
    xf_operand at;
    XF_TRY(xf_operand_of(&span, &at));
    XF_TRY(at.bytes ? check_place(tensor, &at) : XFER_OK);
    XF_TRY(device ? xf_device_use(device, &device) : xf_operands_device(&at, &at, &device));
    xfer_status status =
        at.bytes ? over_operand(device, &at, out)
                 : xf_loan_create(device, &(xf_wrapped){.memory.kind = XFER_PAGEABLE}, 0, out);
    xf_device_unref(device);
    view->origin = reach->below;
    return status;
}

static xfer_status import(xfer_device *device, const DLTensor *tensor, xf_return due,
                          xfer_buffer **out, xfer_view *view)
{
    DLDeviceType type = tensor->device.device_type;
    if (type != kDLCPU && type != kDLCUDA && type != kDLCUDAHost && type != kDLCUDAManaged &&
        type != kDLOpenCL)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "device type %d is none of CPU, CUDA, CUDA host, CUDA managed and OpenCL",
                       (int)type);
    xfer_view made;
    xf_reach reach;
    XF_TRY(shape_of(tensor, &made, &reach));
    xf_return *kept = malloc(sizeof *kept);
    if (!kept)
        return XF_NO_MEMORY();
    xfer_status status = type == kDLOpenCL && reach.bytes
                             ? over_handle(device, tensor, &reach, out, &made)
                             : over_pointer(device, tensor, &reach, out, &made);
    if (status != XFER_OK) {
        free(kept);
        return status;
    }
    *kept = due;
    xf_loan_owe(*out, kept);
    made.buffer = *out;
    *view = made;
    return XFER_OK;
}

static xfer_status begin(const void *tensor, xfer_buffer **out, xfer_view *view)
{
    if (out)
        *out = NULL;
    if (!out || !view)
        return out ? XF_NULL(view) : XF_NULL(out);
    *view = xfer_view_of(NULL);
    return tensor ? xf_check_process() : XF_NULL(tensor);
}

static void delete_versioned(void *object)
{
    DLManagedTensorVersioned *tensor = object;
    if (tensor->deleter)
        tensor->deleter(tensor);
}

static void delete_legacy(void *object)
{
    DLManagedTensor *tensor = object;
    if (tensor->deleter)
        tensor->deleter(tensor);
}

xfer_status xfer_dlpack_import(xfer_device *device, DLManagedTensorVersioned *tensor,
                               xfer_buffer **out, xfer_view *view)
{
    XF_TRY(XF_PUBLIC(begin(tensor, out, view)));
    if (tensor->version.major != DLPACK_MAJOR_VERSION)
        return XF_PUBLIC(XF_FAIL(XFER_ERROR_UNSUPPORTED, "the tensor is of DLPack %u, not %d",
                                 tensor->version.major, DLPACK_MAJOR_VERSION));
    if (tensor->flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED &&
        tensor->dl_tensor.dtype.bits % CHAR_BIT)
        return XF_PUBLIC(XF_FAIL(XFER_ERROR_UNSUPPORTED,
                                 "padded types of %u bits are not whole bytes",
                                 tensor->dl_tensor.dtype.bits));
    xf_return due = {.release = delete_versioned, .object = tensor};
    XF_TRY(XF_PUBLIC(import(device, &tensor->dl_tensor, due, out, view)));
    (*out)->read_only = tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY;
    return XFER_OK;
}

xfer_status xfer_dlpack_import_legacy(xfer_device *device, DLManagedTensor *tensor,
                                      xfer_buffer **out, xfer_view *view)
{
    XF_TRY(XF_PUBLIC(begin(tensor, out, view)));
    xf_return due = {.release = delete_legacy, .object = tensor};
    return XF_PUBLIC(import(device, &tensor->dl_tensor, due, out, view));
}
