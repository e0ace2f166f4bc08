/* Running the probes, a few at a time, on a stream and memory of their own. */
#include "core/copy/copy.h"
#include "core/memory/buffer.h"
#include "core/queue/queue.h"
#include "core/trace/call.h"

#include <stdlib.h>
#include <string.h>
#include <xfer/xfer.h>

/* No probe starts past this, which leaves room for the last one within 50 ms. */
#define BUDGET_NS (42 * XF_MS)
#define SITTING_NS XF_MS /* What one call of the application's is held up by, roughly. */
#define PRICE 10         /* Nanoseconds of copies that pay for one of probes. */
#define BETWEEN_PASSES_NS (1000 * XF_MS)

#define SAMPLES 5
#define LEAST_SAMPLES 2
#define PROBE_NS (600 * XF_US) /* After this, no more samples than the least. */
#define TRIAL_DIVISOR 8        /* Each probe is first run this much smaller. */

/* The application must not find a pool full because of a probe. */
#define POOL_ROOM (16 * XF_PROBE_SPAN)

enum { PINNED, PAGEABLE, DEVICE, OTHER_DEVICE, BUFFERS };

typedef struct {
    xfer_queue *queue;
    xfer_buffer *buffers[BUFFERS];
    xf_operand operands[BUFFERS];
} rig;

static xfer_status build(xfer_device *device, rig *r)
{
    static const xfer_kind kinds[BUFFERS] = {XFER_PINNED, XFER_PAGEABLE, XFER_DEVICE, XFER_DEVICE};
    XF_TRY(xfer_queue_create_with(&(xfer_queue_desc){device, .independent = true}, &r->queue));
    for (size_t i = 0; i < BUFFERS; i++) {
        xfer_pool_stats pool;
        XF_TRY(xfer_pool_get_stats(device, kinds[i], &pool));
        if (pool.requested_bytes + POOL_ROOM > pool.limit_bytes)
            return XFER_ERROR_OUT_OF_MEMORY;
        xfer_buffer_desc desc = {kinds[i], XF_PROBE_SPAN, .queue = r->queue};
        XF_TRY(xf_buffer_borrow(&desc, &r->buffers[i]));
        xfer_view view = xfer_view_of(r->buffers[i]);
        XF_TRY(xf_operand_of(&view, &r->operands[i]));
    }
    return XFER_OK;
}

static void dismantle(rig *r)
{
    for (size_t i = 0; i < BUFFERS; i++)
        xfer_free(r->buffers[i]);
    xfer_queue_destroy(r->queue);
}

static int ascending(const void *left, const void *right)
{
    float a = *(const float *)left;
    float b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Gives the lower median of a few runs, or 0. */
static float time_probe(const rig *r, const xf_probe *probe, size_t divisor, size_t samples)
{
    xfer_device *device = r->queue->device;
    bool pageable = probe->sort == XF_PROBE_PAGEABLE;
    size_t other = probe->direction == XF_ON_DEVICE ? OTHER_DEVICE : pageable ? PAGEABLE : PINNED;
    xf_side other_side = xf_host_side_of(probe->direction);
    xf_copy copy;
    xf_plan plan;
    copy.side[other_side] = r->operands[other];
    copy.side[xf_other_side(other_side)] = r->operands[DEVICE];
    if (!xf_probe_plan(&device->profile, probe, divisor, &copy.layout, &plan) ||
        (plan.uses_kernels && !xf_kernels_loaded(device)))
        return 0;

    float ns[SAMPLES];
    size_t i = 0;
    uint64_t first = xf_os_now();
    for (; i < samples && (i < LEAST_SAMPLES || xf_os_now() - first < PROBE_NS); i++) {
        /* As a program's source would be: just written, and in this core's cache. */
        if (probe->direction == XF_UPLOAD && probe->sort != XF_PROBE_STALE)
            memset(r->operands[other].host, (int)i, copy.layout.bytes);
        xf_run run = {device, NULL, r->queue->stream, XF_TURN_NOW, .uncounted = true};
        uint64_t start = xf_os_now();
        if (xf_run_planned(&run, &copy, &plan) != XFER_OK)
            return 0;
        ns[i] = (float)(xf_os_now() - start);
    }
    qsort(ns, i, sizeof *ns, ascending);
    return ns[(i - 1) / 2];
}

static void take_reading(const rig *r, const xf_probe *probe, xf_reading *reading)
{
    float ns = time_probe(r, probe, TRIAL_DIVISOR, LEAST_SAMPLES);
    if (ns > 0)
        xf_reading_add(reading, ns, TRIAL_DIVISOR);
    if (ns > 0 && ns < (float)PROBE_NS / 2 && (ns = time_probe(r, probe, 1, SAMPLES)) > 0)
        xf_reading_add(reading, ns, 1);
}

static void finish_pass(xfer_device *device)
{
    xf_tuning *tuning = &device->tuning;
    size_t pass = xf_div_up(tuning->next, XF_PROBES);
    tuning->next = pass * XF_PROBES;
    tuning->figures[pass] = xf_probes_fit(&device->profile, tuning->readings);
    device->profile.figures = &tuning->figures[pass];
    /* Its samples are multiples of what the old figures predicted. */
    if (tuning->timings)
        xf_timings_clear(tuning->timings);
}

/* A probe that needs the device's cores could wait for the application's kernels, so it runs only
 * when there are none: `idle`. */
static void sit(xfer_device *device, bool idle, uint64_t length)
{
    xf_tuning *tuning = &device->tuning;
    uint64_t start = xf_os_now();
    uint64_t last_start = start + BUDGET_NS - xf_min(tuning->spent_ns, BUDGET_NS);
    bool finished = false;
    rig r = {0};
    if (build(device, &r) == XFER_OK) {
        do {
            size_t i = tuning->next++ % XF_PROBES;
            const xf_probe *probe = &xf_probes[i];
            if (idle || (probe->direction != XF_ON_DEVICE && probe->strategy != XF_RELAYED))
                take_reading(&r, probe, &tuning->readings[i]);
            finished = i + 1 == XF_PROBES || xf_os_now() >= last_start;
        } while (!finished && xf_os_now() - start < length);
    }
    dismantle(&r);
    bool spent = xf_os_now() >= last_start;
    if (finished || (spent && tuning->next % XF_PROBES))
        finish_pass(device);

    uint64_t took = xf_os_now() - start;
    tuning->spent_ns += took;
    bool over = spent || tuning->next == (size_t)XF_PASSES * XF_PROBES;
    tuning->due_ns = over ? XF_NO_MORE_PROBES
                          : tuning->earned_ns + (finished ? BETWEEN_PASSES_NS : PRICE * took);
}

static bool is_due(const xf_tuning *tuning)
{
    return tuning->earned_ns >= tuning->due_ns;
}

static bool is_unmeasured(const xf_tuning *tuning)
{
    return tuning->next < XF_PROBES && tuning->due_ns != XF_NO_MORE_PROBES;
}

static void sit_if(bool (*wanted)(const xf_tuning *), xfer_device *device, bool idle,
                   uint64_t length)
{
    if (atomic_exchange(&device->tuning.probing, true))
        return;
    xf_error pending;
    xf_error_save(&pending, XFER_OK);
    if (wanted(&device->tuning)) {
        bool muted = xf_me.muted;
        xf_call call;
        xf_me.muted = true;
        xf_setup_begin(&call, XFER_SETUP_PROBES, device);
        xf_horizon_hold_off(true);
        sit(device, idle, length);
        xf_horizon_hold_off(false);
        (void)xf_setup_end(&call, 0, XFER_OK);
        xf_me.muted = muted;
    }
    xf_error_restore(&pending);
    atomic_store(&device->tuning.probing, false);
}

/* With shared memory, even the driver's copies may need the device's cores. */
static void sit_if_due(xfer_device *device, bool idle)
{
    if (idle || !device->profile.shared)
        sit_if(is_due, device, idle, SITTING_NS);
}

/* The application may have kernels on streams that libxfer has never seen. Only a copy that has
 * just had the cores shows that they are to be had. */
void xf_tuning_after_copy(xfer_device *device, const xf_plan *plan)
{
    bool had_cores = plan->uses_kernels || (device->profile.shared && plan->strategy != XF_CPU);
    if (is_due(&device->tuning))
        sit_if_due(device, had_cores && !xf_any_independent_queue());
}

void xf_tuning_after_wait(xfer_device *device)
{
    if (is_due(&device->tuning))
        sit_if_due(device, false);
}

void xf_tuning_warm_up(xfer_device *device)
{
    sit_if(is_unmeasured, device, true, BUDGET_NS);
}
