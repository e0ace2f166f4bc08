#include "core/copy/cost.h"

#include "core/copy/rect.h"
#include "core/util.h"

/* Fitted to `xfer bench --filter strided/random` under each XFER_STRATEGY. Rates are in bytes a
 * nanosecond. */
#define LINK_RATE 50.0
#define DEVICE_RATE 1200.0
#define THREAD_RATE 9.0
#define CALL_NS 2500.0
#define STAGING_NS 2000.0
#define WAKE_NS 80000.0
#define KERNEL_NS 3000.0
#define NEAR_RUN_WORK 12

typedef struct {
    double row_ns, rate;
} dma_speed;

size_t xf_cost_work(const xf_layout *layout, xf_side side)
{
    if (!layout->axes)
        return layout->bytes;
    bool far = xf_magnitude(layout->stride[side][0]) >= layout->run + XF_CACHE_LINE;
    return layout->bytes + xf_layout_runs(layout) * (far ? XF_FAR_RUN_WORK : NEAR_RUN_WORK);
}

static dma_speed speed_of(xf_request request)
{
    if (request.direction == XF_ON_DEVICE)
        return (dma_speed){1.5, DEVICE_RATE};
    if (!request.pageable)
        return (dma_speed){4, LINK_RATE};
    xf_layout order = *request.layout;
    xf_side host = xf_host_side_of(request.direction);
    xf_layout_normalise(&order, host);
    return xf_layout_is_packed(&order, host) ? (dma_speed){10, 10} : (dma_speed){40, 6};
}

uint64_t xf_cost_direct(const xf_profile *profile, xf_request request)
{
    const xf_layout *layout = request.layout;
    xf_rect rect = xf_rect_of(layout, profile->caps->max_pitch[request.direction]).rect;
    size_t runs = xf_layout_runs(layout);
    size_t calls = runs / (rect.rows * rect.slices);
    dma_speed speed = speed_of(request);
    return (uint64_t)((double)(calls - 1) * CALL_NS + (double)runs * speed.row_ns +
                      (double)layout->bytes / speed.rate);
}

uint64_t xf_cost_staged(xf_request request, const xf_plan *plan, size_t work)
{
    double alone = (double)work / THREAD_RATE;
    double cpu = alone / (double)plan->threads;
    if (request.cold)
        cpu = alone < cpu + WAKE_NS ? alone : cpu + WAKE_NS;
    double link = (double)request.layout->bytes / LINK_RATE;
    return (uint64_t)(STAGING_NS + (cpu > link ? cpu + link / 4 : link + cpu / 4));
}

uint64_t xf_cost_kernel(xf_request request)
{
    const xf_layout *layout = request.layout;
    double runs = (double)xf_layout_runs(layout);
    double bytes = (double)layout->bytes;
    if (request.direction == XF_ON_DEVICE)
        return (uint64_t)(KERNEL_NS + runs * 0.02 + bytes / DEVICE_RATE);
    /* Across the link, each run that is not next to the last is a transaction of its own. */
    bool packed = xf_layout_is_packed(layout, xf_host_side_of(request.direction));
    return (uint64_t)(KERNEL_NS + runs * (packed ? 0.02 : 5) + bytes / (0.9 * LINK_RATE));
}
