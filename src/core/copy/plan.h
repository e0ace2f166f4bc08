/* Choosing a route, a chunk size and a thread count. Pure. */
#ifndef XF_PLAN_H
#define XF_PLAN_H

#include "core/backend.h"

typedef enum { XF_DIRECT, XF_STAGED, XF_CPU, XF_STRATEGIES } xf_strategy;
typedef enum { XF_FORCE_NOTHING, XF_FORCE_DIRECT, XF_FORCE_STAGED } xf_forced;

/* What planning knows about a device and its host. */
typedef struct {
    size_t threads;        /* The caller included. */
    size_t staged_from[2]; /* By direction: smaller pageable copies go direct. SIZE_MAX: all do. */
    size_t inline_bytes;   /* Up to here, a queued copy on an idle queue is staged in the call. */
    size_t thread_bytes;   /* Work that makes another thread worth having. */
    size_t latency_bytes;  /* What the link moves in the time that one more chunk costs. */
    size_t max_chunk, max_piece;
    size_t streaming_from[2]; /* By direction: from here, stores bypass the cache. */
} xf_profile;

typedef struct {
    xf_strategy strategy;
    size_t threads;
    size_t chunk; /* One DMA. A power of two, like `piece`. */
    size_t piece; /* What one thread takes at a time; it divides `chunk`. */
    bool streaming;
} xf_plan;

/* How many of the CPUs are worth using. */
size_t xf_plan_thread_limit(size_t cpus);

xf_profile xf_profile_of(const xf_caps *caps, size_t threads, xf_forced forced);

static inline bool xf_profile_stages(const xf_profile *profile)
{
    return profile->staged_from[XF_UPLOAD] != SIZE_MAX;
}

/* `pageable` is about the host side. A direct plan still tells how to stage the copy, for a caller
 * whose queue is too busy for the driver's route. */
xf_plan xf_plan_copy(const xf_profile *profile, xf_direction direction, bool pageable,
                     size_t bytes);

#endif
