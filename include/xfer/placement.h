/** @file
 * XFER_AUTO: saying how a buffer will be used, and asking where it was put. */
#ifndef XFER_PLACEMENT_H
#define XFER_PLACEMENT_H

#include <xfer/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What the host does with a buffer. */
typedef enum {
    XFER_HOST_READS_AND_WRITES, /**< Both, or not known. */
    XFER_HOST_NEVER,            /**< Only kernels use it. */
    XFER_HOST_WRITES,           /**< It is an input. */
    XFER_HOST_READS             /**< It is a result. */
} xfer_host_use;

/** What kernels do with each byte, between two visits by the host. */
typedef enum {
    XFER_DEVICE_READS_AND_WRITES, /**< Both, or not known. */
    XFER_DEVICE_READS_ONCE,       /**< In order, as a conversion or a sum does. */
    XFER_DEVICE_READS_OFTEN,      /**< A stencil, a matrix product, a table. */
    XFER_DEVICE_WRITES_ONCE       /**< And do not read it. */
} xfer_device_use;

/** How an XFER_AUTO buffer will be used. It is a hint: any access is right whatever is declared,
 *  and only its speed depends on this. */
typedef struct {
    xfer_host_use host;     /**< By the CPU. */
    xfer_device_use device; /**< By kernels. */
    bool once; /**< The buffer serves one pass and is freed, instead of being used many times. */
} xfer_use;

/** The memory that each side works on. The kinds are equal where there is one allocation. A buffer
 *  in device memory alone gets a host side when the host first acquires it. */
typedef struct {
    xfer_kind host;       /**< For the CPU. */
    xfer_kind device;     /**< For kernels. */
    const char *reason;   /**< One sentence. The string is static. */
    uint64_t reserved[6]; /**< Zero. */
} xfer_placement;

/** Tells where a buffer of any kind lies, and why. */
XFER_API xfer_status xfer_buffer_get_placement(xfer_buffer *buffer, xfer_placement *out);

#ifdef __cplusplus
}
#endif

#endif
