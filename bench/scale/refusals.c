/* Requests past the limits. Each must be refused at once, having taken no memory to find out. */
#include "families.h"
#include "machine.h"
#include "measure.h"
#include "problem.h"
#include "scale/scale.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#define PREFIX "scale/refuse/"
#define TERA ((size_t)1 << 40)
enum { MOST_PAGE_FAULTS = 256 };

typedef struct {
    bench_session *session;
    xfer_view host, device; /* A few bytes of each. */
    const struct refusal *refusal;
} attempt;

typedef struct refusal {
    const char *name;
    xfer_status (*ask)(const attempt *a);
    xfer_kind kind;
    xfer_status expected;
} refusal;

static xfer_status create(const attempt *a, xfer_buffer_desc desc)
{
    desc.kind = a->refusal->kind;
    desc.device = a->session->device;
    xfer_buffer *buffer;
    xfer_status status = xfer_buffer_create(&desc, &buffer);
    xfer_free(buffer);
    return status;
}

static xfer_status one_byte_too_many(const attempt *a)
{
    return create(a, (xfer_buffer_desc){.bytes = a->session->machine.device.max_buffer_bytes + 1});
}

static xfer_status a_petabyte(const attempt *a)
{
    return create(a, (xfer_buffer_desc){.bytes = 1024 * TERA});
}

static xfer_status a_huge_volume(const attempt *a)
{
    return create(a, (xfer_buffer_desc){.elem_size = 4, .extent = {1 << 16, 1 << 16, 1 << 16}});
}

static xfer_status an_overflowing_volume(const attempt *a)
{
    return create(a, (xfer_buffer_desc){.elem_size = 8, .extent = {TERA, TERA, TERA}});
}

static xfer_status rows_past_the_buffer(const attempt *a)
{
    xfer_dim2 extent = {1, TERA};
    return xfer_copy(xfer_view_as_2d(a->device, 1, extent, 2),
                     xfer_view_2d((const void *)a->host.origin, 1, extent, 2));
}

/* Two lattices of 2^36 bytes that share no step, for which an exact answer would take hours. */
static xfer_status a_tangled_overlap(const attempt *a)
{
    const char *first = (const char *)a->host.origin;
    xfer_dim3 extent = {1, 1 << 18, 1 << 18};
    return xfer_copy(xfer_view_3d(first, 1, extent, 1009, (1009 << 18) + 7),
                     xfer_view_3d(first + 1, 1, extent, 1013, (1013 << 18) + 11));
}

static const refusal refusals[] = {
    {"device/limit+1", one_byte_too_many, XFER_DEVICE, XFER_ERROR_TOO_LARGE},
    {"device/1PiB", a_petabyte, XFER_DEVICE, XFER_ERROR_TOO_LARGE},
    {"pinned/1PiB", a_petabyte, XFER_PINNED, XFER_ERROR_TOO_LARGE},
    {"pageable/1PiB", a_petabyte, XFER_PAGEABLE, XFER_ERROR_TOO_LARGE},
    {"auto/1PiB", a_petabyte, XFER_AUTO, XFER_ERROR_TOO_LARGE},
    {"device/65536-cubed", a_huge_volume, XFER_DEVICE, XFER_ERROR_TOO_LARGE},
    {"auto/65536-cubed", a_huge_volume, XFER_AUTO, XFER_ERROR_TOO_LARGE},
    {"device/overflow", an_overflowing_volume, XFER_DEVICE, XFER_ERROR_INVALID},
    {"view/rows-past-the-end", rows_past_the_buffer, XFER_DEVICE, XFER_ERROR_INVALID},
    {"view/tangled-overlap", a_tangled_overlap, XFER_PAGEABLE, XFER_ERROR_INVALID},
};
enum { REFUSALS = sizeof refusals / sizeof *refusals };

void add_refusals(case_list *list)
{
    for (size_t i = 0; i < REFUSALS; i++) {
        bench_case added = {.family = BENCH_REFUSAL};
        snprintf(added.name, sizeof added.name, PREFIX "%s", refusals[i].name);
        case_list_add(list, &added);
    }
}

static size_t pooled_bytes(xfer_device *device)
{
    size_t bytes = 0;
    xfer_pool_stats stats;
    for (xfer_kind kind = XFER_PAGEABLE; kind <= XFER_DEVICE; kind++)
        if (succeeded(xfer_pool_get_stats(device, kind, &stats)))
            bytes += stats.reserved_bytes;
    return bytes;
}

static long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

static void ask_once(void *context, side who, double *seconds)
{
    (void)who;
    const attempt *a = context;
    size_t pooled = pooled_bytes(a->session->device);
    long faults = page_faults();
    double start = machine_now();
    xfer_status status = a->refusal->ask(a);
    *seconds = machine_now() - start;
    if (status != a->refusal->expected)
        problem_set(BENCH_FAILED, "the answer was %s, not %s", xfer_status_name(status),
                    xfer_status_name(a->refusal->expected));
    if (page_faults() - faults > MOST_PAGE_FAULTS || pooled_bytes(a->session->device) > pooled)
        problem_set(BENCH_FAILED, "the refused call took memory");
}

void run_refusal(bench_session *session, const bench_case *which, bench_result *out)
{
    const arena *host = arena_get(session, OWNER_XFER, XFER_PAGEABLE, false, KIB);
    const arena *device = arena_get(session, OWNER_XFER, XFER_DEVICE, false, KIB);
    if (!host || !device)
        return;
    attempt a = {session, xfer_view_bytes(raw_host(host->raw), KIB), arena_view(device, 0, KIB),
                 refusals};
    while (strcmp(a.refusal->name, which->name + strlen(PREFIX)) != 0)
        a.refusal++;
    measure_plan plan = {.block = ask_once,
                         .context = &a,
                         .first = SIDE_XFER,
                         .last = SIDE_XFER,
                         .repeats = 1,
                         .min_rounds = 9,
                         .skip_warm_up = true};
    measurement found;
    if (measure(&plan, 0, &found)) {
        out->seconds.xfer = found.median.xfer;
        out->samples = found.samples;
    }
}
