/* The caller's own host memory: as a buffer, or pinned where it lies. */
#ifndef XFER_WRAP_H
#define XFER_WRAP_H

#include <xfer/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    xfer_device *device;
    const void *ptr;
    size_t bytes;
    bool read_only; /**< libxfer refuses to write it, and your kernels must not. */
    uint64_t reserved[6];
} xfer_memory_desc;

/** Makes an XFER_ZERO_COPY buffer over the memory, which stays yours. *shared, unless that is NULL,
 *  tells whether kernels work on those very bytes; if not, the driver keeps a copy, and the host
 *  has to acquire the buffer to touch it. */
XFER_API xfer_status xfer_wrap_host(const xfer_memory_desc *desc, xfer_buffer **out, bool *shared);

/** Page-locks the range until a matching xfer_unpin(). Pins are counted, and may overlap. */
XFER_API xfer_status xfer_pin(const xfer_memory_desc *desc);
XFER_API xfer_status xfer_unpin(const xfer_memory_desc *desc);

#ifdef __cplusplus
}
#endif

#endif
