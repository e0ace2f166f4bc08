#include "core/copy/plan.h"

#include "core/util.h"

/* The constants were tuned on the hosts in docs/performance.md. */

/* More threads than this only contend for memory. */
#define MAX_THREADS 8
#define BYTES_PER_THREAD (32 * XF_KIB)

/* What the link moves in the time that one more chunk costs, without and with gates. */
#define CHUNK_COST (128 * XF_KIB)
#define GATED_CHUNK_COST (512 * XF_KIB)
#define MIN_CHUNK (64 * XF_KIB)
#define MAX_CHUNK (4 * XF_MIB)
#define MAX_GATED_UPLOAD_CHUNK (8 * XF_MIB) /* Downloads stall with so few slots. */

/* Pieces are small so that a chunk is done early, and is spread over many cores' caches. */
#define MIN_PIECE (16 * XF_KIB)
#define MAX_PIECE (64 * XF_KIB)

/* A smaller destination is left in the cache for whoever reads it next. */
#define STREAMING_FROM (8 * XF_MIB)
/* A long upload on all threads is bound by memory if every store goes there. */
#define MIXED_FROM (128 * XF_MIB)

size_t xf_plan_thread_limit(size_t cpus)
{
    return xf_clamp(cpus, 1, MAX_THREADS);
}

xf_profile xf_profile_of(const xf_caps *caps, size_t threads, xf_forced forced)
{
    bool shared = caps->info.features & XFER_FEATURE_SHARED_MEMORY;
    bool has_dma = caps->source[XFER_DEVICE] != XF_SOURCE_PAGES;
    if (forced == XF_FORCE_STAGED && has_dma)
        return (xf_profile){.threads = threads};
    /* With one thread, staging is what the driver does anyway. */
    if (forced == XF_FORCE_DIRECT || shared || threads == 1)
        return (xf_profile){threads, {SIZE_MAX, SIZE_MAX}, SIZE_MAX, 0};
    return (xf_profile){.threads = threads,
                        .staged_from = {[XF_UPLOAD] = 192 * XF_KIB, [XF_DOWNLOAD] = 64 * XF_KIB},
                        .cold_staged_from = 2 * XF_MIB,
                        .inline_bytes = 4 * XF_MIB};
}

/* The link idles while the first chunk is filled, and for a moment between chunks. Their sum is
 * least at the geometric mean of the copy and that moment. */
static size_t chunk_for(size_t bytes, size_t cost, size_t most)
{
    return xf_clamp((size_t)1 << ((xf_log2(bytes) + xf_log2(cost)) / 2), MIN_CHUNK, most);
}

static xf_stores stores_for(xf_request request, size_t threads)
{
    if (request.direction != XF_UPLOAD)
        return request.bytes >= STREAMING_FROM ? XF_STREAMING : XF_CACHED;
    /* DMA from a core's cache is slow, so uploads leave as little there as they can. */
    return request.bytes >= MIXED_FROM && threads >= MAX_THREADS ? XF_MIXED : XF_STREAMING;
}

xf_plan xf_plan_copy(const xf_profile *profile, xf_request request)
{
    xf_plan plan = {.strategy = XF_DIRECT};
    if (request.direction != XF_ON_HOST && !request.pageable)
        return plan;

    plan.threads = xf_clamp(request.bytes / BYTES_PER_THREAD, 1, profile->threads);
    plan.chunk = chunk_for(request.bytes, CHUNK_COST, MAX_CHUNK);
    plan.gated_chunk =
        chunk_for(request.bytes, GATED_CHUNK_COST,
                  request.direction == XF_UPLOAD ? MAX_GATED_UPLOAD_CHUNK : MAX_CHUNK);
    size_t share = xf_clamp(plan.chunk / plan.threads / 2, MIN_PIECE, MAX_PIECE);
    plan.piece = (size_t)1 << xf_log2(share);
    plan.stores = stores_for(request, plan.threads);

    if (request.direction == XF_ON_HOST)
        plan.strategy = XF_CPU;
    else if (request.bytes >=
             (request.cold ? profile->cold_staged_from : profile->staged_from[request.direction]))
        plan.strategy = XF_STAGED;
    return plan;
}
