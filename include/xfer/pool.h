/** @file
 * The pools behind every allocation: one for each device and kind. */
#ifndef XFER_POOL_H
#define XFER_POOL_H

#include <xfer/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One pool's counters. */
typedef struct {
    size_t requested_bytes;      /**< What the live buffers asked for. */
    size_t reserved_bytes;       /**< Taken from the driver or the system: live, waiting or idle. */
    size_t waiting_bytes;        /**< Freed, but not yet known to be out of use. */
    size_t peak_requested_bytes; /**< Since the device was opened; can include freed blocks that
                                    other threads kept. */
    size_t peak_reserved_bytes;  /**< Since the device was opened. */
    size_t limit_bytes;          /**< The most that the pool will reserve. */
    size_t buffers;              /**< Live buffers that are not empty. */
    uint64_t reserved[9];        /**< Zero. */
} xfer_pool_stats;

/** Reads the counters of the device's pool for `kind`. XFER_AUTO has no pool, and is refused. */
XFER_API xfer_status xfer_pool_get_stats(xfer_device *device, xfer_kind kind, xfer_pool_stats *out);

/** Caps the pool's reserved bytes; 0 restores the default. Pools grow in multiples of 2 MiB. A
 *  pool that holds more than the new limit is trimmed, and its live buffers stay. */
XFER_API xfer_status xfer_pool_set_limit(xfer_device *device, xfer_kind kind, size_t bytes);

/** Gives back what the device's pools and staging rings hold unused. It waits for the work that
 *  freed memory may still be part of, and on CUDA for every running kernel. */
XFER_API xfer_status xfer_trim(xfer_device *device);

/** Call this before a CUDA graph capture on a non-blocking stream that libxfer has neither made nor
 *  wrapped. Taking freed memory back would spoil that capture; until
 *  xfer_reclaim_resume() pools grow instead, and report out of memory at their limit. It holds for
 *  the whole process, and the calls nest. */
XFER_API void xfer_reclaim_suspend(void);

/** Undoes one xfer_reclaim_suspend(). */
XFER_API void xfer_reclaim_resume(void);

#ifdef __cplusplus
}
#endif

#endif
