/** @file
 * Allocating and freeing, as buffers or as raw pointers. */
#ifndef XFER_BUFFER_H
#define XFER_BUFFER_H

#include <xfer/placement.h>

#ifdef __cplusplus
extern "C" {
#endif

/** How the rows of a 2D or 3D buffer are spaced. Equal requests on a device get equal pitches. */
typedef enum {
    /** Host kinds are packed. Device and XFER_AUTO rows are padded to a multiple of 16 bytes, or of
     * up to 128 where that wastes no more than 1/64 of a row. Rows under 16 bytes are packed. */
    XFER_PITCH_DEFAULT,
    XFER_PITCH_PACKED, /**< No padding. */
    XFER_PITCH_TEXTURE /**< The start and the rows suit a 2D texture or image over the memory. */
} xfer_pitch;

/** What xfer_buffer_create() is to make. Set `bytes` for a linear buffer, or `elem_size` and
 *  `extent` for a pitched one. */
typedef struct {
    xfer_kind kind;      /**< Zero is XFER_AUTO. */
    size_t bytes;        /**< Of a linear buffer. */
    xfer_device *device; /**< NULL: the queue's device, else the default device. */
    /** Promises that the first use is ordered on this queue. XFER_DEVICE memory that was given to
     *  xfer_free_async() on it can then be reused while the queue is still busy. */
    xfer_queue *queue;
    size_t elem_size;     /**< Of a pitched buffer, in bytes. */
    xfer_dim3 extent;     /**< With z of 1, the buffer is 2D. */
    xfer_pitch pitch;     /**< How its rows are padded. */
    size_t row_pitch;     /**< Your own, in bytes; `pitch` must then be XFER_PITCH_DEFAULT. */
    xfer_use use;         /**< What XFER_AUTO decides from; other kinds ignore it. */
    const char *name;     /**< For statistics and traces; it is copied. May be NULL. */
    uint64_t reserved[5]; /**< Zero. */
} xfer_buffer_desc;

/** Where a buffer's elements are. Element (x, y, z) is at byte
 *  `x * elem_size + y * row_pitch + z * slice_pitch`. A linear buffer is one row of bytes. */
typedef struct {
    size_t elem_size;     /**< In bytes. */
    xfer_dim3 extent;     /**< In elements. */
    size_t row_pitch;     /**< In bytes; it need not be a multiple of `elem_size`. */
    size_t slice_pitch;   /**< Slices are not padded, so this is `extent.y` rows. */
    size_t bytes;         /**< All of it, with the padding of every row. */
    uint64_t reserved[5]; /**< Zero. */
} xfer_buffer_layout;

/** Allocates uninitialised memory, aligned to 256 bytes, from the default device's pool for that
 *  kind. Zero bytes gives a valid, empty buffer. It waits for device work only when the pool is
 *  at a limit or memory has run out. */
XFER_API xfer_status xfer_alloc(xfer_kind kind, size_t bytes, xfer_buffer **out);

/** xfer_alloc() for rows of elements, with XFER_PITCH_DEFAULT. xfer_view_of() then has two axes.
 *  An extent with a zero gives an empty buffer. */
XFER_API xfer_status xfer_alloc_2d(xfer_kind kind, size_t elem_size, xfer_dim2 extent,
                                   xfer_buffer **out);

/** xfer_alloc_2d() for slices of rows, with three axes. An extent with only z zero is refused. */
XFER_API xfer_status xfer_alloc_3d(xfer_kind kind, size_t elem_size, xfer_dim3 extent,
                                   xfer_buffer **out);

/** Gives the shape and pitches that kernels need. */
XFER_API xfer_status xfer_buffer_get_layout(xfer_buffer *buffer, xfer_buffer_layout *out);

/** xfer_alloc() or xfer_alloc_3d(), with a choice of device, queue or pitch. */
XFER_API xfer_status xfer_buffer_create(const xfer_buffer_desc *desc, xfer_buffer **out);

/** Frees without waiting; NULL does nothing. The memory is reused only when all work already
 *  submitted that could touch it is done, your own included: on any CUDA stream, and on any OpenCL
 *  queue that libxfer made or wrapped. Leases that are still open are dropped. A buffer from
 *  xfer_wrap_host() is the exception: freeing that waits. */
XFER_API void xfer_free(xfer_buffer *buffer);

/** Frees in queue order: you promise that your own work on the buffer is on `queue`, or ordered
 *  before this point of it. Other streams then do not delay reuse. On error the buffer lives on.
 *  A queue in a graph capture is refused, since replays would use the memory after its reuse. */
XFER_API xfer_status xfer_free_async(xfer_queue *queue, xfer_buffer *buffer);

/** A host pointer that holds for the buffer's life. NULL, with a message, for device memory,
 *  XFER_AUTO, an empty buffer, and zero-copy memory without XFER_FEATURE_ZERO_COPY_POINTER. */
XFER_API void *xfer_host_ptr(xfer_buffer *buffer);

/** xfer_alloc() for code that passes pointers. Zero bytes gives NULL. XFER_AUTO is refused.
 *
 *  An XFER_DEVICE pointer on CUDA is an ordinary device pointer. On OpenCL it is an address that
 *  can be offset and given to libxfer but not dereferenced; xfer_buffer_of() leads to its cl_mem.
 *  XFER_ZERO_COPY needs XFER_FEATURE_ZERO_COPY_POINTER. */
XFER_API xfer_status xfer_malloc(xfer_kind kind, size_t bytes, void **out);

/** xfer_malloc() on a given device. */
XFER_API xfer_status xfer_malloc_on(xfer_device *device, xfer_kind kind, size_t bytes, void **out);

/** xfer_free() for a pointer from xfer_malloc(); NULL does nothing. Any other pointer, or one
 *  that is already free, is refused. */
XFER_API xfer_status xfer_free_ptr(void *ptr);

/** The live buffer that `ptr` points into. No ownership passes. */
XFER_API xfer_status xfer_buffer_of(const void *ptr, xfer_buffer **out);

#ifdef __cplusplus
}
#endif

#endif
