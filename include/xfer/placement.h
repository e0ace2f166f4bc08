/* XFER_AUTO: saying how a buffer will be used, and asking where it was put. */
#ifndef XFER_PLACEMENT_H
#define XFER_PLACEMENT_H

#include <xfer/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    XFER_HOST_READS_AND_WRITES,
    XFER_HOST_NEVER,
    XFER_HOST_WRITES,
    XFER_HOST_READS
} xfer_host_use;

/** What kernels do with each byte, between two visits by the host. */
typedef enum {
    XFER_DEVICE_READS_AND_WRITES,
    XFER_DEVICE_READS_ONCE,  /**< In order, as a conversion or a sum does. */
    XFER_DEVICE_READS_OFTEN, /**< A stencil, a matrix product, a table. */
    XFER_DEVICE_WRITES_ONCE
} xfer_device_use;

/** A hint: any access is right whatever is declared, and only its speed depends on this. */
typedef struct {
    xfer_host_use host;
    xfer_device_use device;
    bool once; /**< The buffer serves one pass and is freed, instead of being used many times. */
} xfer_use;

typedef struct {
    /** The memory that each side works on. They are equal where there is one allocation. A buffer
     *  in device memory alone gets a host side when the host first acquires it. */
    xfer_kind host, device;
    const char *reason; /**< One sentence. The string is static. */
    uint64_t reserved[6];
} xfer_placement;

/** For a buffer of any kind. */
XFER_API xfer_status xfer_buffer_get_placement(xfer_buffer *buffer, xfer_placement *out);

#ifdef __cplusplus
}
#endif

#endif
