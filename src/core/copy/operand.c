#include "core/copy/operand.h"

#include "core/access/lease.h"
#include "core/device/reset.h"
#include "core/memory/buffer.h"
#include "core/memory/pins.h"
#include "core/view/overlap.h"

/* The next three take the lowest byte of the view. */

static xfer_status in_buffer(xfer_buffer *buffer, size_t offset, const xf_reach *reach,
                             xf_operand *out)
{
    XF_TRY(xf_buffer_check_span(buffer, offset, reach->span));
    const xf_caps *caps = &buffer->device->caps;
    char *host = xf_buffer_host(buffer);
    out->buffer = buffer;
    out->bars = buffer->bars;
    out->allocation = buffer->range;
    out->span.start = buffer->range.start + offset;
    out->home = (xf_choice){(int)caps->info.backend, caps->info.ordinal};
    out->context = buffer->device->native;
    if (host) {
        out->host = host + offset + reach->below;
        out->pinned =
            (buffer->kind == XFER_PINNED || buffer->kind == XFER_ZERO_COPY) && !buffer->pageable;
        return XFER_OK;
    }
    out->on_device = true;
    XF_TRY(xf_buffer_device_address(buffer, &out->address));
    out->address.offset += offset + reach->below;
    return XFER_OK;
}

static xfer_status in_driver_memory(uintptr_t ptr, int backend, const xf_foreign *found,
                                    const xf_reach *reach, xf_operand *out)
{
    bool inside = reach->span <= found->bytes_left;
    if (found->device_memory && !inside)
        return XF_FAIL(
            XFER_ERROR_INVALID,
            "%zu bytes at %p run past the end of their device allocation, which has %zu left",
            reach->span, (void *)ptr, found->bytes_left);
    out->host = found->host ? found->host + reach->below : NULL;
    out->span.start = found->host ? (uintptr_t)found->host : ptr;
    if (inside && found->bytes_left != SIZE_MAX)
        out->allocation = (xf_range){out->span.start - found->bytes_before,
                                     found->bytes_before + found->bytes_left};
    out->on_device = found->device_memory;
    out->pinned = !found->device_memory && inside;
    out->address = (xf_address){NULL, ptr + reach->below};
    out->home = (xf_choice){backend, found->ordinal};
    out->context = found->context;
    return XFER_OK;
}

static xfer_status at_pointer(uintptr_t ptr, const xf_reach *reach, xf_operand *out)
{
    xfer_buffer *buffer = NULL;
    xfer_status status = xf_registry_find((void *)ptr, &buffer);
    if (status != XFER_OK && xf_devices_let_go_if_reset())
        status = xf_registry_find((void *)ptr, &buffer);
    XF_TRY(status);
    if (buffer)
        return in_buffer(buffer, ptr - buffer->range.start, reach, out);
    for (int backend = 0; backend < XF_BACKENDS; backend++) {
        const xf_backend *ops = xf_backends[backend].ops;
        xf_foreign found;
        if (ops && ops->locate && ops->locate((void *)ptr, &found))
            return in_driver_memory(ptr, backend, &found, reach, out);
    }
    out->host = (char *)ptr + reach->below;
    out->span.start = ptr;
    return XFER_OK;
}

xfer_status xf_operand_of(const xfer_view *view, xf_operand *out)
{
    xf_reach reach;
    XF_TRY(xf_view_check(view, &reach));
    *out = (xf_operand){.bytes = reach.bytes, .span.bytes = reach.span, .home = {XF_ANY, XF_ANY}};
    uintptr_t low = view->origin - reach.below;
    if (!reach.bytes)
        return XFER_OK;
    if (view->buffer)
        return in_buffer(view->buffer, low, &reach, out);
    if (!view->origin)
        return XF_FAIL(XFER_ERROR_INVALID, "the pointer is NULL, for %zu bytes", reach.bytes);
    if (reach.below >= view->origin || reach.span > UINTPTR_MAX - low)
        return XF_FAIL(XFER_ERROR_INVALID, "%zu bytes at %p overflow the address space", reach.span,
                       (void *)view->origin);
    return at_pointer(low, &reach, out);
}

xfer_status xf_operand_check_writable(const xf_operand *operand)
{
    if (operand->buffer && operand->buffer->read_only)
        return XF_FAIL(XFER_ERROR_INVALID, "the buffer is read-only");
    return xf_any_read_only_pins() ? xf_pins_allow_write(operand->span) : XFER_OK;
}

xfer_status xf_operand_for_access(const xfer_view *view, bool writes, xf_operand *out)
{
    XF_TRY(xf_operand_of(view, out));
    if (writes)
        XF_TRY(xf_operand_check_writable(out));
    if (writes && out->bytes && !xf_view_is_plain_bytes(view))
        XF_TRY(xf_check_distinct(view));
    return out->buffer ? xf_leases_allow(out->buffer, view, out->span, writes) : XFER_OK;
}

bool xf_operand_in_reach(const xf_operand *operand, const xfer_device *device)
{
    if (!operand->pinned || !operand->buffer || operand->buffer->device != device)
        return false;
    const xf_memory *memory = &operand->buffer->block->slab->memory;
    return (device->caps.info.features & XFER_FEATURE_ZERO_COPY_POINTER) &&
           (memory->device_address || memory->handle);
}

bool xf_operand_is_far(const xf_operand *operand, const xf_layout *layout, xf_side side,
                       const xf_caps *caps)
{
    if (!caps->shaped_reach)
        return false;
    ptrdiff_t low = 0;
    size_t span = xf_layout_span(layout, side, &low);
    size_t start = operand->on_device ? operand->address.offset + (size_t)low : 0;
    return start + span > caps->shaped_reach;
}

xfer_status xf_operand_address(const xf_operand *operand, xf_address *out)
{
    *out = operand->address;
    if (!operand->on_device) {
        XF_TRY(xf_buffer_device_address(operand->buffer, out));
        out->offset += (size_t)(operand->host - xf_buffer_host(operand->buffer));
    }
    return XFER_OK;
}

xfer_status xf_operand_seen_from(xf_operand *operand, const xfer_device *device)
{
    const xf_caps *caps = &device->caps;
    bool same_backend = operand->home.backend == (int)caps->info.backend;
    bool same_device = xf_device_holds(device, operand->home, operand->context);
    if (!operand->host && !same_device) {
        bool same_gpu = same_backend && operand->home.ordinal == caps->info.ordinal;
        return XF_FAIL(XFER_ERROR_UNSUPPORTED, "device memory of %s%s:%d cannot be used on %s",
                       same_gpu ? "another context of " : "",
                       xf_backends[operand->home.backend].name, operand->home.ordinal,
                       caps->info.name);
    }
    /* The driver can copy the memory of a context that nobody wrapped, but a kernel would fault. */
    if (!operand->host && operand->context && operand->context != device->native)
        operand->bars |= XF_BARS_KERNELS;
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
    return claim(leader) ? xf_device_use_home(leader->home, leader->context, out)
                         : xf_device_use(NULL, out);
}
