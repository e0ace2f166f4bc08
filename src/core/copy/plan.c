#include "core/copy/plan.h"

#include "core/util.h"

/* The figures here and in xf_profile_of come from the runs in docs/performance.md. */
#define MAX_THREADS 8
#define MIN_CHUNK (64 * XF_KIB)
#define MIN_PIECE (16 * XF_KIB)
#define HOST_STREAMING_FROM (8 * XF_MIB)

size_t xf_plan_thread_limit(size_t cpus)
{
    return xf_clamp(cpus, 1, MAX_THREADS);
}

xf_profile xf_profile_of(const xf_caps *caps, size_t threads, xf_forced forced)
{
    xf_profile profile = {.threads = threads,
                          .staged_from = {32 * XF_KIB, 32 * XF_KIB},
                          .inline_bytes = 2 * XF_MIB,
                          .thread_bytes = 64 * XF_KIB,
                          .latency_bytes = 128 * XF_KIB,
                          .max_chunk = 4 * XF_MIB,
                          .max_piece = 32 * XF_KIB,
                          .streaming_from = {0, 4 * XF_MIB}};
    bool shared = caps->info.features & XFER_FEATURE_SHARED_MEMORY;
    bool has_dma = caps->source[XFER_DEVICE] != XF_SOURCE_PAGES;
    if (forced == XF_FORCE_STAGED && has_dma)
        profile.staged_from[XF_UPLOAD] = profile.staged_from[XF_DOWNLOAD] = profile.inline_bytes =
            0;
    else if (forced == XF_FORCE_DIRECT || shared)
        profile.staged_from[XF_UPLOAD] = profile.staged_from[XF_DOWNLOAD] = SIZE_MAX;
    return profile;
}

static size_t power_of_two_below(size_t value)
{
    return (size_t)1 << xf_log2(value | 1);
}

/* The link idles while the first chunk is filled, and for a moment between chunks. Their sum is
 * least at the geometric mean of the copy and that moment. */
static size_t chunk_for(const xf_profile *profile, size_t bytes)
{
    size_t mean = (size_t)1 << ((xf_log2(bytes) + xf_log2(profile->latency_bytes)) / 2);
    return xf_clamp(mean, MIN_CHUNK, profile->max_chunk);
}

xf_plan xf_plan_copy(const xf_profile *profile, xf_direction direction, bool pageable, size_t bytes)
{
    xf_plan plan = {.strategy = XF_DIRECT};
    if (direction == XF_ON_DEVICE || (direction != XF_ON_HOST && !pageable))
        return plan;

    plan.threads = xf_clamp(bytes / profile->thread_bytes, 1, profile->threads);
    plan.chunk = chunk_for(profile, bytes);
    plan.piece =
        xf_clamp(power_of_two_below(plan.chunk / plan.threads), MIN_PIECE, profile->max_piece);
    if (direction == XF_ON_HOST) {
        plan.strategy = XF_CPU;
        plan.streaming = bytes >= HOST_STREAMING_FROM;
    } else {
        plan.strategy = bytes >= profile->staged_from[direction] ? XF_STAGED : XF_DIRECT;
        plan.streaming = bytes >= profile->streaming_from[direction];
    }
    return plan;
}
