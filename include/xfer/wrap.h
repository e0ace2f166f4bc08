/** @file
 * The caller's own host memory: as a buffer, or pinned where it lies. */
#ifndef XFER_WRAP_H
#define XFER_WRAP_H

#include <xfer/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A range of any mapped host memory, at any alignment. Zero bytes is a successful no-op. */
typedef struct {
    xfer_device *device; /**< NULL: the default device. */
    const void *ptr;     /**< Its first byte. */
    size_t bytes;        /**< Its length. */
    /** libxfer refuses to write it, and your kernels must not. Memory that the process cannot
     *  write, such as a read-only file mapping, needs this. */
    bool read_only;
    uint64_t reserved[6]; /**< Zero. */
} xfer_memory_desc;

/** Makes an XFER_ZERO_COPY buffer over the memory. `*shared`, unless that is NULL, tells whether
 *  kernels work on those very bytes; if not, the driver keeps a copy. Where xfer_host_ptr() gives
 *  NULL, the host may touch the memory only while it has acquired it; that includes every writable
 *  buffer that is not shared.
 *
 *  xfer_free() of this buffer waits for the work that could touch it, and leaves the results in
 *  the memory. When it returns you may free the memory, unless a lease, a captured graph or an
 *  exported tensor still holds the buffer: then that happens when the last of them goes. It cannot
 *  wait during a CUDA graph capture: then keep the memory until an xfer_trim() after the capture.
 *
 *  Bytes that are already wrapped for the device give XFER_ERROR_BUSY. On CUDA so does a range
 *  that is only partly inside a pin, a registration of your own, or another wrapped buffer. */
XFER_API xfer_status xfer_wrap_host(const xfer_memory_desc *desc, xfer_buffer **out, bool *shared);

/** Page-locks the range until a matching xfer_unpin(); keep the memory until then. Without
 *  XFER_FEATURE_PIN the result is XFER_ERROR_UNSUPPORTED, and copies work all the same. Bytes that
 *  someone else has registered stay theirs. While a read-only pin lasts, libxfer refuses any
 *  destination whose span includes some of its bytes.
 *
 *  Pins are counted, and may overlap. A pin never disturbs another, so bytes may stay locked, and
 *  must stay mapped, until the pins and wrapped buffers that overlap theirs have gone too. A range
 *  that starts where a shorter pin does gives XFER_ERROR_BUSY: unpin before realloc(). */
XFER_API xfer_status xfer_pin(const xfer_memory_desc *desc);

/** Undoes one xfer_pin() with the same `ptr`, `bytes` and `read_only`; a NULL device matches any.
 *  The last such unpin waits for all the work submitted so far, like cudaHostUnregister, and gives
 *  XFER_ERROR_BUSY during a graph capture. */
XFER_API xfer_status xfer_unpin(const xfer_memory_desc *desc);

#ifdef __cplusplus
}
#endif

#endif
