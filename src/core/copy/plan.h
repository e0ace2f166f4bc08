/* Choosing a route, a chunk size and a thread count. Pure. */
#ifndef XF_PLAN_H
#define XF_PLAN_H

#include "core/backend.h"
#include "core/staging/cpu_copy.h"

typedef enum { XF_DIRECT, XF_STAGED, XF_CPU, XF_STRATEGIES } xf_strategy;
typedef enum { XF_FORCE_NOTHING, XF_FORCE_DIRECT, XF_FORCE_STAGED } xf_forced;

/* What planning knows about a device and its host. */
typedef struct {
    size_t threads;        /* The caller included. */
    size_t staged_from[2]; /* By direction: smaller pageable copies go direct. SIZE_MAX: all do. */
    size_t cold_staged_from; /* The same after a pause, when the workers sleep. */
    size_t inline_bytes;     /* Up to here, a queued copy on an idle queue is staged in the call. */
} xf_profile;

typedef struct {
    xf_direction direction;
    size_t bytes;
    bool pageable; /* The host side. */
    bool cold;     /* There has been no pageable copy for a while. */
} xf_request;

typedef struct {
    xf_strategy strategy;
    size_t threads;
    size_t chunk, gated_chunk; /* One DMA. Powers of two, like `piece`. */
    size_t piece;              /* What one thread takes at a time; it divides a chunk. */
    xf_stores stores;
} xf_plan;

/* How many of the CPUs are worth using. */
size_t xf_plan_thread_limit(size_t cpus);

xf_profile xf_profile_of(const xf_caps *caps, size_t threads, xf_forced forced);

static inline bool xf_profile_stages(const xf_profile *profile)
{
    return profile->staged_from[XF_UPLOAD] != SIZE_MAX;
}

/* A direct plan for pageable memory still tells how to stage the copy, for a caller whose queue is
 * too busy for the driver's route. */
xf_plan xf_plan_copy(const xf_profile *profile, xf_request request);

#endif
