/* A frame of which the host edits 1% between uses by the device. XFER_AUTO moves the edits, and the
 * driver uploads the whole frame from a pinned twin. Writing the pixels is timed for neither. */
#include "families.h"
#include "machine.h"
#include "problem.h"
#include "strided/shape.h"
#include "transfer.h"

#include <string.h>

/* One rectangle lies somewhere in each cell of a grid. */
enum { GRID = 4, REPEATS = 4, ROUNDS = 3 };

typedef struct {
    bench_session *session;
    const bench_box *box;
    size_t bytes, edge; /* Of the frame, and of a rectangle in pixels. */
    xfer_buffer *frame;
    const arena *twin, *device_twin, *found;
    dice dice;
    double copied_bytes; /* For a frame of the latest block. */
} trial;

/* Returns the time that the library took. */
static double edit(trial *t, xfer_dim2 origin, xfer_dim2 extent)
{
    size_t pitch = box_row_bytes(t->box), row = extent.x * t->box->elem_size;
    unsigned char *twin = t->twin->raw.host + origin.y * pitch + origin.x * t->box->elem_size;
    xfer_lease lease;
    double start = machine_now();
    xfer_view pixels = xfer_view_crop_2d(xfer_view_of(t->frame), origin, extent);
    if (!succeeded(xfer_acquire(NULL, pixels, XFER_WRITE, &lease)))
        return 0;
    double seconds = machine_now() - start;

    pattern data = pattern_fresh();
    for (size_t y = 0; y < extent.y; y++) {
        pattern_write_run(data, y * row, (unsigned char *)lease.ptr + y * pitch, row);
        pattern_write_run(data, y * row, twin + y * pitch, row);
    }

    start = machine_now();
    succeeded(xfer_release(&lease));
    return seconds + (machine_now() - start);
}

static double edit_rectangles(trial *t)
{
    xfer_dim2 cell = {t->box->extent.x / GRID, t->box->extent.y / GRID};
    double seconds = 0;
    for (size_t i = 0; i < (size_t)GRID * GRID; i++) {
        xfer_dim2 origin;
        origin.x = i % GRID * cell.x + dice_below(&t->dice, cell.x - t->edge);
        origin.y = i / GRID * cell.y + dice_below(&t->dice, cell.y - t->edge);
        seconds += edit(t, origin, (xfer_dim2){t->edge, t->edge});
    }
    return seconds;
}

/* Returns the time until the frame was current on the device. */
static double use_on_device(trial *t, bool check)
{
    bench_session *session = t->session;
    xfer_lease lease;
    double start = machine_now();
    if (!succeeded(xfer_acquire(session->queue, xfer_view_of(t->frame), XFER_READ, &lease)))
        return 0;
    if (check && succeeded(xfer_queue_wait(session->queue))) {
        session->driver->copy(t->found->raw, session_leased_memory(session, &lease), t->bytes);
        if (memcmp(t->found->raw.host, t->twin->raw.host, t->bytes) != 0)
            problem_set(BENCH_FAILED, "libxfer left a wrong byte in the device's frame");
    }
    succeeded(xfer_release(&lease));
    succeeded(xfer_queue_wait(session->queue));
    return machine_now() - start;
}

static void run_block(void *context, side who, double *seconds)
{
    trial *t = context;
    if (who == SIDE_DRIVER) {
        double start = machine_now();
        t->session->driver->copy(t->device_twin->raw, t->twin->raw, t->bytes);
        *seconds = machine_now() - start;
        return;
    }
    double before = transfer_copied_bytes(t->session);
    for (int i = 0; i < REPEATS && problem_none(); i++) {
        seconds[i] = edit_rectangles(t);
        seconds[i] += use_on_device(t, false);
    }
    t->copied_bytes = (transfer_copied_bytes(t->session) - before) / REPEATS;
    use_on_device(t, true);
}

void run_edits(bench_session *session, const bench_case *which, bench_result *out)
{
    const bench_box *box = &which->box;
    trial t = {.session = session,
               .box = box,
               .bytes = which->bytes,
               .edge = box->extent.y / 30, /* Sixteen of these are 1% of a 16:9 frame. */
               .twin = arena_get(session, OWNER_DRIVER, XFER_PINNED, false, which->bytes),
               .device_twin = arena_get(session, OWNER_DRIVER, XFER_DEVICE, false, which->bytes),
               .found = arena_get(session, OWNER_DRIVER, XFER_PAGEABLE, false, which->bytes),
               .dice = dice_from(session->options.seed)};
    xfer_buffer_desc desc = {.kind = XFER_AUTO,
                             .device = session->device,
                             .elem_size = box->elem_size,
                             .extent = box->extent,
                             .pitch = XFER_PITCH_PACKED,
                             .use = {.host = XFER_HOST_WRITES, .device = XFER_DEVICE_READS_OFTEN}};
    if (!problem_none() || !succeeded(xfer_buffer_create(&desc, &t.frame)))
        return;
    edit(&t, (xfer_dim2){0, 0}, (xfer_dim2){box->extent.x, box->extent.y});

    measure_plan plan = {.block = run_block,
                         .context = &t,
                         .first = SIDE_XFER,
                         .last = SIDE_DRIVER,
                         .repeats = REPEATS,
                         .min_rounds = ROUNDS};
    measurement found;
    if (measure(&plan, session->options.seconds, &found)) {
        out->seconds = found.median;
        out->samples = found.samples;
        out->copied_bytes = t.copied_bytes;
    }
    xfer_free(t.frame);
}
