#include "core/trace/timeline.h"

#include "core/queue/queue.h"
#include "core/trace/sink.h"
#include "core/trace/timing.h"

#include <stdlib.h>

#define MAX_PENDING 2048 /* Past this, more work goes untimed. */
#define MAX_SPARE 256
#define COLLECT_EVERY 32

/* In this time the device's clock drifts from the host's by a few microseconds. */
#define ANCHOR_LIFE (250 * XF_MS)
#define ANCHOR_PRECISION (50 * XF_US)
/* An idle stream can share a hardware queue with a busy one, so it is not waited for. */
#define ANCHOR_PATIENCE (200 * XF_US)
#define FIRST_ANCHOR_PATIENCE (50 * XF_MS)

/* A stamp whose time is known on the host's clock too. */
typedef struct xf_anchor {
    xf_event *stamp;
    uint64_t time;
    size_t refs;
} xf_anchor;

/* Static functions run under the timeline's lock. */

static void drop_stamp(const xfer_device *device, xf_event **stamp)
{
    if (*stamp)
        device->ops->event_destroy(device->context, *stamp);
    *stamp = NULL;
}

static void drop_anchor(const xfer_device *device, xf_anchor *anchor)
{
    if (anchor && --anchor->refs == 0) {
        drop_stamp(device, &anchor->stamp);
        free(anchor);
    }
}

/* Watches a stamp go by on the idle stream. Gives how far off its time may be, or XF_NO_TIME. */
static uint64_t watch(const xfer_device *device, xf_anchor *anchor, uint64_t patience)
{
    const xf_backend *ops = device->ops;
    if (!ops->timing->reusable)
        drop_stamp(device, &anchor->stamp);
    uint64_t not_yet = xf_os_now(); /* The stamp may be reached before the call returns. */
    if (ops->timing->stamp(device->context, device->timeline.idle_stream, XF_FLUSH,
                           &anchor->stamp) != XFER_OK)
        return XF_NO_TIME;
    uint64_t deadline = xf_os_now() + patience;
    for (unsigned turns = 0; not_yet < deadline; xf_os_spin(&turns)) {
        bool done = false;
        uint64_t asked = xf_os_now();
        if (ops->event_poll(device->context, anchor->stamp, &done) != XFER_OK)
            break;
        if (done) {
            uint64_t doubt = xf_os_now() - not_yet;
            anchor->time = not_yet + doubt / 2;
            return doubt;
        }
        not_yet = asked;
    }
    return XF_NO_TIME;
}

static void renew_anchor(xfer_device *device, uint64_t now)
{
    xf_timeline *line = &device->timeline;
    uint64_t patience = line->next_anchor ? ANCHOR_PATIENCE : FIRST_ANCHOR_PATIENCE;
    line->next_anchor = now + ANCHOR_LIFE;
    if (!line->idle_stream && xf_timeline_stream(device, true, true, &line->idle_stream) != XFER_OK)
        return;
    xf_anchor *anchor = malloc(sizeof *anchor);
    if (!anchor)
        return;
    *anchor = (xf_anchor){.refs = 1};
    uint64_t doubt = watch(device, anchor, patience);
    if (doubt != XF_NO_TIME && doubt > ANCHOR_PRECISION)
        doubt = watch(device, anchor, patience);
    if (doubt <= ANCHOR_PRECISION || (doubt != XF_NO_TIME && !line->anchor)) {
        drop_anchor(device, line->anchor);
        line->anchor = anchor;
    } else {
        drop_anchor(device, anchor);
    }
}

static void drop_stamps(const xfer_device *device, xf_interval *interval)
{
    for (size_t i = 0; i < XF_COUNT(interval->stamps); i++)
        drop_stamp(device, &interval->stamps[i]);
}

static void destroy(const xfer_device *device, xf_interval *interval)
{
    drop_stamps(device, interval);
    free(interval);
}

static void recycle(xfer_device *device, xf_interval *interval)
{
    xf_timeline *line = &device->timeline;
    if (interval->pending || interval->held)
        return;
    drop_anchor(device, interval->anchor);
    if (line->spare_count == MAX_SPARE) {
        destroy(device, interval);
        return;
    }
    if (!device->ops->timing->reusable)
        drop_stamps(device, interval);
    xf_list_append(&line->spare, &interval->link);
    line->spare_count++;
}

static xf_interval *take_spare(xf_timeline *line)
{
    if (!line->spare_count)
        return NULL;
    xf_interval *interval = XF_CONTAINER(line->spare.prev, xf_interval, link);
    xf_list_remove(&interval->link);
    line->spare_count--;
    return interval;
}

/* When the first stamp was reached, on the host's clock; 0 if that is not known. */
static uint64_t first_reached(const xfer_device *device, const xf_interval *interval)
{
    const xf_timing_ops *ops = device->ops->timing;
    const xf_anchor *anchor = interval->anchor;
    int64_t ns = 0;
    if (!anchor || !ops->between(device->context, anchor->stamp, interval->stamps[0], &ns))
        return 0;
    return xf_max(anchor->time + (uint64_t)ns, interval->made);
}

static void read_times(const xfer_device *device, xf_interval *interval)
{
    xf_trace_event *event = &interval->event;
    int64_t ns = 0;
    if (!device->ops->timing->between(device->context, interval->stamps[0], interval->stamps[1],
                                      &ns))
        return;
    uint64_t reached = first_reached(device, interval);
    uint64_t begun = interval->begun ? interval->begun : reached;
    event->device_ns = ns > 0 ? (uint64_t)ns : 0;
    if (interval->begun)
        event->device_ns += (reached ? reached : interval->made) - begun;
    if (begun)
        event->queued_ns = begun - event->start - event->lead_ns;
}

static void enter(xf_timeline *line, xf_interval *interval)
{
    xf_list_remove(&interval->link);
    line->pending_count--;
    interval->pending = false;
    xf_ledger_enter(interval->account, &interval->event);
}

static void collect(xfer_device *device)
{
    xf_timeline *line = &device->timeline;
    uint64_t busy = 0; /* Queues, as a mask. Two that share a bit are only collected later. */
    line->unpolled = 0;
    for (xf_link *link = line->pending.next; link != &line->pending;) {
        xf_interval *interval = XF_CONTAINER(link, xf_interval, link);
        uint64_t queue = xf_bit(interval->event.queue % 64);
        bool done = false;
        link = link->next;
        if (busy & queue)
            continue;
        if (device->ops->event_poll(device->context, interval->stamps[1], &done) != XFER_OK) {
            interval->event.failed = true;
        } else if (done) {
            read_times(device, interval);
        } else {
            busy |= queue;
            continue;
        }
        enter(line, interval);
        recycle(device, interval);
    }
}

void xf_timeline_collect(xfer_device *device)
{
    xf_timeline *line = &device->timeline;
    if (!atomic_load_explicit(&line->pending_count, memory_order_relaxed))
        return;
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    pthread_mutex_lock(&line->lock);
    collect(device);
    pthread_mutex_unlock(&line->lock);
    xf_error_restore(&pending);
}

void xf_timeline_open(xfer_device *device)
{
    xf_timeline *line = &device->timeline;
    *line = (xf_timeline){.lock = PTHREAD_MUTEX_INITIALIZER};
    xf_list_init(&line->pending);
    xf_list_init(&line->spare);
}

void xf_timeline_abandon(xfer_device *device)
{
    xf_timeline *line = &device->timeline;
    if (pthread_mutex_trylock(&line->lock) != 0) /* Its holder may be in a driver that is gone. */
        return;
    for (xf_link *link = line->pending.next; link != &line->pending; link = link->next)
        xf_events_post(&XF_CONTAINER(link, xf_interval, link)->event);
    pthread_mutex_unlock(&line->lock);
}

void xf_timeline_close(xfer_device *device)
{
    xf_timeline *line = &device->timeline;
    xf_timeline_collect(device);
    for (xf_link *link = line->pending.next; link != &line->pending;) {
        xf_interval *interval = XF_CONTAINER(link, xf_interval, link);
        link = link->next;
        xf_events_post(&interval->event);
        drop_anchor(device, interval->anchor);
        destroy(device, interval);
    }
    for (xf_link *link = line->spare.next; link != &line->spare;) {
        xf_interval *interval = XF_CONTAINER(link, xf_interval, link);
        link = link->next;
        destroy(device, interval);
    }
    drop_anchor(device, line->anchor);
    if (line->idle_stream)
        device->ops->stream_destroy(device->context, line->idle_stream);
}

xfer_status xf_timeline_stream(xfer_device *device, bool independent, bool timed, xf_stream **out)
{
    const xf_timing_ops *ops = device->ops->timing;
    if (ops && ops->stream_create && (timed || (xf_tracing(XF_FOR_TIMES) && !xf_me.muted)))
        return ops->stream_create(device->context, out);
    return device->ops->stream_create(device->context, independent, out);
}

xf_interval *xf_interval_begin(xfer_queue *queue)
{
    xfer_device *device = queue->device;
    xf_timeline *line = &device->timeline;
    const xf_timing_ops *ops = device->ops->timing;
    if (!ops || (ops->stream_is_timed && !ops->stream_is_timed(queue->stream)))
        return NULL;
    pthread_mutex_lock(&line->lock);
    if (++line->unpolled >= COLLECT_EVERY)
        collect(device);
    xf_interval *interval = take_spare(line);
    if (!interval && line->pending_count < MAX_PENDING)
        interval = calloc(1, sizeof *interval);
    if (interval) {
        uint64_t now = xf_os_now();
        if (now >= line->next_anchor)
            renew_anchor(device, now);
        interval->anchor = line->anchor;
        if (line->anchor)
            line->anchor->refs++;
    }
    pthread_mutex_unlock(&line->lock);
    if (!interval)
        return NULL;
    interval->begun = 0;
    interval->made = xf_os_now();
    if (ops->stamp(device->context, queue->stream, XF_LAZY, &interval->stamps[0]) == XFER_OK)
        return interval;
    xf_interval_release(interval, device);
    return NULL;
}

void xf_interval_end(xf_interval *interval, xfer_queue *queue, const xf_trace_event *event,
                     xf_account *account)
{
    xfer_device *device = queue->device;
    xf_timeline *line = &device->timeline;
    xfer_status status =
        device->ops->timing->stamp(device->context, queue->stream, XF_FLUSH, &interval->stamps[1]);
    interval->event = *event;
    interval->account = account;
    xf_queue_count(queue, 0); /* So that a wait for the queue is a wait for the stamp. */
    pthread_mutex_lock(&line->lock);
    if (status == XFER_OK) {
        interval->pending = true;
        xf_list_append(&line->pending, &interval->link);
        line->pending_count++;
    } else {
        drop_stamps(device, interval);
        xf_ledger_enter(account, event);
        recycle(device, interval);
    }
    pthread_mutex_unlock(&line->lock);
}

xf_trace_event xf_interval_read(xf_interval *interval)
{
    xfer_device *device = interval->event.device;
    xf_timeline *line = &device->timeline;
    pthread_mutex_lock(&line->lock);
    collect(device);
    if (interval->pending) {
        read_times(device, interval);
        enter(line, interval);
    }
    xf_trace_event event = interval->event;
    pthread_mutex_unlock(&line->lock);
    return event;
}

void xf_interval_release(xf_interval *interval, xfer_device *device)
{
    pthread_mutex_lock(&device->timeline.lock);
    interval->held = false;
    recycle(device, interval);
    pthread_mutex_unlock(&device->timeline.lock);
}
