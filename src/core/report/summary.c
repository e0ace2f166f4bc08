#include "core/report/summary.h"

#include "core/os/os.h"

#include <stdio.h>
#include <string.h>

/* After a longer pause, the program did something else between two copies. */
#define STREAK_GAP (200 * XF_US)
/* A shorter wait may be no more than the cost of asking. */
#define REAL_WAIT (30 * XF_US)

#define LEAST_RANGE (16 * XF_KIB) /* A smaller copy is all latency. */
#define RANGE_CREDIT 16
#define COPIES_TO_RETIRE 16 /* A range with fewer is forgotten when it leaves the table. */

static uint64_t minus(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static uint64_t known(uint64_t ns)
{
    return ns == XF_NO_TIME ? 0 : ns;
}

static size_t set_of(uintptr_t address)
{
    return (size_t)((uint64_t)address * 0x9E3779B97F4A7C15U >> 32) % XF_SETS * XF_WAYS;
}

void xf_sum_add(xf_sum *sum, const xf_sum *more)
{
    sum->calls += more->calls;
    sum->bytes += more->bytes;
    sum->host_ns += more->host_ns;
    sum->timed_calls += more->timed_calls;
    sum->timed_bytes += more->timed_bytes;
    sum->device_ns += more->device_ns;
    sum->queued_calls += more->queued_calls;
    sum->queued_ns += more->queued_ns;
}

static void count(xf_sum *sum, const xf_trace_event *e)
{
    bool timed = e->device_ns != XF_NO_TIME;
    bool queued = timed && e->queued_ns != XF_NO_TIME;
    bool own_time = !e->nested || e->type >= XFER_EVENT_SETUP;
    xf_sum_add(sum, &(xf_sum){1, e->bytes, own_time ? minus(e->host_ns, e->setup_ns) : 0, timed,
                              timed ? e->bytes : 0, known(e->device_ns), queued,
                              queued ? e->queued_ns : 0});
}

static uint64_t work_ns(const xf_trace_event *e)
{
    uint64_t in_call = minus(e->host_ns, e->setup_ns);
    if (!e->queue)
        return minus(in_call, known(e->queued_ns));
    return xf_max(in_call, e->device_ns == XF_NO_TIME ? (uint64_t)e->predicted_ns : e->device_ns);
}

static void add_copies(xf_copies *sum, xf_copies more)
{
    *sum = (xf_copies){sum->groups + more.groups, sum->copies + more.copies,
                       sum->bytes + more.bytes, sum->ns + more.ns};
}

static xf_copies one_copy(const xf_trace_event *e, bool starts_group)
{
    return (xf_copies){starts_group, 1, e->bytes, work_ns(e)};
}

static bool had_to_wait(const xf_trace_event *e)
{
    return !e->queue && known(e->queued_ns) >= REAL_WAIT;
}

xf_device_summary *xf_summary_device(xf_summary *summary, const xfer_device *key, const char *name)
{
    for (size_t i = 0; i < summary->device_count; i++)
        if (summary->devices[i].key == key)
            return &summary->devices[i];
    if (summary->device_count == XF_COUNT(summary->devices))
        return NULL;
    xf_device_summary *device = &summary->devices[summary->device_count++];
    device->key = key;
    (void)snprintf(device->name, sizeof device->name, "%s", name);
    return device;
}

static void end_streak(xf_summary *summary, xf_streak *s)
{
    if (s->so_far.copies >= XF_BATCHED_COPIES)
        add_copies(&summary->devices[s->device].streaks[s->direction][s->queue != 0][s->pageable],
                   s->so_far);
    *s = (xf_streak){0};
}

/* The event's own streak, or else the stalest. */
static xf_streak *streak_for(xf_summary *summary, size_t device, const xf_trace_event *e, bool *own)
{
    xf_streak *stalest = summary->streaks;
    for (xf_streak *s = summary->streaks; s < summary->streaks + XF_STREAKS; s++) {
        *own = s->so_far.copies && s->device == device && s->queue == e->queue &&
               s->thread == e->thread;
        if (*own)
            return s;
        stalest = s->last_end < stalest->last_end ? s : stalest;
    }
    return stalest;
}

/* A destination that comes round again was used in between, most likely by a kernel. */
static bool continues(const xf_streak *s, const xf_trace_event *e)
{
    return e->direction == s->direction && e->pageable == s->pageable &&
           e->destination != s->first_destination && e->destination != s->recent_destination &&
           e->start <= s->last_end + STREAK_GAP && !had_to_wait(e);
}

static void follow_streak(xf_summary *summary, size_t device, const xf_trace_event *e)
{
    bool small = e->type == XFER_EVENT_COPY && !e->automatic && e->direction != XF_ON_HOST &&
                 e->bytes && e->bytes <= XF_BATCHED_BYTES;
    bool own = false;
    xf_streak *s = streak_for(summary, device, e, &own);
    if (own ? !small || !continues(s, e) : small)
        end_streak(summary, s);
    if (!small)
        return;
    if (!s->so_far.copies)
        *s = (xf_streak){device,       e->queue,    .thread = e->thread,
                         e->direction, e->pageable, .first_destination = e->destination};
    add_copies(&s->so_far, one_copy(e, !s->so_far.copies));
    s->last_end = e->start + e->host_ns;
    /* Moved at every power of two, it meets a cycle of any length. */
    if (!(s->so_far.copies & (s->so_far.copies - 1)))
        s->recent_destination = e->destination;
}

static void retire(xf_summary *summary, const xf_host_range *range)
{
    const xf_range_use *use = &range->use;
    xf_range_use *retired = &summary->devices[range->device].retired;
    if (use->copies[XF_UPLOAD].copies + use->copies[XF_DOWNLOAD].copies < COPIES_TO_RETIRE)
        return;
    retired->bytes += use->bytes;
    retired->predicted_ns += use->predicted_ns;
    for (xf_direction way = XF_UPLOAD; way <= XF_DOWNLOAD; way++)
        add_copies(&retired->copies[way], use->copies[way]);
}

/* A range stays while it is in use, so that a flood of other addresses cannot hide it. */
static xf_host_range *range_for(xf_summary *summary, size_t device, uintptr_t start)
{
    xf_host_range *set = &summary->ranges[set_of(start)];
    xf_host_range *weakest = set;
    for (xf_host_range *r = set; r < set + XF_WAYS; r++) {
        if (r->start == start && r->device == device)
            return r;
        weakest = r->credit < weakest->credit ? r : weakest;
    }
    if (weakest->credit) {
        for (xf_host_range *r = set; r < set + XF_WAYS; r++)
            r->credit--;
        return NULL;
    }
    retire(summary, weakest);
    *weakest = (xf_host_range){.device = device, .start = start};
    return weakest;
}

static void follow_range(xf_summary *summary, size_t device, const xf_trace_event *e)
{
    if (!e->pageable || e->strided || e->automatic || e->bytes < LEAST_RANGE)
        return;
    xf_host_range *range = range_for(summary, device, e->host);
    if (!range)
        return;
    xf_range_use *use = &range->use;
    range->credit = RANGE_CREDIT;
    add_copies(&use->copies[e->direction], one_copy(e, !use->bytes));
    use->bytes = xf_max(use->bytes, e->host_bytes);
    use->predicted_ns += e->predicted_ns;
}

static void note_wait(xf_device_summary *device, uint64_t ns)
{
    device->waited_ns += ns;
    device->kernels_ran = true;
}

static void note_blocking_thread(xf_device_summary *device, uint32_t thread)
{
    device->threads_contend |= device->blocking_thread && device->blocking_thread != thread;
    device->blocking_thread = thread;
}

/* One-time costs lie in the work's own stretch, unless they are too long for it. */
static xf_trace_event without_setup(xf_trace_event e)
{
    if (e.device_ns == XF_NO_TIME || e.queued_ns == XF_NO_TIME)
        return e;
    if (e.setup_ns >= e.device_ns)
        e.queued_ns = minus(e.queued_ns, e.setup_ns);
    else
        e.device_ns -= e.setup_ns;
    return e;
}

static void add_transfer(xf_summary *summary, xf_device_summary *device, const xf_trace_event *e)
{
    count(e->type == XFER_EVENT_FILL ? &summary->fills : &device->copies[e->direction], e);
    if (e->queue)
        device->queued_work_ns += work_ns(e);
    else
        note_blocking_thread(device, e->thread);
    if (had_to_wait(e))
        note_wait(device, e->queued_ns);
    if (e->type != XFER_EVENT_COPY || e->direction > XF_DOWNLOAD)
        return;
    follow_range(summary, (size_t)(device - summary->devices), e);
    if (!e->queue && !e->automatic && (device->kernels_ran || device->in_turn.groups)) {
        add_copies(&device->in_turn, one_copy(e, device->kernels_ran));
        device->kernels_ran = false;
    }
}

static void add_span(xf_summary *summary, xf_device_summary *device, const xf_trace_event *e)
{
    device->span_ns += known(e->device_ns);
    device->kernels_ran = true;
    size_t i = 0;
    while (i < summary->span_count && strcmp(summary->spans[i].name, e->name) != 0)
        i++;
    if (i == summary->span_count && i < XF_SPAN_NAMES)
        memcpy(summary->spans[summary->span_count++].name, e->name, sizeof e->name);
    count(i < XF_SPAN_NAMES ? &summary->spans[i].sum : &summary->other_spans, e);
}

/* The slot in the event's set that holds `wanted`. */
static xf_live_buffer *named_slot(xf_summary *summary, const xf_trace_event *e, uintptr_t wanted)
{
    xf_live_buffer *set = &summary->named[set_of(e->buffer)];
    for (xf_live_buffer *slot = set; slot < set + XF_WAYS; slot++)
        if (slot->buffer == wanted)
            return slot;
    return NULL;
}

static void add_allocation(xf_summary *summary, const xf_trace_event *e)
{
    count(&summary->allocations, e);
    xf_live_buffer *slot = *e->name ? named_slot(summary, e, 0) : NULL;
    if (slot) {
        *slot = (xf_live_buffer){.buffer = e->buffer, .bytes = e->bytes};
        memcpy(slot->name, e->name, sizeof e->name);
    }
}

static void add_free(xf_summary *summary, const xf_trace_event *e)
{
    count(&summary->frees, e);
    xf_live_buffer *slot = named_slot(summary, e, e->buffer);
    if (slot)
        slot->buffer = 0;
}

static void add_call(xf_summary *summary, xf_device_summary *device, const xf_trace_event *e)
{
    if (e->type == XFER_EVENT_SPAN) {
        add_span(summary, device, e);
    } else if (e->type == XFER_EVENT_WAIT) {
        count(&summary->waits, e);
        if (minus(e->host_ns, e->setup_ns) >= REAL_WAIT)
            note_wait(device, e->host_ns - e->setup_ns);
    } else {
        add_transfer(summary, device, e);
    }
    /* A span's one-time costs are those of the calls within it. */
    if (e->setup_ns && e->type != XFER_EVENT_SPAN && !e->nested) {
        device->late_setups++;
        device->late_setup_ns += e->setup_ns;
    }
    if (e->type != XFER_EVENT_WAIT)
        follow_streak(summary, (size_t)(device - summary->devices), e);
}

void xf_summary_add(xf_summary *summary, const xf_trace_event *e)
{
    if (e->type > XFER_EVENT_SETUP && e->type != XF_EVENT_SHRINK)
        return;
    summary->start = summary->events++ ? xf_min(summary->start, e->start) : e->start;
    xf_device_summary *device =
        e->device ? xf_summary_device(summary, e->device, e->device_name) : NULL;
    if (device)
        device->warmed_up |= e->in_warm_up;
    if (e->type == XFER_EVENT_SETUP) {
        count(&summary->setup[e->setup], e);
        if (device && e->setup == XFER_SETUP_POOL && !e->failed)
            count(&device->growth[e->kind], e);
    } else if (e->type == XF_EVENT_SHRINK) {
        count(&summary->shrinks, e);
    } else if (e->failed) {
        return;
    } else if (e->type == XFER_EVENT_ALLOC) {
        add_allocation(summary, e);
    } else if (e->type == XFER_EVENT_FREE) {
        add_free(summary, e);
    } else if (device && (!e->nested || e->automatic)) {
        xf_trace_event call = e->type == XFER_EVENT_SPAN ? *e : without_setup(*e);
        add_call(summary, device, &call);
    }
}

void xf_summary_finish(xf_summary *summary, uint64_t now)
{
    summary->end = now;
    for (size_t i = 0; i < XF_STREAKS; i++)
        end_streak(summary, &summary->streaks[i]);
}
