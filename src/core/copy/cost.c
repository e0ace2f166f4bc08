#include "core/copy/cost.h"

#include "core/copy/rect.h"
#include "core/util.h"

/* Fitted to `xfer bench --filter strided/random` under each XFER_STRATEGY. Rates are in bytes a
 * nanosecond. */
#define LINK_RATE 50.0
#define DEVICE_RATE 1200.0
#define PAGEABLE_RATE 10.0
#define THREAD_RATE 9.0
#define ALL_THREADS_RATE 30.0

#define SLICE_NS 18.0
#define STAGING_NS 2000.0
#define WAKE_NS 60000.0

/* Beyond a DMA's start. Within the device, the driver's copies start as slowly as a kernel. */
#define KERNEL_NS 4000.0
#define DEVICE_KERNEL_NS 500.0
#define KERNEL_RUN_NS 0.02

#define RUN_WORK 12 /* Of the loop itself. */

static double larger(double a, double b)
{
    return a > b ? a : b;
}

size_t xf_cost_work(const xf_layout *layout, xf_side side)
{
    if (!layout->axes)
        return layout->bytes;
    /* A gap is fetched along with the runs either side of it, until it has lines of its own. */
    size_t gap = xf_max(xf_magnitude(layout->stride[side][0]), layout->run) - layout->run;
    return layout->bytes +
           xf_layout_runs(layout) * (gap < XF_CACHE_LINE ? gap + RUN_WORK : XF_FAR_RUN_WORK);
}

/* The driver is quick only with rows that it can move as one word, or in whole ones. */
static double pageable_row_ns(xf_direction direction, size_t run)
{
    if (run <= XF_UNIT)
        return direction == XF_UPLOAD ? 9 : 5;
    if (run % XF_UNIT == 0)
        return direction == XF_UPLOAD ? 11 : 35;
    return run < 2 * (size_t)XF_UNIT ? 100 : 300;
}

uint64_t xf_cost_direct(const xf_profile *profile, xf_request request)
{
    const xf_layout *layout = request.layout;
    xf_rect rect = xf_rect_of(layout, profile->caps->max_pitch[request.direction]).rect;
    size_t runs = xf_layout_runs(layout);
    size_t calls = runs / (rect.rows * rect.slices);
    double bytes = (double)layout->bytes;
    double slices = (double)(calls * rect.slices - 1);
    double ns = (double)(calls - 1) * XF_CALL_NS;
    if (request.direction == XF_ON_DEVICE)
        return (uint64_t)(ns + slices * SLICE_NS / 4 + (double)runs * 0.1 +
                          larger((double)runs * 0.6, bytes / DEVICE_RATE));
    ns += slices * SLICE_NS;
    if (request.pageable)
        return (uint64_t)(ns +
                          (double)(runs - 1) * pageable_row_ns(request.direction, layout->run) +
                          bytes / PAGEABLE_RATE);
    return (uint64_t)(ns + larger((double)runs * (request.direction == XF_UPLOAD ? 2.3 : 1.5),
                                  bytes / LINK_RATE));
}

uint64_t xf_cost_staged(xf_request request, const xf_plan *plan, size_t work)
{
    double alone = (double)work / THREAD_RATE;
    double cpu = larger(alone / (double)plan->threads, (double)work / ALL_THREADS_RATE);
    if (request.cold)
        cpu = alone < cpu + WAKE_NS ? alone : cpu + WAKE_NS;
    return (uint64_t)(STAGING_NS + cpu +
                      (double)xf_min(request.layout->bytes, plan->chunk) / LINK_RATE);
}

uint64_t xf_cost_kernel(xf_request request)
{
    const xf_layout *layout = request.layout;
    double runs = (double)xf_layout_runs(layout);
    double bytes = (double)layout->bytes;
    if (request.direction == XF_ON_DEVICE)
        return (uint64_t)(DEVICE_KERNEL_NS + runs * KERNEL_RUN_NS + bytes / DEVICE_RATE);

    /* Across the link, accesses merge only if each thread makes one, next to its neighbour's. */
    size_t bits =
        request.origin_bits | layout->run | (size_t)(layout->start[XF_DST] | layout->start[XF_SRC]);
    for (size_t axis = 0; axis < layout->axes; axis++)
        bits |= (size_t)(layout->stride[XF_DST][axis] | layout->stride[XF_SRC][axis]);
    size_t width = xf_bit(xf_lowest_bit(bits | XF_UNIT));
    bool whole = width >= xf_min(layout->run, XF_UNIT);
    bool packed = xf_layout_is_packed(layout, xf_host_side_of(request.direction));
    double apart = whole ? (packed ? 0 : runs) : bytes / (double)width;
    return (uint64_t)(KERNEL_NS + runs * KERNEL_RUN_NS + apart * 3 + bytes / (0.9 * LINK_RATE));
}
