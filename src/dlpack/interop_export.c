/* From a view of a buffer to a tensor that keeps the buffer alive. */
#include "core/copy/operand.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"
#include "dlpack/types.h"

#include <stdlib.h>
#include <xfer/dlpack.h>

typedef struct {
    union {
        DLManagedTensorVersioned versioned;
        DLManagedTensor legacy;
    };
    int64_t shape[XFER_MAX_AXES], strides[XFER_MAX_AXES];
} exported;

static xfer_status shape_of(const xfer_dlpack_desc *desc, xfer_view view, DLTensor *tensor)
{
    size_t size = 0;
    tensor->dtype = (DLDataType){desc->code, desc->bits, desc->lanes ? desc->lanes : 1};
    XF_TRY(xf_dlpack_elem_size(tensor->dtype, &size));
    if (xf_view_is_plain_bytes(&view) && view.extent[0] % size == 0) {
        view.extent[0] /= size;
        view.elem_size = size;
        view.stride[0] = (ptrdiff_t)size;
    }
    if (view.elem_size != size)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "size mismatch: the type has %zu bytes, and the view's elements %zu", size,
                       view.elem_size);
    tensor->ndim = (int32_t)view.axes;
    for (size_t axis = 0; axis < view.axes; axis++) {
        if (view.extent[axis] > 1 && view.stride[axis] % (ptrdiff_t)size)
            return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                           "the stride of axis %s, %td bytes, is no multiple of an element's %zu",
                           xf_axis_name(axis), view.stride[axis], size);
        tensor->shape[view.axes - 1 - axis] = (int64_t)view.extent[axis];
        tensor->strides[view.axes - 1 - axis] = view.stride[axis] / (ptrdiff_t)size;
    }
    return XFER_OK;
}

/* An empty buffer has no memory to ask, so this goes by its kind. */
static bool host_reaches(const xfer_buffer *buffer)
{
    if (buffer->block)
        return xf_buffer_host(buffer);
    return buffer->kind != XFER_DEVICE || buffer->device->caps.info.backend == XFER_BACKEND_HOST;
}

static bool can_be(const xfer_buffer *buffer, int32_t type)
{
    xfer_backend backend = buffer->device->caps.info.backend;
    bool for_kernels = buffer->kind == XFER_DEVICE || buffer->kind == XFER_ZERO_COPY;
    switch (type) {
    case kDLCUDAHost:
        return backend == XFER_BACKEND_CUDA && buffer->kind != XFER_PAGEABLE &&
               host_reaches(buffer);
    case kDLCPU:
        return host_reaches(buffer);
    case kDLCUDA:
        return backend == XFER_BACKEND_CUDA &&
               (buffer->block ? buffer->block->slab->memory.device_address != 0 : for_kernels);
    case kDLOpenCL:
        return backend == XFER_BACKEND_OPENCL && for_kernels;
    default:
        return false;
    }
}

static xfer_status device_of(const xfer_buffer *buffer, int32_t wanted, DLDevice *out)
{
    static const DLDeviceType by_preference[] = {kDLCUDAHost, kDLCPU, kDLCUDA, kDLOpenCL};
    for (size_t i = 0; i < XF_COUNT(by_preference); i++) {
        DLDeviceType type = by_preference[i];
        if ((!wanted || wanted == (int32_t)type) && can_be(buffer, (int32_t)type)) {
            bool numbered = type == kDLCUDA || type == kDLOpenCL;
            *out = (DLDevice){type, numbered ? buffer->device->caps.info.ordinal : 0};
            return XFER_OK;
        }
    }
    return XF_FAIL(XFER_ERROR_UNSUPPORTED, "a %s buffer on %s cannot be a tensor of device type %d",
                   xfer_kind_name(buffer->kind), buffer->device->caps.info.name, (int)wanted);
}

/* Consumers ignore byte_offset where they can, so it is used only with a handle. */
static xfer_status point_at(const xf_operand *at, DLTensor *tensor)
{
    DLDeviceType type = tensor->device.device_type;
    tensor->data = at->host;
    if (type == kDLCUDA || type == kDLOpenCL) {
        xf_address address;
        XF_TRY(xf_operand_address(at, &address));
        tensor->data = address.window ? address.window : (void *)address.offset;
        tensor->byte_offset = address.window ? address.offset : 0;
    }
    return xf_buffer_expose(at->buffer);
}

/* `tensor` has room for its shape and strides. */
static xfer_status describe(const xfer_dlpack_desc *desc, const xfer_view *view, DLTensor *tensor,
                            xfer_buffer **buffer, bool *read_only)
{
    if (!desc)
        return XF_NULL(desc);
    XF_TRY(xf_check_reserved(desc->reserved, XF_COUNT(desc->reserved)));
    XF_TRY(xf_check_process());
    if (view->buffer && !view->fault && view->buffer->kind == XFER_AUTO)
        return XF_FAIL(XFER_ERROR_INVALID, XF_NO_LASTING_POINTER);
    xf_operand at;
    XF_TRY(xf_operand_of(view, &at));
    *buffer = at.bytes ? at.buffer : view->buffer;
    if (!*buffer)
        return XF_FAIL(XFER_ERROR_INVALID, "the view is not of a libxfer buffer");
    *read_only = desc->read_only || xf_operand_check_writable(&at) != XFER_OK;
    XF_TRY(shape_of(desc, *view, tensor));
    XF_TRY(device_of(*buffer, desc->device_type, &tensor->device));
    return at.bytes ? point_at(&at, tensor) : XFER_OK;
}

static void delete_versioned(DLManagedTensorVersioned *tensor)
{
    xfer_free(tensor->manager_ctx);
    free(tensor);
}

static void delete_legacy(DLManagedTensor *tensor)
{
    xfer_free(tensor->manager_ctx);
    free(tensor);
}

static xfer_status fill(const xfer_dlpack_desc *desc, const xfer_view *view, bool legacy,
                        exported *made)
{
    DLTensor tensor = {.shape = made->shape, .strides = made->strides};
    xfer_buffer *buffer = NULL;
    bool read_only = false;
    XF_TRY(describe(desc, view, &tensor, &buffer, &read_only));
    if (legacy && read_only)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "a legacy tensor cannot be marked read-only");
    XF_TRY(desc->no_wait ? XFER_OK : xf_device_order(buffer->device));
    xf_buffer_ref(buffer);
    /* The consumer's work is on no queue that a later xfer_free_async() could name. */
    atomic_store(&buffer->queue, XF_MANY_QUEUES);
    if (legacy)
        made->legacy = (DLManagedTensor){tensor, buffer, delete_legacy};
    else
        made->versioned = (DLManagedTensorVersioned){{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                                                     buffer,
                                                     delete_versioned,
                                                     read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
                                                     tensor};
    return XFER_OK;
}

/* *out is NULL on failure. */
static xfer_status export(const xfer_dlpack_desc *desc, const xfer_view *view, bool legacy,
                          void **out)
{
    exported *made = malloc(sizeof *made);
    xfer_status status = made ? fill(desc, view, legacy, made) : XF_NO_MEMORY();
    if (status != XFER_OK)
        free(made);
    *out = status == XFER_OK ? made : NULL;
    return status;
}

xfer_status xfer_dlpack_export(const xfer_dlpack_desc *desc, xfer_view view,
                               DLManagedTensorVersioned **out)
{
    void *made = NULL;
    xfer_status status = XF_PUBLIC(out ? export(desc, &view, false, &made) : XF_NULL(out));
    if (out)
        *out = made;
    return status;
}

xfer_status xfer_dlpack_export_legacy(const xfer_dlpack_desc *desc, xfer_view view,
                                      DLManagedTensor **out)
{
    void *made = NULL;
    xfer_status status = XF_PUBLIC(out ? export(desc, &view, true, &made) : XF_NULL(out));
    if (out)
        *out = made;
    return status;
}
