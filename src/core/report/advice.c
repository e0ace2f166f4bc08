/* The cost model says what the better way would take. A saving is never put above the time that the
 * calls really took, since the model's figures may be only assumed. */
#include "core/report/advice.h"

#include "core/policy/cost.h"

/* A saving is worth a change to the program from both of these on. */
#define LEAST_SAVING_NS 1e6
#define LEAST_SHARE 0.01

#define BATCH_ENTRY_NS 50.0 /* Checking an entry, and its place in the table. */

/* Pinning a range and letting it go; rates are in bytes a nanosecond. */
#define PIN_NS 100000.0
#define PIN_RATE 14.0
#define DRIVER_PIN_RATE 2.0 /* Where only the driver can allocate such memory. */

#define FEWEST_TURNS 4 /* With fewer there is no loop to make a pipeline of. */

/* A pool may have to regrow once or twice as a program passes from phase to phase. */
#define THRASH_TURNOVER 3

static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

static void credit(xf_advice *advice, double saving_ns, const xf_copies *copies)
{
    if (saving_ns <= 0)
        return;
    advice->saving_ns += saving_ns;
    advice->groups += copies->groups;
    advice->count += copies->copies;
    advice->bytes += copies->bytes;
}

bool xf_has_link(const xf_device_facts *facts)
{
    uint64_t features = facts->caps.info.features;
    return facts->known && (features & XFER_FEATURE_GPU) &&
           !(features & XFER_FEATURE_SHARED_MEMORY);
}

/* Both ways move the same bytes, so it is calls against one block and its kernel. */
static double batch_saving(const xf_figures *f, const xf_copies *streaks, xf_direction way,
                           bool queued, bool pageable)
{
    double call = queued ? f->of[XF_CALL] : xf_figure_for(f, XF_LATENCY, way);
    double block = (double)xf_figure_for(f, XF_LATENCY, way) + f->of[XF_RELAY];
    double batch = (double)streaks->copies * BATCH_ENTRY_NS;
    if (way != XF_ON_DEVICE) {
        block += xf_figure_for(f, XF_STAGING, way);
        /* Pageable bytes are packed into pinned memory either way. */
        if (pageable)
            call += xf_figure_for(f, XF_PAGEABLE_START, way);
        else
            batch += (double)streaks->bytes / xf_figure_for(f, XF_THREAD_RATE, way);
    }
    batch += (double)streaks->groups * block;
    return lesser((double)streaks->copies * call, (double)streaks->ns) - batch;
}

static void judge_batches(const xf_device_summary *device, xf_advice *advice)
{
    if (!xf_has_driver(&device->facts.caps))
        return;
    for (xf_direction way = XF_UPLOAD; way < XF_ON_HOST; way++) {
        for (unsigned sort = 0; sort < 4; sort++) {
            bool queued = sort & 1;
            bool pageable = sort & 2;
            const xf_copies *streaks = &device->streaks[way][queued][pageable];
            credit(advice, batch_saving(&device->facts.figures, streaks, way, queued, pageable),
                   streaks);
        }
    }
}

static void judge_range(const xf_device_facts *facts, const xf_range_use *use, xf_advice *advice)
{
    xf_source source = facts->caps.source[XFER_PINNED];
    if (!xf_has_link(facts) || (source != XF_SOURCE_ADOPTED && source != XF_SOURCE_DRIVER))
        return;
    bool in_place = facts->caps.info.features & XFER_FEATURE_PIN;
    xf_copies all = {.bytes = use->bytes};
    double pinned = (double)use->bytes / (in_place ? PIN_RATE : DRIVER_PIN_RATE);
    for (xf_direction way = XF_UPLOAD; way <= XF_DOWNLOAD; way++) {
        const xf_copies *copies = &use->copies[way];
        if (!copies->copies)
            continue;
        xf_layout mean = xf_layout_linear(copies->bytes / copies->copies);
        xf_request request = {.direction = way, .layout = &mean};
        pinned += (double)copies->groups * PIN_NS +
                  (double)copies->copies * xf_cost_direct(&facts->figures, &facts->caps, &request);
        all.groups += copies->groups;
        all.copies += copies->copies;
        all.ns += copies->ns;
    }
    double saving = lesser(use->predicted_ns, (double)all.ns) - pinned;
    if (saving <= 0 || all.copies < 2 * all.groups)
        return;
    credit(advice, saving, &all);
    advice->needs_new_memory |= !in_place;
}

/* libxfer sees no kernels, only spans and the waits that its own queued work does not explain. At
 * best the shorter of copies and kernels hides behind the other, in every turn but one. */
static void judge_overlap(const xf_device_summary *device, double run_ns, xf_advice *advice)
{
    const xf_copies *copies = &device->in_turn;
    if (!xf_has_link(&device->facts) || copies->groups < FEWEST_TURNS)
        return;
    uint64_t waited = device->threads_contend ? 0 : device->waited_ns;
    double kernels = (double)xf_max(device->span_ns, waited) - (double)device->queued_work_ns;
    double hidden = lesser((double)copies->ns, kernels) * (1 - 1 / (double)copies->groups);
    /* Where more would fit than the run has room for, they overlap already. */
    credit(advice, lesser(hidden, run_ns - greater((double)copies->ns, kernels)), copies);
}

/* Whatever a pool took beyond its peak, it had given back before. */
static void judge_pools(const xf_device_summary *device, xf_advice *advice)
{
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++) {
        const xf_sum *growth = &device->growth[kind];
        size_t peak = device->facts.peak_reserved[kind];
        if (!peak || growth->bytes / THRASH_TURNOVER <= peak)
            continue;
        xf_copies again = {.copies = growth->calls, .bytes = growth->bytes - peak};
        credit(advice, (double)growth->host_ns * (double)again.bytes / (double)growth->bytes,
               &again);
        advice->kinds |= xf_bit(kind);
    }
}

static void judge_device(const xf_device_summary *device, double run_ns, xf_advice *all)
{
    if (!device->facts.known)
        return;
    judge_batches(device, &all[XF_ADVISE_BATCH]);
    judge_range(&device->facts, &device->retired, &all[XF_ADVISE_PIN]);
    judge_overlap(device, run_ns, &all[XF_ADVISE_OVERLAP]);
    judge_pools(device, &all[XF_ADVISE_POOL]);
    if (!device->warmed_up)
        credit(&all[XF_ADVISE_WARM_UP], (double)device->late_setup_ns,
               &(xf_copies){.copies = device->late_setups});
}

size_t xf_advise(const xf_summary *summary, xf_advice out[XF_ADVICE_SORTS])
{
    double run_ns = (double)(summary->end - summary->start);
    xf_advice all[XF_ADVICE_SORTS] = {0};
    for (size_t i = 0; i < summary->device_count; i++)
        judge_device(&summary->devices[i], run_ns, all);
    for (const xf_host_range *r = summary->ranges; r < summary->ranges + XF_COUNT(summary->ranges);
         r++)
        judge_range(&summary->devices[r->device].facts, &r->use, &all[XF_ADVISE_PIN]);

    size_t count = 0;
    for (xf_advice_sort sort = 0; sort < XF_ADVISE_FREE; sort++) {
        xf_advice advice = all[sort];
        advice.sort = sort;
        /* Threads, and copies that wait on one queue, add up to more time than passes. */
        advice.saving_ns = lesser(advice.saving_ns, run_ns);
        if (advice.saving_ns < greater(LEAST_SAVING_NS, LEAST_SHARE * run_ns))
            continue;
        size_t at = count++;
        for (; at && out[at - 1].saving_ns < advice.saving_ns; at--)
            out[at] = out[at - 1];
        out[at] = advice;
    }
    const xf_sum *made = &summary->allocations;
    const xf_sum *freed = &summary->frees;
    if (made->calls > freed->calls && made->bytes > freed->bytes)
        out[count++] = (xf_advice){XF_ADVISE_FREE, .count = made->calls - freed->calls,
                                   .bytes = made->bytes - freed->bytes};
    return count;
}
