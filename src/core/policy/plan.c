#include "core/policy/plan.h"

#include "core/copy/rect.h"
#include "core/policy/cost.h"

#define MAX_THREADS 16

/* A thread is slower in company than alone, so filling the link takes this many times the threads
 * that one's rate suggests. */
#define CROWDING 2.1F
/* A thread is measured on bytes in its cache. Those of a long copy come from memory. */
#define UNCACHED_FROM XF_MIB
#define UNCACHED_THREAD_RATE 12.0F
/* More than this only contend for memory, unless they mostly wait for cache misses. */
#define STREAMING_THREADS 8.0F
/* A thread with less to do than this costs the others as much as it saves them. */
#define LEAST_SHARE_NS 3500.0F

/* The pause between two chunks on the link, without and with gates. */
#define CHUNK_GAP_NS 3500.0F
#define GATED_CHUNK_GAP_NS 14000.0F
#define MIN_CHUNK (64 * XF_KIB)
#define MAX_PARCEL (256 * XF_KIB) /* It fits any ring. */
#define MAX_CHUNK (4 * XF_MIB)
#define MAX_GATED_UPLOAD_CHUNK (8 * XF_MIB) /* Downloads stall with so few slots. */

/* Pieces are small so that a chunk is done early, and is spread over many cores' caches. */
#define MIN_PIECE (16 * XF_KIB)
#define MAX_PIECE (64 * XF_KIB)
#define LEAST_PIECE XF_KIB /* However slow its bytes are. */

/* A smaller destination is left in the cache for whoever reads it next. */
#define STREAMING_FROM (8 * XF_MIB)
#define SHARED_STREAMING_FROM XF_MIB /* Of a download that would lie in many cores' caches. */
/* A long upload on many threads is bound by memory if every store goes there. */
#define MIXED_FROM (128 * XF_MIB)
#define MIXED_THREADS 6
/* With cores to spare, such an upload does better to stay out of memory altogether. */
#define DEMOTED_FROM (16 * XF_MIB)
/* Its window of chunks has to stay in the shared cache, which matters more than their gaps. */
#define DEMOTED_CHUNK XF_MIB
#define LONG_DEMOTED_CHUNK (2 * XF_MIB)
#define DEMOTED_THREADS 14

/* Beyond the latency, nothing else starts in the time that such a direct copy takes. */
#define QUICK_NS 3000.0F
#define QUICK_WITHIN_NS 500.0F
/* With more rows, the driver has cliffs that only timings find. */
#define QUICK_ROWS 128
#define QUICK_PAGEABLE_ROWS 8

/* The driver's copy is steady and leaves the cores free, so a rival has to win clearly; more so on
 * a queue, where DMA would also have left the device to the application's kernels. */
#define DIRECT_EDGE 0.97F
#define QUEUED_DMA_EDGE 0.8F

size_t xf_plan_thread_limit(size_t cpus)
{
    return xf_clamp(cpus, 1, MAX_THREADS);
}

size_t xf_request_word(const xf_request *request)
{
    const xf_layout *layout = request->layout;
    size_t bits = request->origin_bits | layout->run | XF_UNIT |
                  (size_t)(layout->start[XF_DST] | layout->start[XF_SRC]);
    for (size_t axis = 0; axis < layout->axes; axis++)
        bits |= (size_t)(layout->stride[XF_DST][axis] | layout->stride[XF_SRC][axis]);
    return xf_bit(xf_lowest_bit(bits));
}

static bool demotes(const xf_profile *profile, xf_direction direction, size_t bytes, size_t threads)
{
    return profile->demotes && direction == XF_UPLOAD && bytes >= DEMOTED_FROM &&
           threads >= DEMOTED_THREADS;
}

/* As many as keep the link, or the memory, busy and each have a fair share. */
static size_t threads_that_pay(const xf_profile *profile, xf_direction direction, size_t bytes,
                               size_t work)
{
    const xf_figures *f = profile->figures;
    xf_direction way = xf_threads_way(direction);
    float thread = xf_figure_for(f, XF_THREAD_RATE, way);
    if (bytes >= UNCACHED_FROM)
        thread = xf_lesser(thread, UNCACHED_THREAD_RATE);
    /* A link is as wide both ways, and a disturbed probe reads low. */
    float sink = direction == XF_ON_HOST ? f->of[XF_TEAM_RATE_DOWN]
                                         : xf_greater(f->of[XF_DMA_RATE], f->of[XF_DMA_RATE_DOWN]);
    float streaming = xf_lesser(CROWDING * sink / thread, STREAMING_THREADS);
    float filling = streaming * ((float)work / (float)bytes);
    if (streaming >= MIXED_THREADS && demotes(profile, direction, bytes, profile->threads))
        filling = xf_greater(filling, DEMOTED_THREADS);
    float sharing = (float)work / (thread * LEAST_SHARE_NS);
    return (size_t)xf_greater(xf_lesser(xf_lesser(filling, sharing), (float)profile->threads), 1);
}

/* The link idles while the first chunk is filled, and for a moment between chunks. Their sum is
 * least at the geometric mean of the copy and what the link moves in that moment. */
static size_t chunk_for(size_t bytes, float gap_bytes, size_t most)
{
    size_t log2_sum = xf_log2(bytes) + xf_log2((size_t)gap_bytes + 1);
    return xf_clamp(xf_bit(log2_sum / 2), MIN_CHUNK, most);
}

static xf_stores stores_for(xf_direction direction, size_t bytes, size_t threads)
{
    if (direction == XF_DOWNLOAD && threads > 2 && bytes >= SHARED_STREAMING_FROM)
        return XF_STREAMING;
    if (direction != XF_UPLOAD)
        return bytes >= STREAMING_FROM ? XF_STREAMING : XF_CACHED;
    /* DMA from a core's cache is slow, so uploads leave as little there as they can. */
    return bytes >= MIXED_FROM && threads >= MIXED_THREADS ? XF_MIXED : XF_STREAMING;
}

static xf_plan share_out(const xf_profile *profile, xf_direction direction, size_t bytes,
                         size_t work, size_t threads)
{
    if (!threads)
        threads = profile->all_threads ? profile->threads
                                       : threads_that_pay(profile, direction, bytes, work);
    xf_plan plan = {.threads = xf_min(threads, xf_div_up(work, MIN_PIECE))};
    float link = xf_figure_for(profile->figures, XF_DMA_RATE, xf_threads_way(direction));
    plan.chunk = chunk_for(bytes, link * CHUNK_GAP_NS, MAX_CHUNK);
    plan.gated_chunk = chunk_for(bytes, link * GATED_CHUNK_GAP_NS,
                                 direction == XF_UPLOAD ? MAX_GATED_UPLOAD_CHUNK : MAX_CHUNK);

    size_t weight_log2 = xf_log2(work) - xf_log2(bytes);
    size_t share = xf_clamp((xf_min(plan.chunk, bytes) << weight_log2) / plan.threads / 2,
                            MIN_PIECE, MAX_PIECE);
    plan.piece = xf_bit(xf_log2(xf_max(share >> weight_log2, LEAST_PIECE)));
    plan.stores = work < 2 * bytes && demotes(profile, direction, bytes, plan.threads)
                      ? XF_DEMOTED
                      : stores_for(direction, bytes, plan.threads);
    if (plan.stores == XF_DEMOTED)
        plan.chunk = xf_min(plan.chunk, bytes < MIXED_FROM ? DEMOTED_CHUNK : LONG_DEMOTED_CHUNK);
    return plan;
}

/* 0 leaves it open. Workers that would wake after the copy is over are left asleep. */
static size_t threads_for(const xf_profile *profile, const xf_request *request, size_t work)
{
    const xf_figures *f = profile->figures;
    if (request->threads || !request->cold || profile->all_threads)
        return request->threads;
    float rate = xf_figure_for(f, XF_THREAD_RATE, xf_threads_way(request->direction));
    return (float)work < rate * f->of[XF_WAKE];
}

xf_plan xf_plan_threads(const xf_profile *profile, xf_direction direction, size_t bytes,
                        size_t work)
{
    return share_out(profile, direction, bytes, work, 0);
}

static xf_plan plan_parcel(const xf_profile *profile, const xf_request *request,
                           const xf_layout *dma, size_t work)
{
    return (xf_plan){XF_STAGED,
                     xf_cost_parcel(profile->figures, profile->caps, request, dma, work),
                     .threads = 1,
                     .chunk = MIN_CHUNK,
                     .gated_chunk = MIN_CHUNK,
                     .piece = MAX_PIECE,
                     .stores = XF_CACHED,
                     .parcel = true};
}

/* Chunks overlap the CPU's work with DMA, for more driver calls. Those are dear in a crowd, whose
 * other copies keep the link busy anyway, and after a pause. */
static size_t most_for_a_parcel(const xf_request *request, const xf_plan *chunked, size_t work)
{
    if (request->crowded && work <= 2 * MAX_PARCEL)
        return MAX_PARCEL;
    return chunked->threads > 1 ? 0 : request->cold ? MAX_PARCEL : MIN_CHUNK;
}

xf_plan xf_plan_staging(const xf_profile *profile, const xf_request *request)
{
    size_t work = xf_cost_work(request->layout, xf_host_side_of(request->direction));
    xf_plan plan = share_out(profile, request->direction, request->layout->bytes, work,
                             threads_for(profile, request, work));
    if (!request->threads && request->layout->bytes <= most_for_a_parcel(request, &plan, work)) {
        xf_layout dma = xf_layout_linear(request->layout->bytes);
        return plan_parcel(profile, request, &dma, work);
    }
    plan.strategy = XF_STAGED;
    plan.ns = xf_cost_staged(profile->figures, request, &plan, work);
    return plan;
}

static xf_plan plan_on_host(const xf_profile *profile, const xf_request *request)
{
    const xf_layout *layout = request->layout;
    size_t work = xf_max(xf_cost_work(layout, XF_DST), xf_cost_work(layout, XF_SRC));
    xf_plan plan =
        share_out(profile, XF_ON_HOST, layout->bytes, work, threads_for(profile, request, work));
    plan.strategy = XF_CPU;
    plan.ns = xf_cost_cpu(profile->figures, request, &plan, work);
    return plan;
}

static xf_plan plan_leg(const xf_profile *profile, xf_request request, const xf_layout *host_order,
                        xf_side scratch)
{
    xf_layout layout = xf_layout_packed(host_order, scratch);
    request.layout = &layout;
    request.barred = false;
    return xf_plan_copy(profile, &request);
}

static xf_plan plan_relayed(const xf_profile *profile, const xf_request *request,
                            const xf_layout *host_order)
{
    xf_side host = xf_host_side_of(request->direction);
    xf_request link = *request;
    link.far = false;
    xf_plan plan = plan_leg(profile, link, host_order, xf_other_side(host));
    xf_plan within = plan_leg(
        profile, (xf_request){XF_ON_DEVICE, .kernels = request->kernels, .far = request->far},
        host_order, host);
    plan.host_needs_turn = plan.strategy == XF_STAGED;
    plan.strategy = XF_RELAYED;
    plan.ns = xf_cost_relayed(profile->figures, plan.ns, within.ns);
    plan.uses_kernels |= within.uses_kernels;
    return plan;
}

static void offer(xf_routes *routes, xf_plan plan, bool eligible)
{
    routes->by[plan.strategy] = plan;
    routes->possible |= xf_bit(plan.strategy);
    routes->eligible |= eligible ? xf_bit(plan.strategy) : 0;
}

/* With shared memory, a ring would only add a second copy. */
static bool stages_unasked(const xf_profile *profile)
{
    return !profile->shared || profile->forced == XF_STAGED;
}

static void offer_staging(const xf_profile *profile, xf_request request, const xf_layout *order,
                          xf_routes *out)
{
    request.layout = order;
    if (profile->rings)
        offer(out, xf_plan_staging(profile, &request), stages_unasked(profile));
}

/* Whether the request can be a parcel, whose device side may be strided. `order` is the device's.
 */
static bool try_parcel(const xf_profile *profile, const xf_request *request, const xf_layout *order,
                       xf_plan *out)
{
    if (!profile->rings || !request->pageable || order->bytes > MAX_PARCEL)
        return false;
    xf_side host = xf_host_side_of(request->direction);
    xf_layout dma = xf_layout_packed(order, host);
    if (xf_rect_of(&dma, xf_request_max_pitch(request, profile->caps)).axes != xf_bit(dma.axes) - 1)
        return false;
    *out = plan_parcel(profile, request, &dma, xf_cost_work(order, host));
    return true;
}

static void offer_strided_link_routes(const xf_profile *profile, const xf_request *request,
                                      xf_routes *out)
{
    xf_side host = xf_host_side_of(request->direction);
    xf_side device = xf_other_side(host);
    xf_layout order = *request->layout;
    if (device != XF_DST)
        xf_layout_normalise(&order, device);
    xf_plan parcel;
    if (xf_layout_is_packed(&order, device))
        offer_staging(profile, *request, &order, out);
    else if (try_parcel(profile, request, &order, &parcel))
        offer(out, parcel, stages_unasked(profile));
    xf_layout_normalise(&order, host);
    if (!xf_layout_is_packed(&order, device))
        offer(out, plan_relayed(profile, request, &order), true);
}

static xf_plan plan_direct(const xf_profile *profile, const xf_request *request)
{
    return (xf_plan){XF_DIRECT, .ns = xf_cost_direct(profile->figures, profile->caps, request)};
}

void xf_plan_routes(const xf_profile *profile, const xf_request *request, xf_routes *out)
{
    out->possible = out->eligible = 0;
    if (request->direction == XF_ON_HOST) {
        offer(out, plan_on_host(profile, request), true);
        return;
    }
    if (request->barred) {
        xf_layout order = *request->layout;
        xf_layout_normalise(&order, xf_host_side_of(request->direction));
        offer(out, plan_relayed(profile, request, &order), true);
        return;
    }
    bool crosses = request->direction != XF_ON_DEVICE;
    offer(out, plan_direct(profile, request), true);
    if (request->layout->axes && request->kernels && (!crosses || request->in_reach))
        offer(out,
              (xf_plan){XF_KERNEL, xf_cost_kernel(profile->figures, profile->caps, request),
                        .uses_kernels = true},
              !(crosses && profile->forced == XF_STAGED));
    if (crosses && request->layout->axes)
        offer_strided_link_routes(profile, request, out);
    else if (request->pageable)
        offer_staging(profile, *request, request->layout, out);
}

static bool may_be_quick(const xf_profile *profile, const xf_request *request)
{
    const xf_layout *layout = request->layout;
    size_t rows = request->pageable ? QUICK_PAGEABLE_ROWS : QUICK_ROWS;
    bool forced = profile->forced && (profile->forced != XF_KERNEL || layout->axes);
    return request->direction != XF_ON_HOST && !request->barred && !forced &&
           (!layout->axes || xf_layout_runs(layout) <= rows);
}

static bool is_quick(const xf_profile *profile, const xf_request *request, const xf_plan *direct)
{
    return direct->ns - xf_figure_for(profile->figures, XF_LATENCY, request->direction) <
           (request->direction == XF_ON_DEVICE ? QUICK_WITHIN_NS : QUICK_NS);
}

/* The driver takes a small upload straight from the caller's memory. And where its pageable copies
 * do not block, a queued parcel would be the first to make the caller wait. */
static bool parcel_may_be_quicker(const xf_profile *profile, const xf_request *request)
{
    return request->pageable && request->direction == XF_DOWNLOAD && !profile->shared &&
           !request->no_ring_yet &&
           (!request->queued || profile->caps->pageable_copies_block || request->layout->axes);
}

bool xf_plan_at_a_glance(const xf_profile *profile, const xf_request *request, xf_plan *out)
{
    if (!may_be_quick(profile, request))
        return false;
    *out = plan_direct(profile, request);
    bool has_rivals = request->pageable || request->layout->axes;
    if (has_rivals && !is_quick(profile, request, out))
        return false;
    if (parcel_may_be_quicker(profile, request)) {
        xf_layout order = *request->layout;
        xf_plan parcel;
        xf_layout_normalise(&order, xf_other_side(xf_host_side_of(request->direction)));
        if (try_parcel(profile, request, &order, &parcel) && parcel.ns < DIRECT_EDGE * out->ns)
            *out = parcel;
    }
    return true;
}

xfer_strategy xf_routes_pick(const xf_profile *profile, const xf_request *request,
                             const xf_routes *routes)
{
    if (routes->eligible & xf_bit(profile->forced))
        return profile->forced;
    /* A relay's legs can be staged, or kernels, where the whole cannot. */
    if (profile->forced != XFER_STRATEGY_AUTO && (routes->eligible & xf_bit(XF_RELAYED)))
        return XF_RELAYED;

    float direct_edge = request->direction == XF_ON_DEVICE      ? 1
                        : request->queued && !request->pageable ? QUEUED_DMA_EDGE
                                                                : DIRECT_EDGE;
    xfer_strategy best = XFER_STRATEGY_AUTO;
    float least = 0;
    XF_EACH_STRATEGY (strategy, routes->eligible) {
        float ns = routes->by[strategy].ns * (strategy == XF_DIRECT ? direct_edge : 1);
        if (!best || ns < least) {
            best = strategy;
            least = ns;
        }
    }
    return best;
}

xf_plan xf_plan_copy(const xf_profile *profile, const xf_request *request)
{
    xf_plan plan;
    if (xf_plan_at_a_glance(profile, request, &plan))
        return plan;
    xf_routes routes;
    xf_plan_routes(profile, request, &routes);
    return routes.by[xf_routes_pick(profile, request, &routes)];
}
