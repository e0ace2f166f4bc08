#include "core/trace/ledger.h"

#include "core/device/device.h"
#include "core/staging/ring.h"
#include "core/trace/sink.h"

#include <string.h>

_Static_assert((int)XFER_UPLOAD == XF_UPLOAD && (int)XFER_DOWNLOAD == XF_DOWNLOAD &&
                   (int)XFER_ON_DEVICE == XF_ON_DEVICE && (int)XFER_ON_HOST == XF_ON_HOST,
               "directions pass between the two types by a cast");

void xf_ledger_open(xf_ledger *ledger)
{
    memset(ledger, 0, sizeof *ledger);
    xf_list_init(&ledger->labels);
}

xf_account *xf_driver_account(xfer_backend backend)
{
    static xf_account drivers[XF_BACKENDS];
    return &drivers[backend];
}

static void add_time(_Atomic uint64_t *sum, atomic_bool *known, uint64_t ns)
{
    if (ns == XF_NO_TIME)
        return;
    atomic_fetch_add_explicit(sum, ns, memory_order_relaxed);
    atomic_store_explicit(known, true, memory_order_release);
}

void xf_ledger_enter(xf_account *account, const xf_trace_event *event)
{
    if (account) {
        /* One-time costs stand under their own names. */
        atomic_fetch_add(&account->host_ns, event->host_ns - event->setup_ns);
        add_time(&account->queued_ns, &account->has_queued, event->queued_ns);
        add_time(&account->device_ns, &account->has_device, event->device_ns);
        atomic_fetch_add(&account->timed_calls, 1);
    }
    xf_events_post(event);
}

static double seconds_of(uint64_t ns)
{
    return ns == XF_NO_TIME ? XFER_UNAVAILABLE : (double)ns * 1e-9;
}

xfer_times xf_times_of(const xf_trace_event *event)
{
    return (xfer_times){seconds_of(event->host_ns), seconds_of(event->queued_ns),
                        seconds_of(event->device_ns)};
}

static xfer_tally read_account(const xf_account *account)
{
    return (xfer_tally){account->calls,
                        account->bytes,
                        account->timed_calls,
                        {seconds_of(account->host_ns),
                         seconds_of(account->has_queued ? account->queued_ns : XF_NO_TIME),
                         seconds_of(account->has_device ? account->device_ns : XF_NO_TIME)}};
}

static double plus(double a, double b)
{
    if (a < 0)
        return b;
    return b < 0 ? a : a + b;
}

static xfer_tally over_directions(const xfer_stats *stats, xfer_strategy strategy)
{
    xfer_tally sum = stats->copies[0][strategy];
    for (size_t direction = 1; direction < XF_DIRECTIONS; direction++) {
        const xfer_tally *more = &stats->copies[direction][strategy];
        sum.calls += more->calls;
        sum.bytes += more->bytes;
        sum.timed_calls += more->timed_calls;
        sum.times.host_seconds += more->times.host_seconds;
        sum.times.queued_seconds = plus(sum.times.queued_seconds, more->times.queued_seconds);
        sum.times.device_seconds = plus(sum.times.device_seconds, more->times.device_seconds);
    }
    return sum;
}

static xfer_status get_stats(xfer_device *device, xfer_stats *out)
{
    if (!out)
        return XF_NULL(out);
    XF_TRY(xf_device_use(device, &device));
    xf_timeline_collect(device);
    const xf_ledger *ledger = &device->ledger;
    *out = (xfer_stats){.spans = read_account(&ledger->spans),
                        .fills = read_account(&ledger->fills),
                        .allocations = read_account(&ledger->allocations),
                        .ring_bytes = xf_rings_bytes()};
    for (size_t direction = 0; direction < XF_DIRECTIONS; direction++)
        for (size_t strategy = 0; strategy < XF_STRATEGIES; strategy++)
            out->copies[direction][strategy] = read_account(&ledger->copies[direction][strategy]);
    out->direct = over_directions(out, XF_DIRECT);
    out->staged = over_directions(out, XF_STAGED);
    out->kernel = over_directions(out, XF_KERNEL);
    out->cpu = over_directions(out, XF_CPU);
    for (size_t setup = 0; setup < XF_SETUPS; setup++)
        out->setup[setup] = read_account(&ledger->setup[setup]);
    out->setup[XFER_SETUP_DRIVER] = read_account(xf_driver_account(device->caps.info.backend));
    xf_device_unref(device);
    return XFER_OK;
}

xfer_status xfer_get_stats(xfer_device *device, xfer_stats *out)
{
    return XF_PUBLIC(get_stats(device, out));
}
