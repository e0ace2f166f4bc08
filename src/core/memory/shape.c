#include "core/memory/shape.h"

#include "core/util.h"
#include "core/view/view.h"

/* The widest access that a kernel makes, and a device's cache line. */
#define VECTOR 16
#define LINE 128
#define WASTE_FRACTION 64

/* For a device that does not say; what cudaMallocPitch uses. */
#define TEXTURE_PITCH 512

static size_t default_pitch(size_t row)
{
    size_t unit = LINE;
    while (unit > VECTOR && xf_round_up(row, unit) - row > row / WASTE_FRACTION)
        unit /= 2;
    return row < VECTOR ? row : xf_round_up(row, unit);
}

static xfer_status choose_pitch(const xfer_buffer_desc *desc, const xf_caps *caps, size_t *pitch)
{
    size_t row = desc->elem_size * desc->extent.x;
    if ((unsigned)desc->pitch > XFER_PITCH_TEXTURE)
        return XF_FAIL(XFER_ERROR_INVALID, "unknown pitch choice %d", (int)desc->pitch);
    if (desc->row_pitch && desc->pitch != XFER_PITCH_DEFAULT)
        return XF_FAIL(XFER_ERROR_INVALID, "both row_pitch and pitch are set");

    size_t texture = caps->texture_pitch_bytes ? caps->texture_pitch_bytes : TEXTURE_PITCH;
    if (caps->texture_pitch_pixels)
        texture = caps->texture_pitch_pixels * xf_clamp(desc->elem_size, 1, VECTOR);
    bool padded = desc->kind == XFER_DEVICE || desc->kind == XFER_AUTO;
    if (desc->row_pitch)
        *pitch = desc->row_pitch;
    else if (desc->pitch == XFER_PITCH_TEXTURE)
        *pitch = xf_round_up(row, texture);
    else
        *pitch = desc->pitch == XFER_PITCH_DEFAULT && padded ? default_pitch(row) : row;
    return XFER_OK;
}

xfer_status xf_shape_of(const xfer_buffer_desc *desc, const xf_caps *caps, xf_shape *shape,
                        size_t *bytes)
{
    xfer_dim3 extent = desc->extent;
    if (!(desc->elem_size || extent.x || extent.y || extent.z || desc->pitch || desc->row_pitch)) {
        *shape = (xf_shape){1, 1, {desc->bytes, 1, 1}, desc->bytes};
        *bytes = desc->bytes;
        return XFER_OK;
    }
    if (desc->bytes)
        return XF_FAIL(XFER_ERROR_INVALID, "both bytes and a shape are set");

    /* A view of the same shape has the same rules. */
    xf_reach reach;
    xfer_view view = xfer_view_3d(NULL, desc->elem_size, extent, 0, 0);
    XF_TRY(xf_view_check(&view, &reach));
    *shape = (xf_shape){extent.z == 1 ? 2 : 3, desc->elem_size, extent, 0};
    XF_TRY(choose_pitch(desc, caps, &shape->row_pitch));
    if (shape->row_pitch > PTRDIFF_MAX)
        return XF_FAIL(XFER_ERROR_INVALID, "a row pitch of %zu overflows", shape->row_pitch);
    view = xfer_view_3d(NULL, desc->elem_size, extent, (ptrdiff_t)shape->row_pitch, 0);
    XF_TRY(xf_view_check(&view, &reach));
    *bytes = reach.bytes ? shape->row_pitch * extent.y * extent.z : 0;
    return XFER_OK;
}
