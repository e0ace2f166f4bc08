#include "core/policy/cost.h"

#include "core/copy/launch.h"
#include "core/copy/rect.h"
#include "core/util.h"

#define RUN_WORK 12                  /* Of the loop itself. */
#define CORE_CACHE (1536 * XF_KIB)   /* Of a fresh source, what its writer's core still holds. */
#define FIRST_STRETCH (128 * XF_KIB) /* Of the driver's route for pageable memory. */
#define ROW_BYTES 48.0F              /* What the link carries for each row, beyond the row. */
#define PARCEL_NS 500.0F             /* Taking a ring, and giving it back. */
#define HAND_OVER_CALLS 5.0F         /* Waking the driver's own thread. */

/* Shares of what the linear DMA does. */
#define RECT_SHARE_WITHIN 0.6F
#define KERNEL_LINK_SHARE 0.9F
#define BYTES_LINK_SHARE 0.62F /* Of a kernel whose threads move single bytes. */
#define WORKERS_FRESH_SHARE 0.5F

#define WORD_SHARE 0.17F /* Of a run, for a word that lies next to its neighbour thread's. */

/* Threads that copy at once pack their parcels side by side, while in the driver they take turns.
 */
#define CROWDED_SHARE 0.5F

/* A kernel has to wait for the link at least once, and a ragged run once more. */
#define TRIP_SHARE 0.2F

size_t xf_cost_work(const xf_layout *layout, xf_side side)
{
    if (!layout->axes)
        return layout->bytes;
    /* A gap is fetched along with the runs either side of it, until it has lines of its own. */
    size_t gap = xf_max(xf_magnitude(layout->stride[side][0]), layout->run) - layout->run;
    size_t runs = xf_layout_runs(layout);
    size_t work = layout->bytes + runs * (gap < XF_CACHE_LINE ? gap + RUN_WORK : XF_FAR_RUN_WORK);
    /* In a side that stays in the cache, as a small transpose does, no line is fetched twice. */
    ptrdiff_t low = 0;
    size_t span = xf_layout_span(layout, side, &low);
    return span <= CORE_CACHE ? xf_min(work, xf_max(span, layout->bytes) + runs * 2 * RUN_WORK)
                              : work;
}

/* An upload's source is taken to have been written just before. */
static float fresh_source(const xf_figures *f, const xf_request *request)
{
    if (request->direction != XF_UPLOAD || request->stale)
        return 0;
    return (float)xf_min(request->layout->bytes, CORE_CACHE) / f->of[XF_FRESH_RATE];
}

static float pageable_row(const xf_figures *f, const xf_request *request)
{
    xf_direction way = request->direction;
    size_t run = request->layout->run;
    if (run <= XF_UNIT)
        return xf_figure_for(f, XF_WORD_ROW, way);
    if (run % XF_UNIT == 0 && (way == XF_UPLOAD || xf_layout_is_packed(request->layout, XF_DST)))
        return xf_figure_for(f, XF_EVEN_ROW, way);
    return xf_figure_for(f, XF_ODD_ROW, way) / (run < 2 * (size_t)XF_UNIT ? 3.0F : 1.0F);
}

static float pageable_flow(const xf_figures *f, const xf_request *request)
{
    xf_direction way = request->direction;
    size_t bytes = request->layout->bytes;
    return xf_figure_for(f, XF_PAGEABLE_START, way) +
           xf_figure_for(f, XF_PAGEABLE_FILL, way) * (float)xf_min(bytes, FIRST_STRETCH) /
               FIRST_STRETCH +
           (float)bytes / xf_figure_for(f, XF_PAGEABLE_RATE, way);
}

static bool is_handed_over(const xf_caps *caps, const xf_request *request)
{
    bool eager = xf_uploads_eagerly(caps, request->direction, request->layout);
    return caps->hands_over_pageable && request->queued && request->pageable && !eager;
}

float xf_cost_direct(const xf_figures *f, const xf_caps *caps, const xf_request *request)
{
    const xf_layout *layout = request->layout;
    xf_direction way = request->direction;
    float bytes = (float)layout->bytes;
    float rate = xf_figure_for(f, XF_DMA_RATE, way);
    float ns = xf_figure_for(f, XF_LATENCY, way) +
               (request->pageable ? pageable_flow(f, request) : fresh_source(f, request));
    if (is_handed_over(caps, request))
        ns += HAND_OVER_CALLS * f->of[XF_CALL];
    if (!layout->axes)
        return request->pageable ? ns : ns + bytes / rate;

    xf_rect rect = xf_rect_of(layout, xf_request_max_pitch(request, caps)).rect;
    size_t runs = xf_layout_runs(layout);
    size_t calls = runs / (rect.rows * rect.slices);
    float slices = (float)(calls * (rect.slices - 1));
    float rows = (float)runs * xf_figure_for(f, XF_ROW, way);
    ns += (float)(calls - 1) * f->of[XF_CALL];
    if (way == XF_ON_DEVICE)
        return ns + slices * f->of[XF_SLICE] / 4 +
               xf_greater(rows, bytes / rate / RECT_SHARE_WITHIN);
    ns += slices * f->of[XF_SLICE];
    if (request->pageable)
        return ns + (way == XF_UPLOAD ? f->of[XF_CALL] : 0) +
               (float)(runs - calls) * pageable_row(f, request);
    return ns + xf_greater(rows, (bytes + (float)runs * ROW_BYTES) / rate);
}

float xf_cost_cpu(const xf_figures *f, const xf_request *request, const xf_plan *plan, size_t work)
{
    xf_direction way = xf_threads_way(request->direction);
    float alone = (float)work / xf_figure_for(f, XF_THREAD_RATE, way);
    /* Waiting for a far run is mostly latency, which more threads hide. */
    float bytes = (float)request->layout->bytes;
    float traffic = bytes + ((float)work - bytes) * (way == XF_UPLOAD ? 0.7F : 0.35F);
    float shared =
        xf_greater(alone / (float)plan->threads, traffic / xf_figure_for(f, XF_TEAM_RATE, way));
    if (plan->threads == 1)
        return alone;
    return request->cold
               ? xf_lesser(alone, shared + f->of[XF_WAKE]) + xf_figure_for(f, XF_JOIN, way)
               : shared + xf_figure_for(f, XF_JOIN, way) +
                     WORKERS_FRESH_SHARE * fresh_source(f, request);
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

float xf_cost_parcel(const xf_figures *f, const xf_caps *caps, const xf_request *request,
                     const xf_layout *dma, size_t work)
{
    xf_direction way = request->direction;
    /* The driver's queued upload would not have been waited for twice. */
    float again = request->queued && way == XF_UPLOAD ? 2 * f->of[XF_CALL] : 0;
    float own = (float)work / xf_figure_for(f, XF_THREAD_RATE, way);
    return PARCEL_NS + again + own * (request->crowded ? CROWDED_SHARE : 1) +
           xf_cost_direct(f, caps, &(xf_request){way, .layout = dma});
}

/* Accesses merge on their way across the link only if each thread makes one, next to its
 * neighbour's. The device caches what it reads, but each ragged write travels alone. A thread
 * makes `pieces` of them. */
static float accesses_apart(const xf_request *request, size_t pieces)
{
    const xf_layout *layout = request->layout;
    xf_side host = xf_host_side_of(request->direction);
    float runs = (float)xf_layout_runs(layout);
    if (host == XF_DST && pieces > 1)
        return runs * (float)xf_min(pieces, XF_RAGGED_WRITES);
    size_t step = xf_magnitude(layout->stride[host][0]);
    if (host == XF_DST)
        return step == layout->run ? 0 : runs;
    /* Short runs are read in tiles, along whichever axis keeps them closest. */
    for (size_t axis = 1; axis < layout->axes && layout->run < 2 * (size_t)XF_UNIT; axis++)
        step = xf_min(step, xf_magnitude(layout->stride[host][axis]));
    return runs * (float)xf_min(step - xf_min(step, layout->run), XF_CACHE_LINE) / XF_CACHE_LINE +
           (pieces > 1 ? runs / 16 : 0);
}

float xf_cost_kernel(const xf_figures *f, const xf_caps *caps, const xf_request *request)
{
    const xf_layout *layout = request->layout;
    xf_direction way = request->direction;
    size_t word = xf_request_word(request);
    size_t words = xf_words_of_run(caps, way, layout->run, word);
    size_t pieces = words ? 1 : xf_min(layout->run, XF_UNIT) / word;
    bool ragged = pieces > 1;
    float bytes = (float)layout->bytes;
    float run = ragged ? f->of[XF_RAGGED_RUN]
                       : f->of[XF_KERNEL_RUN] * xf_greater(WORD_SHARE * (float)words, 1);
    float own = (float)xf_layout_runs(layout) * run + bytes / f->of[XF_KERNEL_RATE];
    if (way == XF_ON_DEVICE)
        return f->of[XF_LAUNCH] + own;

    float share = words && word == 1 ? BYTES_LINK_SHARE : KERNEL_LINK_SHARE;
    float link = bytes / (share * xf_figure_for(f, XF_DMA_RATE, way));
    float apart = accesses_apart(request, pieces) * xf_figure_for(f, XF_LINK_ACCESS, way);
    float trips =
        (float)((way == XF_UPLOAD) + ragged) * TRIP_SHARE * xf_figure_for(f, XF_LATENCY, way);
    return f->of[XF_LAUNCH] + trips + fresh_source(f, request) + xf_greater(own, link + apart);
}

float xf_cost_relayed(const xf_figures *f, float link_ns, float within_ns)
{
    float start = xf_lesser(f->of[XF_LATENCY_WITHIN], f->of[XF_LAUNCH]);
    return link_ns + within_ns - start + f->of[XF_RELAY];
}
