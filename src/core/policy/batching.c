#include "core/policy/batching.h"

#include "core/policy/cost.h"

/* A team moves the least in one step, and each further step waits for memory again. So shares grow
 * only once there are enough teams to keep the link busy. */
#define LEAST_SHARE ((size_t)XF_PIECE_THREADS * XF_UNIT)
#define MOST_SHARE (4 * XF_KIB)
#define ENOUGH_TEAMS 512
#define MOST_TEAMS 64 /* For one piece. Those of a short piece are idle. */

#define MOST_PACKED XF_MIB

/* In driver calls. */
#define LIST_CALLS 0.2F
#define LIST_ENTRY_CALLS 0.17F  /* The link idles between entries. */
#define LIST_UPLOAD_CALLS 0.45F /* Submitting one. */
#define BORROW_CALLS 0.6F       /* Taking a buffer from a pool, and freeing it in queue order. */

#define INLINE_SHARE 0.45F /* Of a thread's rate, for the uploads that a list carries itself. */

#define PIECE_NS 3.0F   /* Writing it in the table. */
#define SEGMENT_NS 3.0F /* Likewise. */

/* A shorter copy is not flushed, so a list has nothing to save but the driver's own overhead. */
#define FLUSHED_BYTES (64 * XF_KIB)

/* Of the link's rate, what a kernel reaches, less a price for keeping the application's waiting. */
#define KERNEL_LINK_SHARE 0.72F
#define TRIP_SHARE 0.2F /* Of the latency, for each time that a kernel waits for the link. */

/* The driver's copies are steady, so a kernel has to win clearly. */
#define DRIVER_EDGE 0.9F
/* So do threads, for pinned memory that needs none. */
#define NEEDLESS_THREADS 1.25F

xf_batch_cut xf_batch_cut_up(size_t bytes, size_t runs, size_t sheets)
{
    size_t even = (bytes + runs * XF_UNIT) / ENOUGH_TEAMS;
    size_t share = xf_bit(xf_log2(xf_clamp(even, LEAST_SHARE, MOST_SHARE)));
    /* An average sheet is one piece, which keeps the table short. */
    size_t teams = xf_min(xf_round_up_to_power(xf_div_up(bytes / sheets, share)), MOST_TEAMS);
    return (xf_batch_cut){share * teams, teams};
}

static float table_read_ns(const xf_figures *f, size_t pieces)
{
    return (float)pieces * f->of[XF_LINK_ACCESS];
}

static float table_sent_ns(const xf_figures *f, size_t pieces)
{
    return f->of[XF_RELAY] + (float)(pieces * sizeof(xf_piece)) / f->of[XF_DMA_RATE];
}

static bool reaches_pinned(const xf_profile *profile)
{
    return profile->caps->info.features & XFER_FEATURE_ZERO_COPY_POINTER;
}

bool xf_batch_sends_table(const xf_profile *profile, size_t pieces)
{
    return !reaches_pinned(profile) ||
           table_sent_ns(profile->figures, pieces) < table_read_ns(profile->figures, pieces);
}

static size_t host_work(const xf_batch_load *load, size_t bytes)
{
    return bytes + load->runs * XF_FAR_RUN_WORK;
}

xf_plan xf_batch_staging(const xf_profile *profile, const xf_batch_load *load, size_t packed)
{
    return xf_plan_threads(profile, load->direction, packed, host_work(load, packed));
}

/* From the plan for an average entry. */
static float singly_ns(const xf_profile *profile, const xf_batch_load *load)
{
    const xf_figures *f = profile->figures;
    size_t run = load->bytes / load->runs;
    size_t rows = xf_div_up(load->runs, load->entries);
    ptrdiff_t pitch = (ptrdiff_t)(2 * run);
    xf_layout layout = {run * rows, run, rows > 1, {0, 0}, {rows}, {{pitch}, {pitch}}};
    xf_request request = {load->direction, &layout,         load->pageable, load->in_reach,
                          .stale = true,   .kernels = true, .queued = true};
    xf_plan plan = load->busy && load->pageable ? xf_plan_staging(profile, &request)
                                                : xf_plan_copy(profile, &request);
    float entries = (float)load->entries;
    /* Threads wait for their part of a copy, as the driver does for a pageable destination. */
    if (plan.threads || (load->pageable && load->direction == XF_DOWNLOAD))
        return entries * plan.ns;
    float start =
        plan.uses_kernels ? f->of[XF_LAUNCH] : xf_figure_for(f, XF_LATENCY, load->direction);
    float own = plan.ns - start;
    /* What a launch, or a copy within the device, takes beyond a DMA is spent in the call. */
    bool launches = plan.uses_kernels || load->direction == XF_ON_DEVICE;
    float call = f->of[XF_CALL] + (launches ? xf_greater(start - f->of[XF_LATENCY_DOWN], 0) : 0);
    return plan.ns + (entries - 1) * (load->pageable ? xf_greater(own, call) : own + call);
}

static float listed_ns(const xf_profile *profile, const xf_batch_load *load, float singly)
{
    const xf_figures *f = profile->figures;
    if (!profile->caps->copies_lists)
        return singly - f->of[XF_CALL];
    float calls = (float)load->entries * f->of[XF_CALL];
    float bytes = (float)load->bytes;
    float ns = LIST_ENTRY_CALLS * calls + bytes / xf_figure_for(f, XF_DMA_RATE, load->direction);
    if (load->direction == XF_UPLOAD) {
        bool inlined = load->bytes / load->entries <= profile->caps->list_inline_bytes;
        ns = xf_greater(ns, LIST_UPLOAD_CALLS * calls +
                                (inlined ? bytes / (INLINE_SHARE * f->of[XF_THREAD_RATE]) : 0));
    }
    return xf_figure_for(f, XF_LATENCY, load->direction) + LIST_CALLS * f->of[XF_CALL] + ns;
}

/* All but the time that its bytes take across the link. */
static float kernel_ns(const xf_profile *profile, const xf_batch_load *load, size_t launches)
{
    const xf_figures *f = profile->figures;
    float table = xf_batch_sends_table(profile, load->pieces)
                      ? table_sent_ns(f, load->pieces)
                      : table_read_ns(f, load->pieces) + TRIP_SHARE * f->of[XF_LATENCY];
    return f->of[XF_LAUNCH] + ((float)(launches - 1) + BORROW_CALLS) * f->of[XF_CALL] + table +
           (float)load->pieces * PIECE_NS + (float)load->bytes / f->of[XF_KERNEL_RATE] +
           (float)load->runs * f->of[load->ragged ? XF_RAGGED_RUN : XF_KERNEL_RUN];
}

/* The device caches what it reads, but the parts of a ragged end are written alone. */
static float reaching_ns(const xf_figures *f, const xf_batch_load *load)
{
    xf_direction way = load->direction;
    size_t accesses = way == XF_DOWNLOAD && load->ragged
                          ? xf_min(load->bytes, load->runs * XF_RAGGED_WRITES)
                          : load->runs;
    return (way == XF_UPLOAD ? TRIP_SHARE * f->of[XF_LATENCY] : 0) +
           (float)accesses * xf_figure_for(f, XF_LINK_ACCESS, way) +
           (float)load->bytes / (KERNEL_LINK_SHARE * xf_figure_for(f, XF_DMA_RATE, way));
}

static float packing_ns(const xf_figures *f, const xf_batch_load *load)
{
    return (float)host_work(load, load->bytes) / xf_figure_for(f, XF_THREAD_RATE, load->direction);
}

static float staging_ns(const xf_profile *profile, const xf_batch_load *load)
{
    xf_layout layout = xf_layout_linear(load->bytes);
    xf_plan plan = xf_batch_staging(profile, load, load->bytes);
    xf_request request = {load->direction, &layout, .stale = true};
    return xf_cost_staged(profile->figures, &request, &plan, host_work(load, load->bytes)) *
           (load->pageable ? 1 : NEEDLESS_THREADS);
}

static float ns_with_kernel(const xf_profile *profile, const xf_batch_load *load,
                            xf_batch_route route)
{
    const xf_figures *f = profile->figures;
    if (route == XF_BATCH_IN_PLACE)
        return kernel_ns(profile, load, load->launches_in_place) +
               (load->direction == XF_ON_DEVICE ? 0 : reaching_ns(f, load));
    return kernel_ns(profile, load, load->launches) + (float)load->runs * SEGMENT_NS +
           (route == XF_BATCH_PACKED ? packing_ns(f, load) + reaching_ns(f, load)
                                     : staging_ns(profile, load));
}

static uint64_t possible_routes(const xf_profile *profile, const xf_batch_load *load)
{
    if (load->direction == XF_ON_DEVICE)
        return xf_bit(XF_BATCH_IN_PLACE);
    bool lists = !load->pageable && !load->barred && load->runs == load->entries &&
                 (profile->caps->copies_lists || load->bytes / load->entries > FLUSHED_BYTES);
    bool packs = !load->busy && reaches_pinned(profile) && load->bytes <= MOST_PACKED;
    return (lists ? xf_bit(XF_BATCH_LISTED) : 0) |
           (load->in_reach ? xf_bit(XF_BATCH_IN_PLACE) : 0) |
           (packs ? xf_bit(XF_BATCH_PACKED) : 0) | (profile->rings ? xf_bit(XF_BATCH_STAGED) : 0);
}

static uint64_t forced_routes(const xf_profile *profile)
{
    switch (profile->forced) {
    case XF_STAGED:
        return xf_bit(XF_BATCH_STAGED);
    case XF_KERNEL:
        return XF_BATCH_KERNEL_ROUTES;
    default:
        return 0;
    }
}

xf_batch_route xf_batch_pick(const xf_profile *profile, const xf_batch_load *load, uint64_t failed)
{
    if (load->entries == 1)
        return XF_BATCH_SINGLY;
    uint64_t routes = possible_routes(profile, load) & ~failed;
    if (profile->forced == XF_DIRECT)
        routes &= ~XF_BATCH_KERNEL_ROUTES;
    uint64_t forced = routes & forced_routes(profile);
    routes = forced ? forced : routes | xf_bit(XF_BATCH_SINGLY);

    float singly = singly_ns(profile, load);
    xf_batch_route best = XF_BATCH_ROUTES;
    float least = 0;
    for (xf_batch_route route = XF_BATCH_SINGLY; route < XF_BATCH_ROUTES; route++) {
        if (!(routes & xf_bit(route)))
            continue;
        float ns = route == XF_BATCH_SINGLY   ? DRIVER_EDGE * singly
                   : route == XF_BATCH_LISTED ? DRIVER_EDGE * listed_ns(profile, load, singly)
                                              : ns_with_kernel(profile, load, route);
        if (best == XF_BATCH_ROUTES || ns < least) {
            best = route;
            least = ns;
        }
    }
    return best;
}
