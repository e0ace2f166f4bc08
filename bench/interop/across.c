/* A copy between CUDA and OpenCL device memory. The drivers download and then upload, each with its
 * own pinned memory and with no copy between the two, which is the best that an application could
 * hope for. The reference is that download and that upload at once: the limit of a shared link. */
#include "families.h"
#include "machine.h"
#include "problem.h"
#include "transfer.h"

#include <stdio.h>

enum { FROM, TO, ROUNDS = 5 };

typedef struct {
    bench_session *session;
    const arena *memory, *raw_device, *raw_pinned;
} station;

typedef struct {
    station at[2];
    size_t bytes;
} crossing;

static double cross_with_xfer(const crossing *c)
{
    const station *from = &c->at[FROM], *to = &c->at[TO];
    pattern data = pattern_fresh();
    arena_write(from->session, from->memory, 0, c->bytes, data);
    double start = machine_now();
    succeeded(
        xfer_copy(arena_view(to->memory, 0, c->bytes), arena_view(from->memory, 0, c->bytes)));
    double seconds = machine_now() - start;
    arena_check(to->session, to->memory, 0, c->bytes, data, OWNER_XFER);
    return seconds;
}

static double cross_with_drivers(const crossing *c, bool at_once)
{
    const station *from = &c->at[FROM], *to = &c->at[TO];
    const baseline *down = from->session->driver, *up = to->session->driver;
    double start = machine_now();
    (at_once ? down->copy_async : down->copy)(from->raw_pinned->raw, from->raw_device->raw,
                                              c->bytes);
    (at_once ? up->copy_async : up->copy)(to->raw_device->raw, to->raw_pinned->raw, c->bytes);
    if (at_once) { /* OpenCL first, since nothing of it has to start before its wait. */
        bool opencl_uploads = to->session->machine.device.backend == XFER_BACKEND_OPENCL;
        (opencl_uploads ? up : down)->wait();
        (opencl_uploads ? down : up)->wait();
    }
    return machine_now() - start;
}

static void run_block(void *context, side who, double *seconds)
{
    *seconds = who == SIDE_XFER ? cross_with_xfer(context)
                                : cross_with_drivers(context, who == SIDE_REFERENCE);
}

static station station_of(bench_session *session, size_t bytes)
{
    return (station){session, arena_get(session, OWNER_XFER, XFER_DEVICE, false, bytes),
                     arena_get(session, OWNER_DRIVER, XFER_DEVICE, false, bytes),
                     arena_get(session, OWNER_DRIVER, XFER_PINNED, false, bytes)};
}

/* A session on the default device of the other backend, or NULL. */
static bench_session *open_partner(const bench_session *session)
{
    xfer_backend own = session->machine.device.backend;
    xfer_backend_info other;
    if (own == XFER_BACKEND_HOST)
        problem_set(BENCH_NOT_RUN, "the device is neither CUDA's nor OpenCL's");
    else if (succeeded(xfer_backend_get_info(
                 own == XFER_BACKEND_CUDA ? XFER_BACKEND_OPENCL : XFER_BACKEND_CUDA, &other)) &&
             other.state != XFER_BACKEND_READY)
        problem_set(BENCH_NOT_RUN, "there is no %s device", other.name);
    bench_options options = session->options;
    options.device = other.name;
    return problem_none() ? bench_open(&options) : NULL;
}

void run_across(bench_session *session, const bench_case *which, bench_result *out)
{
    bench_session *partner = open_partner(session);
    if (!partner)
        return;
    bool sends = session->machine.device.backend == which->from;
    crossing c = {.bytes = which->bytes};
    c.at[FROM] = station_of(sends ? session : partner, c.bytes);
    c.at[TO] = station_of(sends ? partner : session, c.bytes);
    measure_plan plan = {.block = run_block,
                         .context = &c,
                         .first = SIDE_REFERENCE,
                         .last = SIDE_DRIVER,
                         .repeats = 1,
                         .min_rounds = ROUNDS};
    measurement found;
    if (problem_none() && measure(&plan, session->options.seconds, &found)) {
        transfer_record(which, &found, (double)c.bytes / found.reference_median, out);
        out->reference = "both ways at once";
        snprintf(out->route, sizeof out->route, "with %s", partner->machine.device.name);
    }
    bench_close(partner);
}
