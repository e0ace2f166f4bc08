#include "core/policy/cost.h"

#include "core/copy/rect.h"
#include "core/util.h"

#define RUN_WORK 12 /* Of the loop itself. */
#define KERNEL_LINK_SHARE 0.9F

size_t xf_cost_work(const xf_layout *layout, xf_side side)
{
    if (!layout->axes)
        return layout->bytes;
    /* A gap is fetched along with the runs either side of it, until it has lines of its own. */
    size_t gap = xf_max(xf_magnitude(layout->stride[side][0]), layout->run) - layout->run;
    return layout->bytes +
           xf_layout_runs(layout) * (gap < XF_CACHE_LINE ? gap + RUN_WORK : XF_FAR_RUN_WORK);
}

static float pageable_row(const xf_figures *f, xf_direction way, size_t run)
{
    if (run <= XF_UNIT)
        return xf_figure_for(f, XF_WORD_ROW, way);
    if (run % XF_UNIT == 0)
        return xf_figure_for(f, XF_EVEN_ROW, way);
    return xf_figure_for(f, XF_ODD_ROW, way) / (run < 2 * (size_t)XF_UNIT ? 3.0F : 1.0F);
}

float xf_cost_direct(const xf_figures *f, const xf_caps *caps, const xf_request *request)
{
    const xf_layout *layout = request->layout;
    xf_direction way = request->direction;
    float ns = xf_figure_for(f, XF_LATENCY, way);
    float flow = (float)layout->bytes /
                 xf_figure_for(f, request->pageable ? XF_PAGEABLE_RATE : XF_DMA_RATE, way);
    if (!layout->axes)
        return ns + flow;

    xf_rect rect = xf_rect_of(layout, caps->max_pitch[way]).rect;
    size_t runs = xf_layout_runs(layout);
    size_t calls = runs / (rect.rows * rect.slices);
    ns += (float)(calls - 1) * f->of[XF_CALL] + (float)(calls * (rect.slices - 1)) *
                                                    f->of[XF_SLICE] /
                                                    (way == XF_ON_DEVICE ? 4.0F : 1.0F);
    if (request->pageable)
        return ns + flow + (float)(runs - calls) * pageable_row(f, way, layout->run);
    return ns + xf_greater((float)runs * xf_figure_for(f, XF_ROW, way), flow);
}

float xf_cost_cpu(const xf_figures *f, const xf_request *request, const xf_plan *plan, size_t work)
{
    xf_direction way = xf_threads_way(request->direction);
    float alone = (float)work / xf_figure_for(f, XF_THREAD_RATE, way);
    float shared =
        xf_greater(alone / (float)plan->threads, (float)work / xf_figure_for(f, XF_TEAM_RATE, way));
    return xf_lesser(alone, shared + (request->cold ? f->of[XF_WAKE] : 0));
}

/* The slower half sets the pace, and the other half's time shows for one chunk. */
float xf_cost_staged(const xf_figures *f, const xf_request *request, const xf_plan *plan,
                     size_t work)
{
    xf_direction way = request->direction;
    float bytes = (float)request->layout->bytes;
    float cpu = xf_cost_cpu(f, request, plan, work);
    float dma = bytes / xf_figure_for(f, XF_DMA_RATE, way);
    return xf_figure_for(f, XF_LATENCY, way) + xf_figure_for(f, XF_STAGING, way) +
           xf_greater(cpu, dma) + xf_lesser(cpu, dma) * xf_lesser((float)plan->chunk / bytes, 1);
}

float xf_cost_kernel(const xf_figures *f, const xf_request *request)
{
    const xf_layout *layout = request->layout;
    float runs = (float)xf_layout_runs(layout);
    float bytes = (float)layout->bytes;
    float ns = f->of[XF_LAUNCH] + runs * f->of[XF_KERNEL_RUN];
    float flow = bytes / f->of[XF_KERNEL_RATE];
    if (request->direction == XF_ON_DEVICE)
        return ns + flow;

    /* Across the link, accesses merge only if each thread makes one, next to its neighbour's. */
    size_t width = xf_request_word(request);
    bool whole = width >= xf_min(layout->run, XF_UNIT);
    bool packed = xf_layout_is_packed(layout, xf_host_side_of(request->direction));
    float apart = whole ? (packed ? 0 : runs) : bytes / (float)width;
    float link = KERNEL_LINK_SHARE * xf_figure_for(f, XF_DMA_RATE, request->direction);
    return ns + apart * f->of[XF_LINK_ACCESS] + xf_greater(flow, bytes / link);
}

float xf_cost_relayed(const xf_figures *f, float link_ns, float within_ns)
{
    float start = xf_lesser(f->of[XF_LATENCY_WITHIN], f->of[XF_LAUNCH]);
    return link_ns + within_ns - start + f->of[XF_RELAY];
}
