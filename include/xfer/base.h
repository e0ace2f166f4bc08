/** @file
 * Handles, memory kinds and errors. */
#ifndef XFER_BASE_H
#define XFER_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define XFER_VERSION_MAJOR 0 /**< Also the soname's number. */
#define XFER_VERSION_MINOR 1 /**< Rises with additions. */
#define XFER_VERSION_PATCH 0 /**< Rises with fixes. */

/** Marks what the shared library exports. */
#define XFER_API __attribute__((visibility("default")))

typedef struct xfer_buffer xfer_buffer; /**< Memory of one kind; see buffer.h. */
typedef struct xfer_device xfer_device; /**< A GPU, or the host; see device.h. */
typedef struct xfer_fence xfer_fence;   /**< A point in a queue; see queue.h. */
typedef struct xfer_queue xfer_queue;   /**< Work that runs in order; see queue.h. */

/** The kinds of memory. docs/memory.md says which suits what. */
typedef enum {
    XFER_AUTO,      /**< Placed by its declared use, and kept in step. Acquire it to use it. */
    XFER_PAGEABLE,  /**< Ordinary host memory. */
    XFER_PINNED,    /**< Page-locked host memory; also good for your own driver copies. */
    XFER_ZERO_COPY, /**< Host memory that kernels address directly. */
    XFER_DEVICE     /**< Device memory. */
} xfer_kind;

/** A 2D extent or position, in elements. */
typedef struct {
    size_t x; /**< Along a row; it varies fastest. */
    size_t y; /**< Rows. */
} xfer_dim2;

/** A 3D extent or position, in elements. */
typedef struct {
    size_t x; /**< Along a row; it varies fastest. */
    size_t y; /**< Rows. */
    size_t z; /**< Slices. */
} xfer_dim3;

/** The result of a call. One that is refused leaks nothing, writes nothing, and sets its result
 *  handle to NULL. */
typedef enum {
    XFER_OK = 0,                  /**< Success. */
    XFER_ERROR_INVALID = 1,       /**< A bad argument or XFER_* environment value. */
    XFER_ERROR_TOO_LARGE = 2,     /**< More than the device can ever hold in one buffer. */
    XFER_ERROR_OUT_OF_MEMORY = 3, /**< The machine, or the pool's limit, has no room now. */
    XFER_ERROR_NO_DEVICE = 4,     /**< No device of that name. */
    XFER_ERROR_UNSUPPORTED = 5,   /**< A valid request that this device or process cannot serve. */
    XFER_ERROR_BUSY = 6,          /**< The bytes are acquired in a way that conflicts. */
    XFER_ERROR_DRIVER = 7         /**< The driver or the device failed. */
} xfer_status;

/** This thread's last failure: call, values and cause. Never NULL; empty before the first
 *  failure. A call that succeeds leaves it as it is. */
XFER_API const char *xfer_last_error(void);

/** The enumerator's name, such as "XFER_ERROR_BUSY". The string is static. */
XFER_API const char *xfer_status_name(xfer_status status);

/** "auto", "pageable", "pinned", "zero-copy", "device" or "unknown". The string is static. */
XFER_API const char *xfer_kind_name(xfer_kind kind);

#ifdef __cplusplus
}
#endif

#endif
