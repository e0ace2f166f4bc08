#include "core/trace/sink.h"

#include "core/device/device.h"
#include "core/os/process.h"
#include "core/report/report.h"
#include "core/trace/file.h"
#include "core/trace/profiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CAPACITY 8192
/* From here on, callers wait their turn to deliver instead of leaving it to another, and workers'
 * events are dropped. */
#define CROWDED (CAPACITY / 4)
#define EXIT_PATIENCE (1000 * XF_MS)

atomic_uint xf_audience = XF_FOR_UNKNOWN;
_Thread_local xf_thread_trace xf_me;

static struct {
    pthread_mutex_t lock;
    xf_trace_event *events;
    size_t first;
    atomic_size_t count;
    atomic_bool lost, device_closed;
} posted = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Taken only by a thread that holds no other lock. */
static struct {
    pthread_mutex_t lock;
    xfer_log_callback callback;
    void *context;
    bool told_of_loss;
} delivery = {.lock = PTHREAD_MUTEX_INITIALIZER};

static pthread_mutex_t reporting = PTHREAD_MUTEX_INITIALIZER;
/* The last to read the environment. A child that was forked early may go on to use libxfer. */
static _Atomic uint32_t process;

static xfer_status read_environment(unsigned *audience)
{
    const char *path = getenv("XFER_TRACE");
    const char *report = getenv("XFER_REPORT");
    process = xf_os_process_id();
    if (path && *path) {
        XF_TRY(xf_file_check_name(path));
        *audience |= XF_FOR_FILE;
    }
    if (report && *report && strcmp(report, "0") != 0) {
        if (strcmp(report, "1") != 0)
            return XF_FAIL(XFER_ERROR_INVALID, "XFER_REPORT is \"%.64s\", not 0 or 1", report);
        *audience |= XF_FOR_REPORT;
    }
    return XFER_OK;
}

xfer_status xf_events_check_environment(void)
{
    unsigned audience = 0;
    return read_environment(&audience);
}

static void start(void)
{
    unsigned audience = 0;
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    if (read_environment(&audience) != XFER_OK) /* Opening a device reports it. */
        audience = 0;
    xf_error_restore(&pending);
    if (audience & XF_FOR_FILE)
        xf_file_name(getenv("XFER_TRACE"));
    atomic_fetch_or(&xf_audience, audience | (xf_profiler_attached() ? XF_FOR_PROFILER : 0));
    atomic_fetch_and(&xf_audience, ~(unsigned)XF_FOR_UNKNOWN);
}

static void start_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

void xf_scope_note_entry(void)
{
    start_once();
    xf_me.entered = xf_os_now();
}

static void set_audience(unsigned who, bool on)
{
    start_once();
    if (on)
        atomic_fetch_or(&xf_audience, who);
    else
        atomic_fetch_and(&xf_audience, ~who);
}

void xf_events_post(const xf_trace_event *event)
{
    if (!xf_tracing(XF_FOR_EVENTS))
        return;
    bool expendable = event->type == XF_EVENT_WORK;
    xf_me.due = true;
    pthread_mutex_lock(&posted.lock);
    if (!posted.events)
        posted.events = malloc(CAPACITY * sizeof *posted.events);
    if (posted.events && posted.count < (expendable ? CROWDED : CAPACITY))
        posted.events[(posted.first + posted.count++) % CAPACITY] = *event;
    else if (!expendable)
        posted.lost = true;
    pthread_mutex_unlock(&posted.lock);
}

/* The next five run under the delivery lock. */

static void take(xf_trace_event *out)
{
    pthread_mutex_lock(&posted.lock);
    *out = posted.events[posted.first];
    /* Starting over keeps the few events of the usual case in the same few cache lines. */
    posted.first = --posted.count ? (posted.first + 1) % CAPACITY : 0;
    pthread_mutex_unlock(&posted.lock);
}

static void warn(const char *text)
{
    xfer_event warning = {XFER_EVENT_WARNING, text, "", .start_seconds = (double)xf_os_now() * 1e-9,
                          .times = {0, XFER_UNAVAILABLE, XFER_UNAVAILABLE}};
    if (delivery.callback)
        delivery.callback(&warning, delivery.context);
    else
        (void)fprintf(stderr, "libxfer: %s\n", text);
}

static void check_file(xfer_status status)
{
    if (status == XFER_OK)
        return;
    xf_error failure; /* The callback may fail too. */
    xf_error_save(&failure, status);
    set_audience(XF_FOR_FILE, false);
    warn(failure.text);
}

static void pass_on(const xf_trace_event *event)
{
    if (xf_tracing(XF_FOR_FILE))
        check_file(xf_file_add(event));
    if (xf_tracing(XF_FOR_REPORT) && event->type != XF_EVENT_WORK) {
        pthread_mutex_lock(&reporting);
        xf_report_event(event);
        pthread_mutex_unlock(&reporting);
    }
    if (delivery.callback && event->type < XFER_EVENT_WARNING) {
        xfer_event told = {
            event->type,
            event->type == XFER_EVENT_SETUP ? xfer_setup_name(event->setup) : event->name,
            event->device_name,
            event->queue,
            event->bytes,
            (xfer_direction)event->direction,
            event->strategy,
            (double)event->start * 1e-9,
            xf_times_of(event),
            .failed = event->failed};
        delivery.callback(&told, delivery.context);
    }
}

/* Takes only what is there now, so that other threads cannot keep this one here. */
static void deliver(bool write_out)
{
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    xf_thread_trace before = xf_me;
    xf_me.depth++;
    xf_me.muted = xf_me.delivering = true;
    write_out |= atomic_exchange(&posted.device_closed, false);
    for (size_t left = posted.count; left; left--) {
        xf_trace_event event;
        take(&event);
        pass_on(&event);
    }
    if (posted.lost && !delivery.told_of_loss) {
        delivery.told_of_loss = true;
        warn("events came faster than they could be passed on, and some were dropped");
    }
    if (write_out && xf_tracing(XF_FOR_FILE))
        check_file(xf_file_write_out());
    xf_me = before;
    xf_error_restore(&pending);
}

void xf_scope_finish(bool failed)
{
    if (xf_me.replaced && !failed)
        xf_error_take_back();
    xf_me.replaced = false;
    if (!xf_me.due)
        return;
    if (posted.count >= CROWDED || posted.device_closed)
        pthread_mutex_lock(&delivery.lock);
    else if (pthread_mutex_trylock(&delivery.lock) != 0)
        return;
    deliver(false);
    pthread_mutex_unlock(&delivery.lock);
}

static void report_device(xfer_device *device)
{
    pthread_mutex_lock(&reporting);
    if (xf_tracing(XF_FOR_REPORT))
        xf_report_device(device);
    pthread_mutex_unlock(&reporting);
}

void xf_events_close_device(xfer_device *device)
{
    xf_timeline_close(device);
    report_device(device);
    if (xf_tracing(XF_FOR_EVENTS))
        posted.device_closed = xf_me.due = true;
}

void xfer_trace_flush(void)
{
    if (xf_os_forked() || xf_me.delivering)
        return;
    xf_scope_enter();
    XF_EACH_DEVICE (device)
        xf_timeline_collect(device);
    xf_scope_leave(false);
    pthread_mutex_lock(&delivery.lock);
    deliver(true);
    pthread_mutex_unlock(&delivery.lock);
}

void xfer_set_log(xfer_log_callback callback, void *context)
{
    if (xf_os_forked())
        return;
    bool from_callback = xf_me.delivering;
    if (!from_callback) {
        pthread_mutex_lock(&delivery.lock);
        deliver(false); /* What is waiting belongs to the earlier callback. */
    }
    delivery.callback = callback;
    delivery.context = context;
    set_audience(XF_FOR_LOG, callback != NULL);
    if (!from_callback)
        pthread_mutex_unlock(&delivery.lock);
}

void xfer_trace_enable(bool on)
{
    set_audience(XF_FOR_STATS, on);
}

/* exit() may have come from a signal handler, or from the callback itself. */
static bool lock_for_exit(void)
{
    for (uint64_t start = xf_os_now(); xf_os_now() - start < EXIT_PATIENCE; xf_os_sleep(XF_MS))
        if (xf_me.delivering || pthread_mutex_trylock(&delivery.lock) == 0)
            return true;
    return false;
}

/* A destructor runs after the application's exit handlers, which may still free and copy. By now
 * the drivers, and whatever the callback uses, may be gone. */
__attribute__((destructor)) static void finish(void)
{
    if (!xf_tracing(XF_FOR_FILE | XF_FOR_REPORT) || xf_os_forked() ||
        process != xf_os_process_id() || xf_me.depth > xf_me.delivering || !lock_for_exit())
        return;
    xf_me.depth++; /* No call from here on is the outermost. */
    delivery.callback = NULL;
    deliver(false);
    XF_EACH_DEVICE (device) {
        xf_timeline_abandon(device);
        deliver(false);
        report_device(device);
    }
    deliver(true);
    pthread_mutex_lock(&reporting);
    if (xf_tracing(XF_FOR_REPORT))
        xf_report_end();
    set_audience(XF_FOR_EVENTS, false);
    pthread_mutex_unlock(&reporting);
    xf_me.depth--;
    pthread_mutex_unlock(&delivery.lock);
}
