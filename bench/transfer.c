#include "transfer.h"

#include "machine.h"
#include "problem.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define WORKING_SET (256 * MIB)

static const char *const route_names[] = {"direct", "staged", "kernel", "cpu"};
enum { ROUTE_COUNT = sizeof route_names / sizeof *route_names };

size_t transfer_working_set(const bench_session *session)
{
    size_t allowed = smaller(session->options.max_bytes, session->machine.device.max_buffer_bytes);
    return smaller(WORKING_SET, allowed);
}

typedef struct {
    const baseline *driver;
    raw_memory dst, src;
    size_t bytes;
} link_probe;

static void probe_link(void *context, side who, double *seconds)
{
    (void)who;
    const link_probe *probe = context;
    double start = machine_now();
    probe->driver->copy(probe->dst, probe->src, probe->bytes);
    *seconds = machine_now() - start;
}

/* There is nothing between the repeats to slow them. */
double transfer_pinned_rate(bench_session *session, bool up)
{
    double *rate = up ? &session->pinned_rate.up : &session->pinned_rate.down;
    if (!isnan(*rate))
        return *rate;

    size_t bytes = transfer_working_set(session);
    const arena *host = arena_get(session, OWNER_DRIVER, XFER_PINNED, false, bytes);
    const arena *device = arena_get(session, OWNER_DRIVER, XFER_DEVICE, false, bytes);
    if (!host || !device)
        return NAN;
    link_probe probe = {session->driver, (up ? device : host)->raw, (up ? host : device)->raw,
                        bytes};
    measure_plan plan = {.block = probe_link,
                         .context = &probe,
                         .first = SIDE_DRIVER,
                         .last = SIDE_DRIVER,
                         .repeats = 1,
                         .min_rounds = 9};
    measurement found;
    if (measure(&plan, 0, &found)) {
        *rate = (double)bytes / found.median.driver;
        session->pinned_rate.bytes = bytes;
    }
    return *rate;
}

double transfer_link_rate(bench_session *session, const bench_case *which)
{
    bool fill = which->pattern_bytes > 0;
    bool up = which->dst == XFER_DEVICE, down = which->src == XFER_DEVICE;
    return !fill && up != down && which->bytes >= MIB ? transfer_pinned_rate(session, up) : NAN;
}

void transfer_record(const bench_case *which, const measurement *found, double link_rate,
                     bench_result *out)
{
    double bytes = (double)which->bytes;
    out->seconds = found->median;
    out->samples = found->samples;
    out->rate = (bench_pair){bytes / found->median.xfer, bytes / found->median.driver};
    out->pinned_share = out->rate.xfer / link_rate;
    out->reference_seconds = found->reference_median;
    out->reference_share = found->reference_median / found->median.xfer;
}

double transfer_copied_bytes(const bench_session *session)
{
    xfer_stats stats;
    if (!succeeded(xfer_get_stats(session->device, &stats)))
        return NAN;
    return (double)(stats.direct.bytes + stats.staged.bytes + stats.cpu.bytes + stats.kernel.bytes);
}

unsigned transfer_routes(const xfer_stats *before, const xfer_stats *after)
{
    const bool taken[ROUTE_COUNT] = {
        after->direct.calls > before->direct.calls, after->staged.calls > before->staged.calls,
        after->kernel.calls > before->kernel.calls, after->cpu.calls > before->cpu.calls};
    unsigned routes = 0;
    for (unsigned i = 0; i < ROUTE_COUNT; i++)
        routes |= (unsigned)taken[i] << i;
    return routes;
}

void transfer_name_route(unsigned routes, char name[BENCH_ROUTE_BYTES])
{
    name[0] = '\0';
    for (unsigned i = 0; i < ROUTE_COUNT; i++) {
        size_t length = strlen(name);
        if (routes & 1U << i)
            snprintf(name + length, BENCH_ROUTE_BYTES - length, "%s%s", length ? "+" : "",
                     route_names[i]);
    }
}
