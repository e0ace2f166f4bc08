/** @file
 * Finding, opening and warming up devices. */
#ifndef XFER_DEVICE_H
#define XFER_DEVICE_H

#include <xfer/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The backends, in order of preference. */
typedef enum {
    XFER_BACKEND_CUDA,   /**< NVIDIA's driver API. */
    XFER_BACKEND_OPENCL, /**< Any platform that the ICD loader finds. */
    XFER_BACKEND_HOST    /**< No accelerator. It is always there. */
} xfer_backend;

/** Whether a backend can be used. */
typedef enum {
    XFER_BACKEND_READY,     /**< It has at least one device. */
    XFER_BACKEND_NOT_BUILT, /**< Its headers were missing, or it was turned off, at build time. */
    XFER_BACKEND_ABSENT,    /**< No driver, or a driver with no device. */
    XFER_BACKEND_BROKEN     /**< A driver is installed but fails. */
} xfer_backend_state;

/** What xfer_backend_get_info() tells. */
typedef struct {
    char name[16];    /**< "cuda", "opencl" or "host". */
    char detail[256]; /**< The driver's version, or why it or a part of it was passed over. */
    xfer_backend_state state; /**< Whether it can be used. */
    uint32_t reserved[7];     /**< Zero. */
} xfer_backend_info;

/** Bits of xfer_device_info.features. */
enum {
    XFER_FEATURE_GPU = 1 << 0,           /**< An accelerator, not the CPU. */
    XFER_FEATURE_SHARED_MEMORY = 1 << 1, /**< Device memory is the host's own RAM. */
    XFER_FEATURE_ZERO_COPY = 1 << 2,     /**< XFER_ZERO_COPY buffers can be allocated. */
    /** They also have a lasting host pointer. Without this, reach them through xfer_acquire(). */
    XFER_FEATURE_ZERO_COPY_POINTER = 1 << 3,
    /** Queued pageable copies are staged in the background, behind your own kernels too. */
    XFER_FEATURE_QUEUED_STAGING = 1 << 4,
    /** libxfer's gather, scatter and transpose kernels are loaded; strided copies work without them
     *  too, more slowly. Only xfer_device_get_info() sets it. On OpenCL they are built in the
     *  background once a copy wants them, and xfer_device_warm_up() waits for that. */
    XFER_FEATURE_KERNELS = 1 << 5,
    /** It works in a context of the application's. Opening its name gives another device. */
    XFER_FEATURE_WRAPPED = 1 << 6,
    XFER_FEATURE_PIN = 1 << 7 /**< xfer_pin() and, on CUDA, xfer_wrap_host() work. */
};

/** A device and what it can do. Only xfer_device_get_info() fills in `kernels_detail` and the
 *  `numa_` fields. Placement shows once the device has pinned memory and workers, as after
 *  xfer_device_warm_up(). */
typedef struct {
    char name[16];        /**< For xfer_device_open(): "cuda:0", "opencl:1" or "host". */
    char model[128];      /**< The driver's description. */
    xfer_backend backend; /**< The one that runs it. */
    int ordinal;          /**< Within the backend. On CUDA it is the number for cudaSetDevice(). */
    uint64_t features;    /**< Bits such as #XFER_FEATURE_GPU. */
    size_t memory_bytes;  /**< All of the device's memory. */
    size_t max_buffer_bytes;  /**< The largest XFER_DEVICE buffer. */
    char kernels_detail[128]; /**< Why XFER_FEATURE_KERNELS is not set, or "". */

    int numa_node;    /**< The host's NUMA node nearest the GPU; -1 with one node, or if unknown. */
    bool numa_memory; /**< All of the device's pinned and zero-copy memory was placed there. */
    bool numa_workers;     /**< The worker threads run only there. */
    char numa_detail[128]; /**< Why either is false, or "". */
    uint64_t reserved[8];  /**< Zero. */
} xfer_device_info;

/** What xfer_device_warm_up() is to reserve. */
typedef struct {
    size_t pinned_bytes;  /**< Have this much free in the pinned pool, in one piece. */
    size_t device_bytes;  /**< The same for the device pool. */
    uint64_t reserved[6]; /**< Zero. */
} xfer_warm_up_desc;

/** Loads the backend's driver, if that has not happened yet, and reports how it went. */
XFER_API xfer_status xfer_backend_get_info(xfer_backend backend, xfer_backend_info *out);

/** Loads every driver and describes the first `capacity` devices. `count` receives the number
 *  that exist; `out` may be NULL when `capacity` is 0. Creates no context. */
XFER_API xfer_status xfer_device_list(xfer_device_info *out, size_t capacity, size_t *count);

/** Opens "cuda:N", "opencl:N" or "host"; with a bare "cuda" or "opencl", that backend's default
 *  device; with NULL, the default device. Opens are counted and share one handle.
 *
 *  The default device is, in order: XFER_DEFAULT_DEVICE, the thread's current CUDA device, the
 *  earliest opened or wrapped device that is still open, the best GPU (CUDA before OpenCL), an
 *  OpenCL CPU device, the host. A broken GPU driver is an error, not a reason to fall back. */
XFER_API xfer_status xfer_device_open(const char *name, xfer_device **out);

/** Undoes one open; NULL does nothing. The last close waits for the device's work, releases its
 *  pools and, with no other device open, joins libxfer's threads. Buffers, queues and fences that
 *  are still alive stay valid: the release then happens when the last of them goes. A device that
 *  was opened by using it as the default stays open until the process ends. */
XFER_API void xfer_device_close(xfer_device *device);

/** Describes an open device more fully than xfer_device_list() can. */
XFER_API xfer_status xfer_device_get_info(xfer_device *device, xfer_device_info *out);

/** Pays the first-call costs now: context, worker threads, staging rings, kernels, first copies and
 *  first slabs. `desc` may be NULL. Reserved memory stays in the pool until a trim, or until an
 *  allocation needs the room. Waits like a blocking copy. */
XFER_API xfer_status xfer_device_warm_up(xfer_device *device, const xfer_warm_up_desc *desc);

#ifdef __cplusplus
}
#endif

#endif
