/** @file
 * Views: which bytes a copy, fill or acquire is about. */
#ifndef XFER_VIEW_H
#define XFER_VIEW_H

#include <xfer/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The most axes that a view can have. */
#define XFER_MAX_AXES 6

/** Memory, shape and strides. A view owns nothing and is passed by value. Making one never fails:
 *  a mistake is kept in the view, and the call that uses it is refused with the cause. Helpers
 *  pass a bad view on unchanged, and naming an axis that a view lacks is a mistake. The fields may
 *  be read, and set by hand. */
typedef struct {
    xfer_buffer *buffer; /**< NULL for a raw pointer. */
    uintptr_t origin;    /**< Of the first element: an offset into `buffer`, else an address. */
    size_t elem_size;    /**< In bytes. */
    uint32_t axes;       /**< How many entries of `extent` and `stride` count. */
    uint32_t fault;      /**< Nonzero in a bad view, whose other fields are then private. */
    size_t extent[XFER_MAX_AXES];    /**< In elements; axis 0 is x. */
    ptrdiff_t stride[XFER_MAX_AXES]; /**< In bytes. */
} xfer_view;

/** The whole buffer: one axis of bytes, or the elements of a 2D or 3D buffer without its padding.
 */
XFER_API xfer_view xfer_view_of(xfer_buffer *buffer);

/** Bytes at any pointer: malloc memory, a mapped file, memory from libxfer, or CUDA device, pinned
 *  or managed memory from anywhere. libxfer finds out which, and never pins it. */
XFER_API xfer_view xfer_view_bytes(const void *ptr, size_t bytes);

/** Rows at any pointer that xfer_view_bytes() takes. The pitch is in bytes; 0 means packed. A
 *  negative pitch runs down from `ptr`, which is always the first element. A pitch smaller than the
 *  row is refused. */
XFER_API xfer_view xfer_view_2d(const void *ptr, size_t elem_size, xfer_dim2 extent,
                                ptrdiff_t row_pitch);

/** xfer_view_2d() for slices of rows, with the same rules for both pitches. An extent with only z
 *  zero is refused. */
XFER_API xfer_view xfer_view_3d(const void *ptr, size_t elem_size, xfer_dim3 extent,
                                ptrdiff_t row_pitch, ptrdiff_t slice_pitch);

/** xfer_view_2d() over contiguous `bytes`, such as a linear buffer, which the shape must fit in.
 *  The lowest byte of the shape is the first of `bytes`. */
XFER_API xfer_view xfer_view_as_2d(xfer_view bytes, size_t elem_size, xfer_dim2 extent,
                                   ptrdiff_t row_pitch);

/** xfer_view_3d() over contiguous `bytes`, as for xfer_view_as_2d(). */
XFER_API xfer_view xfer_view_as_3d(xfer_view bytes, size_t elem_size, xfer_dim3 extent,
                                   ptrdiff_t row_pitch, ptrdiff_t slice_pitch);

/** A box of `view`. Axes that the view lacks have extent 1, so `n` bytes from `offset` are
 *  origin {offset, 0, 0} and extent {n, 1, 1}. An extent with only z zero is refused. */
XFER_API xfer_view xfer_view_crop(xfer_view view, xfer_dim3 origin, xfer_dim3 extent);

/** xfer_view_crop() with a z of origin 0 and extent 1. */
XFER_API xfer_view xfer_view_crop_2d(xfer_view view, xfer_dim2 origin, xfer_dim2 extent);

/** `count` positions from `first` along one axis. */
XFER_API xfer_view xfer_view_slice(xfer_view view, unsigned axis, size_t first, size_t count);

/** Positions 0, step, 2 * step and so on. `step` is at least 1. */
XFER_API xfer_view xfer_view_step(xfer_view view, unsigned axis, size_t step);

/** The axis backwards. */
XFER_API xfer_view xfer_view_flip(xfer_view view, unsigned axis);

/** Axis i of the result is axis order[i] of `view`. `count` is the view's number of axes. */
XFER_API xfer_view xfer_view_permute(xfer_view view, const unsigned *order, size_t count);

/** Cuts an axis into tiles, whose size must divide it: `axis` then runs within a tile, and a new
 *  axis straight after it from tile to tile. */
XFER_API xfer_view xfer_view_split(xfer_view view, unsigned axis, size_t tile);

/** Cuts each element into `count` channels of equal size, which become a new axis 0. */
XFER_API xfer_view xfer_view_channels(xfer_view view, size_t count);

#ifdef __cplusplus
}
#endif

#endif
