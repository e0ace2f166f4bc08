/* Choosing a route, a chunk size and a thread count. Pure. */
#ifndef XF_PLAN_H
#define XF_PLAN_H

#include "core/backend.h"
#include "core/staging/cpu_copy.h"
#include "core/view/layout.h"

typedef enum {
    XF_DIRECT, /* The driver's linear, 2D and 3D copies. */
    XF_STAGED, /* Threads pack or unpack through a ring. The device side is contiguous. */
    XF_CPU,
    XF_KERNEL, /* One kernel, within the device or straight from or to pinned memory. */
    XF_STRATEGIES,
    XF_RELAYED = XF_STRATEGIES /* Two copies, through device scratch in the host side's order. */
} xf_strategy;

typedef enum { XF_FORCE_NOTHING, XF_FORCE_DIRECT, XF_FORCE_STAGED, XF_FORCE_KERNEL } xf_forced;

/* What planning knows about a device and its host. */
typedef struct {
    size_t threads;        /* The caller included. */
    size_t staged_from[2]; /* By direction: smaller pageable copies go direct. SIZE_MAX: all do. */
    size_t cold_staged_from; /* The same after a pause, when the workers sleep. */
    size_t inline_bytes;     /* Up to here, a queued copy on an idle queue is staged in the call. */
    const xf_caps *caps;
    bool shared; /* There is no link to keep busy. */
    xf_forced forced;
} xf_profile;

typedef struct {
    xf_direction direction;
    const xf_layout *layout;
    bool pageable;      /* The host side. */
    bool in_reach;      /* Kernels can address the host side. */
    bool cold;          /* There has been no pageable copy for a while. */
    bool kernels;       /* They may be used. */
    size_t origin_bits; /* Both sides' addresses, or-ed together. */
} xf_request;

typedef struct {
    xf_strategy strategy;
    size_t threads;
    size_t chunk, gated_chunk; /* One DMA. Powers of two, like `piece`. */
    size_t piece;              /* What one thread takes at a time; it divides a chunk. */
    xf_stores stores;

    /* For a strided copy. */
    uint64_t ns; /* Predicted, beyond the latency that every route has. */
    bool uses_kernels;
    bool host_needs_turn; /* A relayed copy's host leg is staged. */
} xf_plan;

/* How many of the CPUs are worth using. */
size_t xf_plan_thread_limit(size_t cpus);

xf_profile xf_profile_of(const xf_caps *caps, size_t threads, xf_forced forced);

static inline bool xf_profile_stages(const xf_profile *profile)
{
    return profile->staged_from[XF_UPLOAD] != SIZE_MAX;
}

/* The side that is in host memory, for an upload or a download. */
static inline xf_side xf_host_side_of(xf_direction direction)
{
    return direction == XF_UPLOAD ? XF_SRC : XF_DST;
}

/* A direct plan for pageable memory still tells how to stage the copy, for a caller whose queue is
 * too busy for the driver's route. */
xf_plan xf_plan_copy(const xf_profile *profile, xf_request request);

/* A run that lies apart from its neighbours costs a thread as much as this many contiguous bytes.
 */
#define XF_FAR_RUN_WORK 96

/* How threads should share `bytes` that take as long as `work` contiguous ones. */
xf_plan xf_plan_threads(const xf_profile *profile, xf_direction direction, size_t bytes,
                        size_t work);

#endif
