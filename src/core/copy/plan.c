#include "core/copy/plan.h"

#include "core/copy/cost.h"
#include "core/util.h"

/* The constants were tuned on the hosts in docs/performance.md. */

/* More threads than this only contend for memory, unless they mostly wait for cache misses. */
#define STREAMING_THREADS 8
#define MAX_THREADS 16
#define LATENCY_BOUND_WEIGHT 4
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
#define LEAST_PIECE XF_KIB /* However slow its bytes are. */

/* A smaller destination is left in the cache for whoever reads it next. */
#define STREAMING_FROM (8 * XF_MIB)
/* A long upload on all threads is bound by memory if every store goes there. */
#define MIXED_FROM (128 * XF_MIB)

/* Nothing else starts in the time that such a direct copy takes. */
#define QUICK_NS 2000
#define QUICK_ON_DEVICE_NS 500

size_t xf_plan_thread_limit(size_t cpus)
{
    return xf_clamp(cpus, 1, MAX_THREADS);
}

xf_profile xf_profile_of(const xf_caps *caps, size_t threads, xf_forced forced)
{
    xf_profile profile = {.threads = threads,
                          .staged_from = {[XF_UPLOAD] = 192 * XF_KIB, [XF_DOWNLOAD] = 64 * XF_KIB},
                          .cold_staged_from = 2 * XF_MIB,
                          .inline_bytes = 4 * XF_MIB,
                          .caps = caps,
                          .shared = caps->info.features & XFER_FEATURE_SHARED_MEMORY,
                          .forced = forced};
    size_t *from = profile.staged_from;
    if (forced == XF_FORCE_STAGED && caps->source[XFER_DEVICE] != XF_SOURCE_PAGES)
        from[XF_UPLOAD] = from[XF_DOWNLOAD] = profile.cold_staged_from = profile.inline_bytes = 0;
    /* With one thread, staging is what the driver does anyway. */
    else if (forced == XF_FORCE_DIRECT || profile.shared || threads == 1)
        from[XF_UPLOAD] = from[XF_DOWNLOAD] = profile.cold_staged_from = SIZE_MAX;
    /* Two threads beat the driver's download only with streaming stores. */
    else if (threads == 2)
        from[XF_DOWNLOAD] = STREAMING_FROM;
    return profile;
}

/* The link idles while the first chunk is filled, and for a moment between chunks. Their sum is
 * least at the geometric mean of the copy and that moment. */
static size_t chunk_for(size_t bytes, size_t cost, size_t most)
{
    return xf_clamp((size_t)1 << ((xf_log2(bytes) + xf_log2(cost)) / 2), MIN_CHUNK, most);
}

static xf_stores stores_for(xf_direction direction, size_t bytes, size_t threads)
{
    if (direction != XF_UPLOAD)
        return bytes >= STREAMING_FROM ? XF_STREAMING : XF_CACHED;
    /* DMA from a core's cache is slow, so uploads leave as little there as they can. */
    return bytes >= MIXED_FROM && threads >= STREAMING_THREADS ? XF_MIXED : XF_STREAMING;
}

xf_plan xf_plan_threads(const xf_profile *profile, xf_direction direction, size_t bytes,
                        size_t work)
{
    size_t weight = work / bytes;
    size_t useful = weight >= LATENCY_BOUND_WEIGHT ? profile->threads
                                                   : xf_min(profile->threads, STREAMING_THREADS);
    xf_plan plan = {.threads = xf_clamp(work / BYTES_PER_THREAD, 1, useful)};
    plan.chunk = chunk_for(bytes, CHUNK_COST, MAX_CHUNK);
    plan.gated_chunk = chunk_for(bytes, GATED_CHUNK_COST,
                                 direction == XF_UPLOAD ? MAX_GATED_UPLOAD_CHUNK : MAX_CHUNK);

    size_t share =
        xf_clamp(xf_min(plan.chunk, bytes) * weight / plan.threads / 2, MIN_PIECE, MAX_PIECE);
    plan.piece = xf_bit(xf_log2(xf_max(share / weight, LEAST_PIECE)));
    plan.stores = stores_for(direction, bytes, plan.threads);
    return plan;
}

static xf_plan plan_linear(const xf_profile *profile, xf_request request)
{
    size_t bytes = request.layout->bytes;
    if (!request.pageable)
        return (xf_plan){.strategy = XF_DIRECT};
    xf_plan plan = xf_plan_threads(profile, request.direction, bytes, bytes);
    if (bytes >= xf_max(request.cold ? profile->cold_staged_from : 0,
                        profile->staged_from[request.direction]))
        plan.strategy = XF_STAGED;
    return plan;
}

/* Takes the candidate if it is quicker, or forced. A forced choice is never displaced. */
static void consider(xf_plan *best, bool *settled, xf_plan candidate, bool forced)
{
    if (!*settled && (forced || candidate.ns < best->ns)) {
        *best = candidate;
        *settled = forced;
    }
}

/* The plan for a layout that may have become linear, with its cost. */
static xf_plan plan_leg(const xf_profile *profile, xf_request request, xf_layout layout)
{
    xf_layout_normalise(&layout, XF_DST);
    request.layout = &layout;
    xf_plan plan = xf_plan_copy(profile, request);
    if (!layout.axes)
        plan.ns = plan.strategy == XF_STAGED ? xf_cost_staged(request, &plan, layout.bytes)
                                             : xf_cost_direct(profile, request);
    return plan;
}

static xf_plan plan_relayed(const xf_profile *profile, xf_request request,
                            const xf_layout *host_order)
{
    xf_side host = xf_host_side_of(request.direction);
    xf_layout legs[] = {*host_order, *host_order};
    xf_layout_pack(&legs[0], xf_other_side(host));
    xf_layout_pack(&legs[1], host);
    xf_plan link = plan_leg(profile, request, legs[0]);
    xf_plan within =
        plan_leg(profile, (xf_request){XF_ON_DEVICE, .kernels = request.kernels}, legs[1]);
    return (xf_plan){.strategy = XF_RELAYED,
                     .ns = link.ns + within.ns + XF_RELAY_NS,
                     .uses_kernels = link.uses_kernels || within.uses_kernels,
                     .host_needs_turn = link.strategy == XF_STAGED};
}

static xf_plan plan_strided(const xf_profile *profile, xf_request request)
{
    xf_forced forced = profile->forced;
    bool settled = forced == XF_FORCE_DIRECT;
    bool crosses = request.direction != XF_ON_DEVICE;
    uint64_t direct_ns = xf_cost_direct(profile, request);
    bool quick =
        forced == XF_FORCE_NOTHING && direct_ns < (crosses ? QUICK_NS : QUICK_ON_DEVICE_NS);
    if (quick && !request.pageable)
        return (xf_plan){XF_DIRECT, .ns = direct_ns};

    xf_side host = xf_host_side_of(request.direction);
    xf_side device = xf_other_side(host);
    xf_layout order = *request.layout;
    xf_layout_normalise(&order, device);
    size_t work = xf_cost_work(&order, host);
    xf_plan staged = xf_plan_threads(profile, request.direction, order.bytes, work);
    xf_plan best = staged;
    best.ns = direct_ns;
    if (quick)
        return best;
    /* DMA is steady, and leaves the cores and the device free, so a rival has to win clearly. */
    if (crosses && !request.pageable)
        best.ns -= best.ns / 5;

    if (request.kernels && (!crosses || request.in_reach) &&
        !(crosses && forced == XF_FORCE_STAGED))
        consider(&best, &settled,
                 (xf_plan){XF_KERNEL, .ns = xf_cost_kernel(request), .uses_kernels = true},
                 forced == XF_FORCE_KERNEL);
    if (!crosses)
        return best;

    bool stageable =
        xf_layout_is_packed(&order, device) && (!profile->shared || forced == XF_FORCE_STAGED);
    staged.strategy = XF_STAGED;
    staged.ns = xf_cost_staged(request, &staged, work);
    xf_layout_normalise(&order, host);
    bool relayable = !xf_layout_is_packed(&order, device);
    if (stageable)
        consider(&best, &settled, staged, forced == XF_FORCE_STAGED);
    if (relayable && !settled)
        consider(&best, &settled, plan_relayed(profile, request, &order),
                 forced != XF_FORCE_NOTHING);
    return best;
}

xf_plan xf_plan_copy(const xf_profile *profile, xf_request request)
{
    const xf_layout *layout = request.layout;
    if (request.direction != XF_ON_HOST)
        return layout->axes ? plan_strided(profile, request) : plan_linear(profile, request);
    xf_plan plan =
        xf_plan_threads(profile, XF_ON_HOST, layout->bytes,
                        xf_max(xf_cost_work(layout, XF_DST), xf_cost_work(layout, XF_SRC)));
    plan.strategy = XF_CPU;
    return plan;
}
