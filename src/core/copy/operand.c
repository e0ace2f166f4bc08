#include "core/copy/operand.h"

#include "core/copy/layout.h"
#include "core/memory/buffer.h"

static xfer_status in_buffer(xfer_buffer *buffer, size_t offset, xf_operand *out)
{
    if (offset > buffer->bytes || out->bytes > buffer->bytes - offset)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "%zu bytes at offset %zu run past the end of a buffer of %zu", out->bytes,
                       offset, buffer->bytes);
    const xf_caps *caps = &buffer->device->caps;
    char *host = xf_buffer_host(buffer);
    out->buffer = buffer;
    out->offset = offset;
    out->identity = buffer->range.start + offset;
    out->home = (xf_choice){(int)caps->info.backend, caps->info.ordinal};
    if (host) {
        out->host = host + offset;
        out->pinned = buffer->kind == XFER_PINNED || buffer->kind == XFER_ZERO_COPY;
        return XFER_OK;
    }
    out->on_device = true;
    XF_TRY(xf_buffer_device_address(buffer, &out->address));
    out->address.offset += offset;
    return XFER_OK;
}

static xfer_status in_driver_memory(char *ptr, int backend, const xf_foreign *found,
                                    xf_operand *out)
{
    bool inside = out->bytes <= found->bytes_left;
    if (found->device_memory && !inside)
        return XF_FAIL(
            XFER_ERROR_INVALID,
            "%zu bytes at %p run past the end of their device allocation, which has %zu left",
            out->bytes, (void *)ptr, found->bytes_left);
    out->host = found->host;
    out->identity = (uintptr_t)(found->host ? found->host : ptr);
    out->on_device = found->device_memory;
    out->pinned = !found->device_memory && inside;
    out->address = (xf_address){NULL, (uintptr_t)ptr};
    out->home = (xf_choice){backend, found->ordinal};
    return XFER_OK;
}

static xfer_status at_pointer(char *ptr, xf_operand *out)
{
    if (!ptr)
        return XF_FAIL(XFER_ERROR_INVALID, "the pointer is NULL, for %zu bytes", out->bytes);
    if (out->bytes > UINTPTR_MAX - (uintptr_t)ptr)
        return XF_FAIL(XFER_ERROR_INVALID, "%zu bytes at %p overflow the address space", out->bytes,
                       (void *)ptr);
    xfer_buffer *buffer = NULL;
    XF_TRY(xf_registry_find(ptr, &buffer));
    if (buffer)
        return in_buffer(buffer, (uintptr_t)ptr - buffer->range.start, out);

    for (int backend = 0; backend < XF_BACKENDS; backend++) {
        const xf_backend *ops = xf_backends[backend].ops;
        xf_foreign found;
        if (ops && ops->locate && ops->locate(ptr, &found))
            return in_driver_memory(ptr, backend, &found, out);
    }
    out->host = ptr;
    out->identity = (uintptr_t)ptr;
    return XFER_OK;
}

xfer_status xf_operand_of(xfer_view view, xf_operand *out)
{
    xf_layout layout;
    XF_TRY(xf_check_process());
    XF_TRY(xf_layout_of(&view, &layout));
    if (layout.axes)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "the view is strided, and this version takes contiguous ones only");
    *out = (xf_operand){.bytes = layout.bytes, .home = {XF_ANY, XF_ANY}};
    if (!layout.bytes)
        return XFER_OK;
    return view.buffer ? in_buffer(view.buffer, view.origin, out)
                       : at_pointer((char *)view.origin, out);
}

xf_operand xf_operand_part(const xf_operand *whole, size_t offset, size_t bytes)
{
    xf_operand part = *whole;
    part.bytes = bytes;
    part.offset += offset;
    part.identity += offset;
    part.address.offset += offset;
    if (part.host)
        part.host += offset;
    return part;
}

xfer_status xf_operand_seen_from(xf_operand *operand, const xfer_device *device)
{
    const xf_caps *caps = &device->caps;
    bool same_backend = operand->home.backend == (int)caps->info.backend;
    bool same_device = same_backend && operand->home.ordinal == caps->info.ordinal;
    if (!operand->host && !same_device)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "device memory of %s:%d cannot be used on %s: go through host memory",
                       xf_backends[operand->home.backend].name, operand->home.ordinal,
                       caps->info.name);
    operand->on_device &= same_backend;
    operand->pinned &= same_device || (same_backend && caps->pinned_is_portable);
    return XFER_OK;
}

/* How strongly an operand ties a call to its own device. */
static int claim(const xf_operand *operand)
{
    return (operand->home.backend != XF_ANY) + operand->on_device + !operand->host;
}

xfer_status xf_operands_device(const xf_operand *a, const xf_operand *b, xfer_device **out)
{
    const xf_operand *leader = claim(b) > claim(a) ? b : a;
    if (leader->buffer)
        return xf_device_use(leader->buffer->device, out);
    return claim(leader) ? xf_device_use_chosen(leader->home, out) : xf_device_use(NULL, out);
}
