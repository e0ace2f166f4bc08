/* Views: which bytes a copy, fill or map is about. */
#ifndef XFER_VIEW_H
#define XFER_VIEW_H

#include <xfer/base.h>

#ifdef __cplusplus
extern "C" {
#endif

#define XFER_MAX_AXES 6

/** In elements; x varies fastest. */
typedef struct {
    size_t x, y, z;
} xfer_dim3;

/** Memory, shape and strides. A view owns nothing and is passed by value. Making one never fails:
 *  a mistake is kept in the view, and the call that uses it is refused with the cause. Copies,
 *  fills and maps take contiguous views only. */
typedef struct {
    xfer_buffer *buffer; /**< NULL for a raw pointer. */
    uintptr_t origin;    /**< Of the first element: an offset into `buffer`, else an address. */
    size_t elem_size;    /**< In bytes. */
    uint32_t axes;       /**< How many entries of `extent` and `stride` count. */
    uint32_t fault;      /**< Nonzero in a bad view, whose other fields are then private. */
    size_t extent[XFER_MAX_AXES];    /**< In elements; axis 0 is x. */
    ptrdiff_t stride[XFER_MAX_AXES]; /**< In bytes. */
} xfer_view;

/** The whole buffer, as one axis of bytes. */
XFER_API xfer_view xfer_view_of(xfer_buffer *buffer);

/** Bytes at any pointer: malloc memory, a mapped file, memory from libxfer, or CUDA device, pinned
 *  or managed memory from anywhere. libxfer finds out which, and never pins it. */
XFER_API xfer_view xfer_view_bytes(const void *ptr, size_t bytes);

/** A box of `view`. Axes that the view lacks have extent 1, so `n` bytes from `offset` are
 *  origin {offset, 0, 0} and extent {n, 1, 1}. An extent with only z zero is refused. */
XFER_API xfer_view xfer_view_crop(xfer_view view, xfer_dim3 origin, xfer_dim3 extent);

#ifdef __cplusplus
}
#endif

#endif
