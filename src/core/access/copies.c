#include "core/access/copies.h"

#include "core/access/mirror.h"
#include "core/copy/operand.h"
#include "core/view/layout.h"

#include <stdlib.h>

/* Entries whose leases are held together; each lease is compared with the others. */
#define GROUP 128

/* What a caller waits for is quicker to write on the host up to here, and then crosses the link
 * together with other edits. More goes straight to the device, where it will be wanted. */
#define SMALL_WRITE (64 * XF_KIB)

typedef struct {
    const xf_auto_call *call;
    xfer_view *views[2]; /* By xf_side. A fill has no source. */
    size_t first, count;
    bool numbered;
    xf_lease *held; /* Room for one for each view. */
    size_t taken;
} group;

static bool is_on_device(const xfer_view *view)
{
    xf_operand operand;
    return view && (xf_view_is_auto(view) ||
                    (xf_operand_of(view, &operand) == XFER_OK && operand.on_device));
}

/* The side that needs fewer bytes moved first; else the one from which the copy is quickest. */
static xf_where cheapest_side(xf_lease *lease, size_t bytes, const xfer_view *other)
{
    xf_mirror *mirror = lease->view.buffer->mirror;
    if (!mirror->paired || !atomic_load(&mirror->memory[XF_AT_HOST]))
        return XF_AT_DEVICE;
    pthread_mutex_lock(&mirror->lock);
    xf_mirror_measure(mirror, lease);
    size_t for_host = xf_mirror_stale_bytes(mirror, lease, XF_AT_HOST);
    size_t for_device = xf_mirror_stale_bytes(mirror, lease, XF_AT_DEVICE);
    pthread_mutex_unlock(&mirror->lock);
    bool reads = lease->access == XFER_READ;
    if ((reads || !lease->footprint.exact) && for_host != for_device)
        return for_host < for_device ? XF_AT_HOST : XF_AT_DEVICE;
    if (is_on_device(other))
        return XF_AT_DEVICE;
    /* On a busy queue, a copy within host memory would pass through the device. */
    if (reads)
        return lease->queue && !xf_queue_known_idle(lease->queue) ? XF_AT_DEVICE : XF_AT_HOST;
    return !lease->queue && bytes <= SMALL_WRITE ? XF_AT_HOST : XF_AT_DEVICE;
}

/* A group keeps to one side of a buffer, or it might fetch what it has yet to write. */
static const xf_lease *earlier_of(const group *g, const xf_lease *lease)
{
    for (const xf_lease *earlier = lease; earlier != g->held;)
        if ((--earlier)->view.buffer == lease->view.buffer)
            return earlier;
    return NULL;
}

static xfer_status choose(group *g, size_t index, xf_side side)
{
    xfer_view *view = &g->views[side][index];
    const xfer_view *others = g->views[xf_other_side(side)];
    xf_reach reach;
    XF_TRY(xf_view_check(view, &reach));
    if (!reach.bytes) {
        view->buffer = NULL;
        return XFER_OK;
    }
    xf_lease *lease = &g->held[g->taken];
    XF_TRY(xf_lease_init(lease, view, &reach, side == XF_DST ? XFER_DISCARD : XFER_READ,
                         g->call->queue));
    lease->call = g;
    const xf_lease *earlier = earlier_of(g, lease);
    xf_where where = earlier ? earlier->where
                             : cheapest_side(lease, reach.bytes, others ? &others[index] : NULL);
    XF_TRY(xf_mirror_take(lease, where));
    view->buffer = xf_memory_under(lease);
    g->taken++;
    return XFER_OK;
}

/* Sources come first, so that they are also the first to be made ready. */
static xfer_status take_all(group *g)
{
    const xf_side sides[] = {XF_SRC, XF_DST};
    for (size_t i = 0; i < XF_COUNT(sides); i++) {
        xf_side side = sides[i];
        for (size_t index = 0; g->views[side] && index < g->count; index++) {
            xfer_status status =
                xf_view_is_auto(&g->views[side][index]) ? choose(g, index, side) : XFER_OK;
            if (g->views[XF_SRC])
                status = xf_within(side == XF_DST ? "destination" : "source", status);
            if (status != XFER_OK && g->numbered)
                xf_error_set("entry %zu: %s", g->first + index, xfer_last_error());
            XF_TRY(status);
        }
    }
    return XFER_OK;
}

/* The first `used` had work queued under them. */
static void end_all(group *g, size_t used)
{
    bool marked = false;
    for (size_t i = 0; i < used; i++)
        if (!earlier_of(g, &g->held[i]))
            marked |= xf_history_wants_mark(&g->held[i].view.buffer->mirror->history);
    xf_stamp stamp = used ? xf_stamp_of(g->call->queue, marked) : (xf_stamp){0};
    for (size_t i = 0; i < g->taken; i++)
        xf_mirror_end(&g->held[i], i < used ? &stamp : NULL);
    xf_stamp_finish(&stamp);
}

static xfer_status run_group(group *g, bool runs)
{
    const xf_auto_call *call = g->call;
    xf_auto_views views = {g->views[XF_DST], g->views[XF_SRC], g->first, g->count};
    size_t ready = 0;
    g->taken = 0;
    xfer_status status = take_all(g);
    if (status == XFER_OK)
        status = call->check(call->context, &views);
    while (runs && status == XFER_OK && ready < g->taken) {
        status = xf_mirror_make_ready(&g->held[ready]);
        ready += status == XFER_OK;
    }
    if (runs && status == XFER_OK)
        status = call->run(call->context, &views);
    end_all(g, call->queue ? ready : 0);
    return status;
}

xfer_status xf_auto_copy(const xf_auto_call *call, const xfer_view *dst, const xfer_view *src)
{
    XF_TRY(xf_mirror_check_queue(call->queue));
    xfer_view views[2] = {*dst, src ? *src : *dst};
    xf_lease held[2];
    group g = {call, {&views[XF_DST], src ? &views[XF_SRC] : NULL}, .count = 1, .held = held};
    return run_group(&g, call->run != NULL);
}

static xfer_status run_groups(group *g, const xfer_view *dst, const xfer_view *src, size_t count,
                              bool runs)
{
    for (g->first = 0; g->first < count; g->first += GROUP) {
        g->count = xf_min(GROUP, count - g->first);
        for (size_t i = 0; i < g->count; i++) {
            g->views[XF_DST][i] = dst[g->first + i];
            g->views[XF_SRC][i] = src[g->first + i];
        }
        XF_TRY(run_group(g, runs));
    }
    return XFER_OK;
}

xfer_status xf_auto_batch(const xf_auto_call *call, const xfer_view *dst, const xfer_view *src,
                          size_t count)
{
    XF_TRY(xf_mirror_check_queue(call->queue));
    size_t room = xf_min(count, GROUP);
    xfer_view *views = malloc(2 * room * sizeof *views);
    xf_lease *held = views ? malloc(2 * room * sizeof *held) : NULL;
    xfer_status status = held ? XFER_OK : XF_NO_MEMORY();
    if (held) {
        group g = {call, {views, views + room}, .numbered = true, .held = held};
        if (count > GROUP)
            status = run_groups(&g, dst, src, count, false);
        if (status == XFER_OK)
            status = run_groups(&g, dst, src, count, true);
    }
    free(held);
    free(views);
    return status;
}
