/* What importing and exporting share. */
#ifndef XF_DLPACK_TYPES_H
#define XF_DLPACK_TYPES_H

#include "core/error.h"

#include <dlpack/dlpack.h>
#include <limits.h>

_Static_assert(DLPACK_MAJOR_VERSION == 1, "the tensors have the layout of DLPack 1");

/* Bytes are only moved, so any type of whole bytes will do. */
static inline xfer_status xf_dlpack_elem_size(DLDataType type, size_t *out)
{
    if (!type.bits || !type.lanes)
        return XF_FAIL(XFER_ERROR_INVALID, "the type has %u bits and %u lanes", type.bits,
                       type.lanes);
    size_t bits = (size_t)type.bits * type.lanes;
    if (bits % CHAR_BIT)
        return XF_FAIL(XFER_ERROR_UNSUPPORTED,
                       "elements of %zu bits (type code %u) are not whole bytes", bits, type.code);
    *out = bits / CHAR_BIT;
    return XFER_OK;
}

#endif
