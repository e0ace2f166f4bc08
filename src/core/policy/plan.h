/* The routes that a copy could take, each with its threads, chunks and predicted time. Pure. */
#ifndef XF_PLAN_H
#define XF_PLAN_H

#include "core/policy/figures.h"
#include "core/staging/cpu_copy.h"
#include "core/util.h"
#include "core/view/layout.h"

#include <xfer/plan.h>

#define XF_DIRECT XFER_STRATEGY_DIRECT
#define XF_STAGED XFER_STRATEGY_STAGED /* The device side is contiguous, but for a parcel. */
#define XF_KERNEL XFER_STRATEGY_KERNEL
#define XF_RELAYED XFER_STRATEGY_RELAYED /* The scratch is in the host side's order. */
#define XF_CPU XFER_STRATEGY_CPU
#define XF_STRATEGIES (XF_CPU + 1)

/* What planning knows about a device and its host. */
typedef struct {
    _Atomic(const xf_figures *) figures; /* Probes replace them; a set never changes. */
    const xf_caps *caps;
    size_t threads;   /* The most, the caller included. */
    bool all_threads; /* Even where fewer would do. */
    bool rings;
    bool shared;          /* There is no link to keep busy. */
    bool demotes;         /* See XF_DEMOTED. */
    xfer_strategy forced; /* Wherever it applies. */
} xf_profile;

typedef struct {
    xf_direction direction;
    const xf_layout *layout; /* Normalised for the destination. */
    bool pageable;           /* The host side. */
    bool in_reach;           /* Kernels can address the host side. */
    bool cold;               /* The workers are asleep. */
    bool crowded;            /* Other threads are making blocking copies too. */
    bool no_ring_yet;        /* Making one would cost more than tiny copies have gained by it. */
    bool stale;              /* The source is known to be in no core's cache. */
    bool kernels;            /* They may be used. */
    bool barred;             /* Only a copy within the device may touch the device side. */
    bool far;                /* A device side goes past the reach of the driver's rectangles. */
    bool queued;             /* The device may have other work to do meanwhile. */
    size_t origin_bits;      /* Both sides' addresses, or-ed together. */
    size_t threads;          /* 0 unless the caller has chosen. */
} xf_request;

typedef struct {
    xfer_strategy strategy;
    float ns;
    size_t threads;            /* 0 where none copy. */
    size_t chunk, gated_chunk; /* One DMA. Powers of two, like `piece`. */
    size_t piece;              /* What one thread takes at a time; it divides a chunk. */
    xf_stores stores;
    bool parcel; /* Staged by the caller in one piece, and one driver copy. */
    bool uses_kernels;
    bool host_needs_turn; /* A relayed copy's host leg is staged. */
} xf_plan;

typedef struct {
    uint64_t possible; /* Strategies, as a mask. */
    uint64_t eligible; /* Those that may be taken without being asked for. */
    xf_plan by[XF_STRATEGIES];
} xf_routes;

#define XF_EACH_STRATEGY(strategy, mask)                                                           \
    for (xfer_strategy strategy = XF_DIRECT; (strategy) < XF_STRATEGIES; (strategy)++)             \
        if ((mask)&xf_bit(strategy))

/* The same machine, with other figures and nothing forced. */
static inline xf_profile xf_profile_with(const xf_profile *profile, const xf_figures *figures)
{
    return (xf_profile){figures,        profile->caps,   profile->threads, profile->all_threads,
                        profile->rings, profile->shared, profile->demotes, XFER_STRATEGY_AUTO};
}

/* How many of the CPUs are worth using. */
size_t xf_plan_thread_limit(size_t cpus);

/* The side that is in host memory, for an upload or a download. */
static inline xf_side xf_host_side_of(xf_direction direction)
{
    return direction == XF_UPLOAD ? XF_SRC : XF_DST;
}

/* Whose figures hold for the threads: between host memory, they work as for a download. */
static inline xf_direction xf_threads_way(xf_direction direction)
{
    return direction == XF_UPLOAD ? XF_UPLOAD : XF_DOWNLOAD;
}

static inline size_t xf_request_max_pitch(const xf_request *request, const xf_caps *caps)
{
    return request->far ? 0 : caps->max_pitch[request->direction];
}

/* Whether the driver takes all of a queued, pageable source in the call, and does not wait. */
static inline bool xf_uploads_eagerly(const xf_caps *caps, xf_direction direction,
                                      const xf_layout *layout)
{
    return direction == XF_UPLOAD && !layout->axes && layout->bytes <= caps->eager_upload_bytes;
}

/* The widest access, up to XF_UNIT, that every run is made of. */
size_t xf_request_word(const xf_request *request);

/* Whether the driver's copy is the only route, or it or a parcel is over before anything else could
 * start; if so, gives its plan. */
bool xf_plan_at_a_glance(const xf_profile *profile, const xf_request *request, xf_plan *out);

void xf_plan_routes(const xf_profile *profile, const xf_request *request, xf_routes *out);

/* The eligible route that the profile forces, else the quickest. */
xfer_strategy xf_routes_pick(const xf_profile *profile, const xf_request *request,
                             const xf_routes *routes);

/* All of the above in turn. */
xf_plan xf_plan_copy(const xf_profile *profile, const xf_request *request);

/* A run that lies apart from the others costs a thread as much as this many contiguous bytes. */
#define XF_FAR_RUN_WORK 96

/* How threads should share `bytes` that take as long as `work` contiguous ones. */
xf_plan xf_plan_threads(const xf_profile *profile, xf_direction direction, size_t bytes,
                        size_t work);

/* How to stage a copy whose device side is contiguous, whatever its plan was. */
xf_plan xf_plan_staging(const xf_profile *profile, const xf_request *request);

#endif
