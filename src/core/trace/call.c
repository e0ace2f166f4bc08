#include "core/trace/call.h"

#include "core/os/process.h"
#include "core/queue/queue.h"
#include "core/trace/profiler.h"
#include "core/trace/sink.h"

#include <stdio.h>
#include <string.h>

#define REMEMBERED_STREAMS 32

/* One event covers a worker's pieces that follow each other this closely, for up to this long. */
#define STINT_GAP (20 * XF_US)
#define LONGEST_STINT (100 * XF_MS)

/* A stream that is wrapped again and again, as for each drop-in copy, keeps its number. */
static uint64_t new_number(const xfer_queue *queue)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        const xfer_device *device;
        const xf_stream *stream;
        uint64_t thread, number;
    } seen[REMEMBERED_STREAMS], *slot;
    static uint64_t last, remembered;

    uint64_t number = 0;
    pthread_mutex_lock(&lock);
    for (slot = seen; queue->unowned && slot < seen + REMEMBERED_STREAMS; slot++)
        if (slot->device == queue->device && slot->stream == queue->stream &&
            slot->thread == queue->thread)
            number = slot->number;
    if (!number && queue->unowned) {
        slot = &seen[remembered++ % REMEMBERED_STREAMS];
        slot->device = queue->device;
        slot->stream = queue->stream;
        slot->thread = queue->thread;
        slot->number = last + 1;
    }
    number = number ? number : ++last;
    pthread_mutex_unlock(&lock);
    return number;
}

static uint64_t number_of(xfer_queue *queue)
{
    uint64_t none = 0;
    if (!atomic_load(&queue->number))
        atomic_compare_exchange_strong(&queue->number, &none, new_number(queue));
    return atomic_load(&queue->number);
}

xf_trace_event xf_event_starting(xfer_event_type type, xfer_device *device, xfer_queue *queue)
{
    if (!xf_me.id)
        xf_me.id = xf_os_thread_id();
    xf_trace_event event = {.type = type,
                            .device = device,
                            .queue = queue ? number_of(queue) : 0,
                            .thread = xf_me.id,
                            .in_warm_up = xf_me.warming,
                            .start = xf_os_now(),
                            .queued_ns = XF_NO_TIME,
                            .device_ns = XF_NO_TIME};
    if (device)
        memcpy(event.device_name, device->caps.info.name, sizeof event.device_name);
    return event;
}

static void push(xf_call *call, xfer_event_type type, xfer_device *device, xfer_queue *queue)
{
    *call = (xf_call){.open = true,
                      .timed = true,
                      .outer = xf_me.call,
                      .event = xf_event_starting(type, device, queue),
                      .setup_before = xf_me.setup_ns};
    call->event.nested = call->outer;
    xf_me.call = call;
}

static void pop(xf_call *call, xfer_status status)
{
    xf_trace_event *event = &call->event;
    xf_me.call = call->outer;
    if (call->in_profiler)
        xf_profiler_pop();
    event->failed = status != XFER_OK;
    event->host_ns = xf_os_now() - event->start;
    event->setup_ns = xf_me.setup_ns - call->setup_before;
}

static bool has_work(xfer_event_type type)
{
    return type == XFER_EVENT_COPY || type == XFER_EVENT_BATCH || type == XFER_EVENT_FILL;
}

bool xf_call_open(xf_call *call, xfer_event_type type, xfer_device *device, xfer_queue *queue)
{
    /* A free is recorded whenever its allocation was. */
    if ((xf_me.muted && type != XFER_EVENT_FREE) || xf_os_forked())
        return false;
    push(call, type, device, queue);
    call->timed = xf_tracing(XF_FOR_TIMES);
    call->queue = has_work(type) ? queue : NULL;
    call->event.automatic = has_work(type) && !xf_scope_is_outermost();
    /* The public call's checks are part of it. */
    if (xf_me.entered && !call->outer && type != XF_EVENT_SHRINK) {
        call->event.start = xf_me.entered;
        xf_me.entered = 0;
    }
    call->in_profiler = xf_profiler_push(xf_event_type_name(type));
    return true;
}

xfer_status xf_call_wait_turn(const xf_call *call)
{
    if (!call->timed)
        return XFER_OK;
    xfer_status status = xf_device_order(call->event.device);
    xf_call_note_turn();
    return status;
}

void xf_call_note_turn(void)
{
    xf_call *call = xf_me.call;
    if (call && !call->begun && !call->on_stream)
        call->begun = xf_os_now();
}

void xf_call_note_stream(xfer_queue *queue)
{
    xf_call *call = xf_me.call;
    if (!queue || !call || call->queue != queue || call->on_stream || !call->timed)
        return;
    call->on_stream = true;
    call->interval = xf_interval_begin(queue);
}

void xf_call_note_leg(const xfer_device *device, xf_direction direction, xfer_strategy strategy,
                      size_t bytes)
{
    xf_call *call = xf_me.call;
    if (!call || call->event.device != device || !has_work(call->event.type) ||
        call->event.type == XFER_EVENT_FILL)
        return;
    bool crosses = direction == XF_UPLOAD || direction == XF_DOWNLOAD;
    if (crosses == call->leg_crosses ? bytes <= call->leg_bytes : !crosses)
        return;
    call->leg_bytes = bytes;
    call->leg_crosses = crosses;
    call->account = &call->event.device->ledger.copies[direction][strategy];
    if (call->event.strategy != XF_RELAYED)
        call->event.strategy = strategy;
    if (call->event.type == XFER_EVENT_BATCH)
        call->event.direction = direction;
}

/* Copies are counted leg by leg, with tracing on or off. */
static xf_account *count(const xf_call *call)
{
    const xf_trace_event *event = &call->event;
    if (event->failed)
        return NULL;
    if (event->type != XFER_EVENT_FILL && event->type != XFER_EVENT_ALLOC)
        return call->account;
    xf_ledger *ledger = &event->device->ledger;
    xf_account *account = event->type == XFER_EVENT_FILL ? &ledger->fills : &ledger->allocations;
    xf_account_count(account, event->bytes);
    return account;
}

void xf_call_close(xf_call *call, xfer_status status)
{
    xf_trace_event *event = &call->event;
    pop(call, status);
    if (!call->timed)
        return;
    xf_account *account = count(call);
    if (call->interval && !event->failed) {
        call->interval->begun = call->begun;
        xf_interval_end(call->interval, call->queue, event, account);
        return;
    }
    if (call->interval)
        xf_interval_release(call->interval, event->device);
    if (has_work(event->type) && !call->on_stream && !event->failed) {
        event->queued_ns = call->begun ? call->begun - event->start - event->lead_ns : 0;
        event->device_ns = event->host_ns - event->lead_ns - event->queued_ns;
    }
    /* Having waited, it is likely to find the work before it done. */
    if (event->type == XFER_EVENT_WAIT || (has_work(event->type) && !call->queue))
        xf_timeline_collect(event->device);
    xf_ledger_enter(account, event);
}

void xf_setup_begin(xf_call *call, xfer_setup setup, xfer_device *device)
{
    push(call, XFER_EVENT_SETUP, device, NULL);
    call->event.setup = setup;
    call->event.background = !xf_me.depth;
    call->event.nested |= call->event.background;
    call->account = device ? &device->ledger.setup[setup] : NULL;
    call->in_profiler = xf_tracing(XF_FOR_CALLS) && xf_profiler_push(xfer_setup_name(setup));
}

void xf_setup_begin_driver(xf_call *call, xfer_backend backend)
{
    xf_setup_begin(call, XFER_SETUP_DRIVER, NULL);
    call->account = xf_driver_account(backend);
    (void)snprintf(call->event.device_name, sizeof call->event.device_name, "%s",
                   xf_backends[backend].name);
}

xfer_status xf_setup_end(xf_call *call, size_t bytes, xfer_status status)
{
    xf_trace_event *event = &call->event;
    pop(call, status);
    event->bytes = event->failed ? 0 : bytes;
    xf_me.entered = 0; /* A record that begins after this does not contain it. */
    xf_call *outer = call->outer;
    if (outer && !outer->on_stream) {
        outer->event.lead_ns += event->host_ns;
        outer->begun += outer->begun ? event->host_ns : 0;
    }
    xf_me.setup_ns += event->host_ns - event->setup_ns;
    xf_account_count(call->account, event->bytes);
    xf_ledger_enter(call->account, event);
    return status;
}

static void end_stint(xf_stint *stint)
{
    xf_trace_event event = xf_event_starting(XF_EVENT_WORK, NULL, NULL);
    event.start = stint->first;
    event.host_ns = stint->last - stint->first;
    xf_events_post(&event);
    stint->first = 0;
}

void xf_stint_note(xf_stint *stint, uint64_t since, bool worked)
{
    uint64_t now = xf_os_now();
    if (stint->first && (since - stint->last > STINT_GAP || now - stint->first > LONGEST_STINT))
        end_stint(stint);
    if (worked) {
        stint->first = stint->first ? stint->first : since;
        stint->last = now;
    }
}

void xf_stint_finish(xf_stint *stint)
{
    if (stint->first)
        end_stint(stint);
}
