#include "core/copy/decide.h"

#include "core/device/device.h"
#include "core/policy/reason.h"
#include "core/staging/ring.h"

/* A longer copy does not notice the workers waking. */
#define FEELS_A_PAUSE (16 * XF_MIB)
#define WAKING_NS (200 * XF_US) /* Until the last of them is at work. */
/* A smaller one does not make probes worth their time. */
#define EARNS_PROBES (64 * XF_KIB)
/* That many tiny copies gain what making a ring costs. */
#define COPIES_FOR_A_RING 1000

typedef struct {
    xfer_device *device;
    xf_request request;
    xf_routes routes;
    bool kernels_of_use;
} options;

static bool is_far(const xf_copy *copy, xf_side side, const xf_caps *caps)
{
    const xf_operand *operand = &copy->side[side];
    return operand->on_device && xf_operand_is_far(operand, &copy->layout, side, caps);
}

/* Leaves the routes unset. */
static void begin(options *o, xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy)
{
    xf_direction way = xf_copy_direction(copy);
    unsigned bars = copy->side[XF_DST].bars | copy->side[XF_SRC].bars;
    xf_request *request = &o->request;
    *request = (xf_request){way,
                            &copy->layout,
                            xf_copy_is_pageable(copy),
                            .barred = way <= XF_DOWNLOAD && (bars & xf_bit(way)),
                            .queued = desc->queue,
                            .threads = desc->threads};
    request->far = copy->layout.axes &&
                   (is_far(copy, XF_DST, &device->caps) || is_far(copy, XF_SRC, &device->caps));
    o->device = device;
    o->kernels_of_use = copy->layout.axes && way != XF_ON_HOST && !(bars & XF_BARS_KERNELS);
    request->kernels = o->kernels_of_use && xf_kernels_loaded(device);
    for (xf_side side = XF_DST; side <= XF_SRC && o->kernels_of_use; side++) {
        const xf_operand *operand = &copy->side[side];
        request->origin_bits |=
            operand->on_device ? operand->address.offset : (uintptr_t)operand->host;
        request->in_reach |= !operand->on_device && xf_operand_in_reach(operand, device);
    }
}

static void plan_routes(options *o)
{
    const xf_request request = o->request; /* Or the analyser takes all of *o to be constant. */
    xf_plan_routes(&o->device->profile, &request, &o->routes);
}

static xfer_strategy pick(const options *o)
{
    return xf_routes_pick(&o->device->profile, &o->request, &o->routes);
}

/* Where kernels have yet to be built, that starts once a copy would gain by them. */
static bool wants_kernels(const options *o, xfer_strategy forced)
{
    xfer_device *device = o->device;
    xf_request with = o->request;
    with.kernels = true;
    if (forced == XF_KERNEL || forced == XF_RELAYED)
        return xf_kernels_ready(device, UINT64_MAX);
    if (forced || !xf_plan_copy(&device->profile, &with).uses_kernels)
        return false;
    bool must = device->config.fixed_profile || device->profile.forced == XF_KERNEL;
    return xf_kernels_ready(device, must ? UINT64_MAX : (uint64_t)o->routes.by[pick(o)].ns);
}

static void list_routes(options *o, xfer_strategy forced)
{
    plan_routes(o);
    if (o->kernels_of_use && !o->request.kernels && wants_kernels(o, forced)) {
        o->request.kernels = true;
        plan_routes(o);
    }
}

static xfer_status check_forced(const options *o, xfer_strategy forced)
{
    if (!forced || (o->routes.possible & xf_bit(forced)))
        return XFER_OK;
    return XF_FAIL(XFER_ERROR_UNSUPPORTED, "the %s strategy cannot make this copy: %s",
                   xfer_strategy_name(forced),
                   xf_reason_against(&o->device->profile, &o->request, forced));
}

/* The timings are of the copies that the planner was free to route. */
static xf_record *record_of(const options *o, bool displace)
{
    xf_timings *timings = o->device->tuning.timings;
    return timings && !o->request.threads ? xf_timings_find(timings, &o->request, displace) : NULL;
}

/* What the device's attributes alone would choose, in case a busy machine spoiled every probe. */
static xfer_strategy second_opinion(const options *o)
{
    const xf_profile *now = &o->device->profile;
    xf_profile assumed = xf_profile_with(now, &o->device->tuning.figures[0]);
    return xf_plan_copy(&assumed, &o->request).strategy;
}

static xfer_strategy learn_and_pick(options *o, bool may_time, xf_decision *out)
{
    xf_record *record = record_of(o, may_time);
    if (!record)
        return pick(o);
    float model_ns[XF_STRATEGIES] = {0};
    XF_EACH_STRATEGY (strategy, o->routes.possible)
        model_ns[strategy] = o->routes.by[strategy].ns;
    (void)xf_record_correct(record, &o->routes);
    xfer_strategy best = pick(o);
    if (!may_time)
        return best;
    xfer_strategy favourite = xf_record_in_review(record) ? second_opinion(o) : best;
    xfer_strategy timed = xf_record_next(record, &o->routes, best, favourite);
    out->record = timed ? record : NULL;
    out->model_ns = model_ns[timed];
    return timed ? timed : best;
}

/* Notes a copy that could have used the workers, and tells whether it does and they are not up. */
static bool finds_workers_waking(xfer_device *device, const xf_plan *plan, uint64_t now)
{
    xf_tuning *tuning = &device->tuning;
    uint64_t quiet = now + (uint64_t)plan->ns + XF_LINGER;
    /* Even after a direct copy: if another follows soon, waking them will pay. */
    atomic_store_explicit(&tuning->pause_at, quiet, memory_order_relaxed);
    if (plan->threads < 2)
        return false;
    if (now > tuning->workers_sleep_at)
        tuning->workers_up_at = now + WAKING_NS;
    atomic_store_explicit(&tuning->workers_sleep_at, quiet, memory_order_relaxed);
    return now < tuning->workers_up_at && plan->ns < (float)WAKING_NS;
}

/* Page faults would be most of its time, and make every route that has not been tried look better.
 */
static bool will_fault(const xf_copy *copy)
{
    const xf_operand *dst = &copy->side[XF_DST];
    return !dst->on_device && !dst->pinned &&
           xf_host_untouched((const char *)dst->span.start, dst->span.bytes);
}

static bool is_early_for_a_ring(xf_tuning *tuning)
{
    return tuning->timings && !xf_rings_bytes() &&
           atomic_fetch_add_explicit(&tuning->ringless_copies, 1, memory_order_relaxed) <
               COPIES_FOR_A_RING;
}

xfer_status xf_decide(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                      xf_setting setting, xf_decision *out)
{
    xf_tuning *tuning = &device->tuning;
    options o;
    begin(&o, device, desc, copy);
    out->record = NULL;
    o.request.crowded = setting == XF_CROWDED;
    o.request.no_ring_yet = o.request.pageable && is_early_for_a_ring(tuning);
    if (!desc->strategy && xf_plan_at_a_glance(&device->profile, &o.request, &out->plan))
        return XFER_OK;

    bool for_workers =
        tuning->timings &&
        (o.request.pageable || (copy->layout.axes && o.request.direction != XF_ON_DEVICE));
    uint64_t now = for_workers ? xf_os_now() : 0;
    o.request.cold = now > tuning->pause_at && copy->layout.bytes < FEELS_A_PAUSE;
    list_routes(&o, desc->strategy);
    XF_TRY(check_forced(&o, desc->strategy));
    xfer_strategy strategy = desc->strategy;
    if (!strategy)
        strategy = learn_and_pick(&o, setting == XF_ALONE && !device->profile.forced, out);
    if (out->record && will_fault(copy)) {
        out->record = NULL;
        strategy = pick(&o);
    }
    out->plan = o.routes.by[strategy];

    if (for_workers && finds_workers_waking(device, &out->plan, now) && !o.request.cold &&
        out->record && xf_record_excuse(out->record))
        out->record = NULL;
    if (o.routes.eligible != xf_bit(strategy) && copy->layout.bytes >= EARNS_PROBES)
        atomic_fetch_add_explicit(&tuning->earned_ns, (uint64_t)out->plan.ns, memory_order_relaxed);
    return XFER_OK;
}

xf_plan xf_decide_among(xfer_device *device, const xf_copy *copy, uint64_t allowed)
{
    options o;
    begin(&o, device, &(xfer_copy_desc){0}, copy);
    plan_routes(&o);
    o.routes.eligible &= allowed;
    return o.routes.by[learn_and_pick(&o, false, NULL)];
}

static xfer_route route_of(const xf_plan *plan, uint64_t timed)
{
    return (xfer_route){plan->strategy, plan->threads, plan->strategy == XF_CPU ? 0 : plan->chunk,
                        plan->ns * 1e-9, timed & xf_bit(plan->strategy)};
}

static void add_runner_up(xfer_plan *plan, xfer_route route)
{
    size_t at = plan->runner_up_count++;
    for (; at && route.seconds < plan->runners_up[at - 1].seconds; at--)
        plan->runners_up[at] = plan->runners_up[at - 1];
    plan->runners_up[at] = route;
}

xfer_status xf_run_describe(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                            xfer_plan *out)
{
    const xf_profile *profile = &device->profile;
    options o;
    begin(&o, device, desc, copy);
    list_routes(&o, desc->strategy);
    XF_TRY(check_forced(&o, desc->strategy));

    xf_plan quick;
    bool glance = xf_plan_at_a_glance(profile, &o.request, &quick);
    xfer_strategy by_model = glance ? quick.strategy : pick(&o);
    const xf_record *record = glance ? NULL : record_of(&o, false);
    uint64_t timed = record ? xf_record_correct(record, &o.routes) : 0;
    xfer_strategy strategy = desc->strategy ? desc->strategy : timed ? pick(&o) : by_model;

    out->chosen = route_of(&o.routes.by[strategy], timed);
    XF_EACH_STRATEGY (other, o.routes.eligible & ~xf_bit(strategy))
        add_runner_up(out, route_of(&o.routes.by[other], timed));
    if (desc->strategy)
        out->reason = "The call asks for this strategy.";
    else if (profile->forced && (strategy == profile->forced || strategy == XF_RELAYED))
        out->reason = "XFER_STRATEGY asks for this strategy.";
    else if (strategy != by_model)
        out->reason = "Copies of this sort that the program has made show this route to be quicker "
                      "than the model's favourite.";
    else
        out->reason = xf_reason_for(profile, &o.request, &o.routes, strategy);
    return XFER_OK;
}
