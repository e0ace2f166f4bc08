/* What the fresh processes do. */
#include "machine.h"
#include "measure.h"
#include "problem.h"
#include "session.h"

#include <string.h>

enum { LATER_ROUNDS = 7 };

typedef struct {
    xfer_device *device;
    size_t bytes;
    unsigned char *host;
    pattern data;
} trip;

static xfer_buffer *allocate(const trip *t, xfer_kind kind, double *seconds)
{
    xfer_buffer *buffer;
    xfer_buffer_desc desc = {.kind = kind, .bytes = t->bytes, .device = t->device};
    double start = machine_now();
    xfer_status status = xfer_buffer_create(&desc, &buffer);
    *seconds = machine_now() - start;
    succeeded(status);
    return buffer;
}

static double copy(xfer_view dst, xfer_view src)
{
    double start = machine_now();
    xfer_status status = xfer_copy(dst, src);
    double seconds = machine_now() - start;
    succeeded(status);
    return seconds;
}

static void write_data(trip *t)
{
    t->data = pattern_fresh();
    pattern_write(t->data, t->host, t->bytes, 1);
}

/* Brings the data back, and checks it. Gives the time of the copy. */
static double download(const trip *t, xfer_buffer *buffer)
{
    memset(t->host, 0, t->bytes);
    double seconds = copy(xfer_view_bytes(t->host, t->bytes), xfer_view_of(buffer));
    size_t wrong = pattern_compare(t->data, t->host, t->bytes, 1);
    if (wrong < t->bytes)
        problem_set(BENCH_FAILED, "libxfer left a wrong byte at offset %zu of %zu", wrong,
                    t->bytes);
    return seconds;
}

/* Gives the time from `start` to the end of the upload. */
static double first_upload(const trip *t, double start)
{
    double unused;
    xfer_buffer *buffer = allocate(t, XFER_DEVICE, &unused);
    if (buffer)
        copy(xfer_view_of(buffer), xfer_view_bytes(t->host, t->bytes));
    double seconds = machine_now() - start;
    if (problem_none())
        download(t, buffer);
    return seconds;
}

static void start_with_libxfer(const fresh_request *request, trip *t, fresh_seconds *out)
{
    write_data(t);
    double start = machine_now();
    if (succeeded(xfer_device_open(request->device.name, &t->device)))
        out->start_up = first_upload(t, start);
}

static void start_with_driver(const fresh_request *request, trip *t, fresh_seconds *out)
{
    const baseline *driver = session_baseline_of(&request->device);
    raw_memory memory;
    write_data(t);
    double start = machine_now();
    if (!driver || !driver->start_alone(&request->device) ||
        !driver->alloc(XFER_DEVICE, t->bytes, &memory))
        return;
    driver->copy(memory, (raw_memory){.kind = XFER_PAGEABLE, .host = t->host}, t->bytes);
    out->start_up = machine_now() - start;

    xfer_queue *queue;
    start = machine_now();
    if (driver->wrap_queue(&queue)) {
        t->device = xfer_queue_device(queue);
        out->after_driver = first_upload(t, start);
    }
}

/* Every round is the same, so that the later ones meet the caches as the first does. */
static void run_round(trip t, xfer_kind host, double seconds[STEPS])
{
    double second;
    xfer_buffer *pinned = NULL;
    if (host == XFER_PINNED && (pinned = allocate(&t, XFER_PINNED, &seconds[STEP_ALLOCATE])))
        t.host = xfer_host_ptr(pinned);
    xfer_buffer *device = allocate(&t, XFER_DEVICE, pinned ? &second : &seconds[STEP_ALLOCATE]);
    if (problem_none()) {
        write_data(&t);
        seconds[STEP_UP] = copy(xfer_view_of(device), xfer_view_bytes(t.host, t.bytes));
        seconds[STEP_DOWN] = download(&t, device);
    }
    xfer_free(pinned);
    xfer_free(device);
}

static void run_rounds(const fresh_request *request, trip *t, fresh_seconds *out)
{
    xfer_warm_up_desc reserve = {.device_bytes = t->bytes,
                                 .pinned_bytes = request->host == XFER_PINNED ? t->bytes : 0};
    if (!succeeded(xfer_device_open(request->device.name, &t->device)) ||
        !succeeded(xfer_device_warm_up(t->device, &reserve)))
        return;
    run_round(*t, request->host, out->first);

    double later[STEPS][LATER_ROUNDS], seconds[STEPS] = {0};
    for (int round = 0; round < LATER_ROUNDS; round++) {
        run_round(*t, request->host, seconds);
        for (warm_step step = 0; step < STEPS; step++)
            later[step][round] = seconds[step];
    }
    for (warm_step step = 0; step < STEPS; step++)
        out->later[step] = median_of(later[step], LATER_ROUNDS);
}

void fresh_work(const fresh_request *request, fresh_seconds *out)
{
    trip t = {.bytes = request->bytes, .host = checked_calloc(1, request->bytes)};
    if (!t.host)
        return;
    if (request->job == FRESH_XFER)
        start_with_libxfer(request, &t, out);
    else if (request->job == FRESH_DRIVER)
        start_with_driver(request, &t, out);
    else
        run_rounds(request, &t, out);
}
