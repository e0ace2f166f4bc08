#include "core/trace/chrome.h"

#include "core/os/os.h"
#include "core/util.h"

#include <inttypes.h>
#include <stdio.h>

#define MICROSECONDS 3 /* As decimals of nanoseconds. */

/* Slices on one track must not overlap, so a queue has further lanes for spans. */
#define LANES 8
#define JITTER (5 * XF_US)              /* An overlap up to this is the clocks', and is trimmed. */
#define FIRST_TRACK ((uint32_t)1 << 30) /* Above every thread's id. */

typedef struct {
    const xfer_device *device;
    uint64_t queue;
    uint32_t track[LANES]; /* 0 until it is used. */
    uint64_t busy_until[LANES];
} lanes;

/* Forgetting a thread repeats its name, and forgetting a queue gives it new tracks. */
static struct {
    uint32_t process, tracks;
    uint64_t spans;
    uint32_t threads[256];
    lanes queues[128];
    size_t queues_seen;
} known;

static void begin_record(xf_json *out, const char *phase, const char *name, uint32_t track)
{
    xf_json_string(out, ",\n{\"ph\":", phase);
    xf_json_string(out, ",\"name\":", name);
    xf_json_count(out, ",\"pid\":", known.process);
    xf_json_count(out, ",\"tid\":", track);
}

static void name_track(xf_json *out, uint32_t track, const char *name)
{
    begin_record(out, "M", "thread_name", track);
    xf_json_string(out, ",\"args\":{\"name\":", name);
    xf_json_raw(out, "}}");
}

void xf_chrome_begin(xf_json *out, uint32_t process, const char *program)
{
    known.process = process;
    xf_json_raw(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    xf_json_count(out, "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":", process);
    xf_json_string(out, ",\"args\":{\"name\":", program);
    xf_json_raw(out, "}}");
}

static void name_thread(xf_json *out, const xf_trace_event *event)
{
    uint32_t *seen = &known.threads[event->thread % XF_COUNT(known.threads)];
    const char *role = event->background ? "builder" : "caller";
    if (*seen != event->thread)
        name_track(out, event->thread, event->type == XF_EVENT_WORK ? "worker" : role);
    *seen = event->thread;
}

static lanes *lanes_of(const xf_trace_event *event)
{
    size_t capacity = XF_COUNT(known.queues);
    for (lanes *q = known.queues; q < known.queues + xf_min(known.queues_seen, capacity); q++)
        if (q->device == event->device && q->queue == event->queue)
            return q;
    lanes *fresh = &known.queues[known.queues_seen++ % capacity];
    *fresh = (lanes){.device = event->device, .queue = event->queue};
    return fresh;
}

/* Finds a track with room for the work, and trims *start to fit. */
static uint32_t place(xf_json *out, const xf_trace_event *event, uint64_t *start, uint64_t *end)
{
    lanes *q = lanes_of(event);
    size_t lane = 0;
    while (lane + 1 < LANES && q->busy_until[lane] > *start + JITTER)
        lane++;
    *start = xf_max(*start, q->busy_until[lane]);
    q->busy_until[lane] = *end = xf_max(*start, *end);
    if (!q->track[lane]) {
        char queue[32] = "blocking calls";
        char name[96];
        if (event->queue)
            (void)snprintf(queue, sizeof queue, "queue %" PRIu64, event->queue);
        (void)snprintf(name, sizeof name, lane ? "%s %s, lane %zu" : "%s %s", event->device_name,
                       queue, lane + 1);
        q->track[lane] = FIRST_TRACK + known.tracks++;
        name_track(out, q->track[lane], name);
    }
    return q->track[lane];
}

static const char *title_of(const xf_trace_event *event)
{
    if (event->type == XFER_EVENT_SPAN)
        return event->name;
    if (event->type == XFER_EVENT_SETUP)
        return xfer_setup_name(event->setup);
    return event->type == XFER_EVENT_COPY ? xfer_direction_name((xfer_direction)event->direction)
                                          : xf_event_type_name(event->type);
}

static void add_flag(xf_json *out, const char *member, bool set)
{
    if (set)
        xf_json_raw(out, member);
}

/* Ends the record. */
static void add_arguments(xf_json *out, const xf_trace_event *event)
{
    xfer_event_type type = event->type;
    xf_json_fixed(out, ",\"args\":{\"host_us\":", event->host_ns, MICROSECONDS);
    if (type <= XFER_EVENT_FILL) {
        xf_json_fixed(out, ",\"queued_us\":", event->queued_ns, MICROSECONDS);
        xf_json_fixed(out, ",\"device_us\":", event->device_ns, MICROSECONDS);
    }
    if (event->device_name[0])
        xf_json_string(out, ",\"device\":", event->device_name);
    if (event->queue)
        xf_json_count(out, ",\"queue\":", event->queue);
    if (event->bytes)
        xf_json_count(out, ",\"bytes\":", event->bytes);
    if (event->name[0] && type != XFER_EVENT_SPAN)
        xf_json_string(out, ",\"buffer\":", event->name);
    if (event->kind || type == XFER_EVENT_ALLOC || type == XFER_EVENT_FREE)
        xf_json_string(out, ",\"kind\":", xfer_kind_name(event->kind));
    if (event->strategy)
        xf_json_string(out, ",\"strategy\":", xfer_strategy_name(event->strategy));
    if (event->predicted_ns > 0)
        xf_json_fixed(out, ",\"predicted_us\":", (uint64_t)event->predicted_ns, MICROSECONDS);
    if (event->entries)
        xf_json_count(out, ",\"entries\":", event->entries);
    add_flag(out, ",\"pageable\":true", event->pageable);
    add_flag(out, ",\"strided\":true", event->strided);
    add_flag(out, ",\"automatic\":true", event->automatic);
    add_flag(out, ",\"failed\":true", event->failed);
    xf_json_raw(out, "}}");
}

static void add_slice(xf_json *out, const xf_trace_event *event, const char *category,
                      uint32_t track, uint64_t start, uint64_t end)
{
    begin_record(out, "X", title_of(event), track);
    xf_json_string(out, ",\"cat\":", category);
    xf_json_fixed(out, ",\"ts\":", start, MICROSECONDS);
    xf_json_fixed(out, ",\"dur\":", end - start, MICROSECONDS);
    add_arguments(out, event);
}

/* On the host a span need not nest with the thread's calls, so it is a pair of its own. */
static void add_span_edge(xf_json *out, const xf_trace_event *event, const char *phase,
                          uint64_t time)
{
    begin_record(out, phase, event->name, event->thread);
    xf_json_count(out, ",\"cat\":\"span\",\"id\":", known.spans);
    xf_json_fixed(out, ",\"ts\":", time, MICROSECONDS);
}

void xf_chrome_add(xf_json *out, const xf_trace_event *event)
{
    uint64_t end = event->start + event->host_ns;
    name_thread(out, event);
    if (event->type == XFER_EVENT_SPAN) {
        known.spans++;
        add_span_edge(out, event, "b", event->start);
        add_arguments(out, event);
        add_span_edge(out, event, "e", end);
        xf_json_raw(out, "}");
    } else {
        add_slice(out, event, event->type == XFER_EVENT_SETUP ? "setup" : "host", event->thread,
                  event->start, end);
    }
    if (event->queued_ns != XF_NO_TIME && event->device_ns != XF_NO_TIME) {
        uint64_t start = event->start + event->lead_ns + event->queued_ns;
        end = start + event->device_ns;
        uint32_t track = place(out, event, &start, &end);
        add_slice(out, event, "device", track, start, end);
    }
}
