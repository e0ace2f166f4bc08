/* Checking a copy, and running it. */
#ifndef XF_COPY_H
#define XF_COPY_H

#include "core/copy/operand.h"
#include "core/queue/hazards.h"
#include "core/staging/host_side.h"
#include "core/trace/call.h"

#include <xfer/plan.h>

typedef struct {
    xf_operand side[2];
    xf_layout layout; /* Normalised for the destination. */
} xf_copy;

static inline xf_direction xf_direction_between(bool to_device, bool from_device)
{
    if (to_device)
        return from_device ? XF_ON_DEVICE : XF_UPLOAD;
    return from_device ? XF_DOWNLOAD : XF_ON_HOST;
}

static inline xf_direction xf_copy_direction(const xf_copy *copy)
{
    return xf_direction_between(copy->side[XF_DST].on_device, copy->side[XF_SRC].on_device);
}

/* Whether it crosses the link, and its host side is not pinned. */
static inline bool xf_copy_is_pageable(const xf_copy *copy)
{
    const xf_operand *dst = &copy->side[XF_DST];
    const xf_operand *src = &copy->side[XF_SRC];
    return dst->on_device != src->on_device && !dst->pinned && !src->pinned;
}

/* For an upload or a download, in the device's order. */
static inline xf_host_side xf_copy_host_side(const xf_copy *copy)
{
    xf_side side = xf_host_side_of(xf_copy_direction(copy));
    xf_host_side host = {side, copy->side[side].host, copy->layout, NULL, 0};
    xf_layout_normalise(&host.layout, xf_other_side(side));
    return host;
}

/* Locates both sides and refuses a pair that may not be copied. */
xfer_status xf_copy_check(const xfer_view *dst, const xfer_view *src, xf_copy *out);

/* Narrows both sides to what holds for `device`, or refuses them. */
xfer_status xf_copy_seen_from(xf_copy *copy, const xfer_device *device);

/* submit.c: these take a checked copy, which may be empty, and find its device. */
xfer_status xf_copy_submit(const xfer_copy_desc *desc, xf_copy *copy);
xfer_status xf_copy_describe(const xfer_copy_desc *desc, xf_copy *copy, xfer_plan *out);

/* call.c: one call's copy, which is not empty and has been seen from the device. */
xfer_status xf_run_blocking(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy);
xfer_status xf_run_queued(const xfer_copy_desc *desc, const xf_copy *copy);
/* xf_call_begin() for one. `plan` may be NULL. */
bool xf_copy_begin_call(xf_call *call, xfer_device *device, xfer_queue *queue, const xf_copy *copy,
                        const xf_plan *plan);
/* decide.c: the same, for a plan query. */
xfer_status xf_run_describe(xfer_device *device, const xfer_copy_desc *desc, const xf_copy *copy,
                            xfer_plan *out);

/* Whether all earlier work is known to be done, so that the host may touch the memory now. */
typedef enum { XF_TURN_UNKNOWN, XF_TURN_NOW, XF_TURN_LATER } xf_turn;

/* Where one call's work goes. With a queue, that is during a submission. */
typedef struct {
    xfer_device *device;
    xfer_queue *queue; /* NULL in a blocking call. */
    xf_stream *stream;
    xf_turn turn;
    bool chained;   /* Its steps follow each other on the stream, so a blocking call waits last. */
    bool lazy;      /* More follows on the stream, so a small copy needs no flush of its own. */
    bool in_convoy; /* It is short, and other threads are making blocking copies too. */
    bool uncounted; /* It is a probe, or a part of something that is counted whole. */
    size_t threads; /* 0 unless the caller has chosen. */
} xf_run;

xf_run xf_run_on_queue(xfer_queue *queue);

/* xf_buffer_note_use() for each side that is a buffer. */
void xf_copy_note_use(const xf_copy *copy, const xfer_queue *queue);

/* For a copy that is not empty and has been seen from the run's device. */
xfer_status xf_run_planned(xf_run *run, const xf_copy *copy, const xf_plan *plan);
xfer_status xf_run_copy(xf_run *run, const xf_copy *copy);

/* For work that has no plan, and would take that many driver calls otherwise. */
bool xf_run_has_kernels(const xf_run *run, size_t calls_without);
xfer_status xf_run_launch(xf_run *run, const xf_kernel_call *call, size_t bytes);

xfer_status xf_run_kernel(xf_run *run, const xf_copy *copy);

/* Relays an upload or download through scratch; *relayed is false if there was none. */
xfer_status xf_run_relayed(xf_run *run, const xf_copy *copy, bool *relayed);

/* Device memory for the run's own use; `operand` is all of it. */
xfer_status xf_run_scratch(xf_run *run, size_t bytes, xfer_buffer **out, xf_operand *operand);
/* Frees it after the work so far, which a blocking call waits for. Passes `status` on. */
xfer_status xf_run_release(xf_run *run, xfer_buffer *scratch, xfer_status status);

/* For the device's statistics. */
void xf_run_count(xf_run *run, xf_direction direction, xfer_strategy strategy, size_t bytes);

/* direct.c: as many driver copies as the layout takes. */
xfer_status xf_run_direct(xf_run *run, const xf_copy *copy);

/* commands.c: the direct or the kernel strategy for a run with no queue, whose turn may be yet to
 * come. It is done on return, and not counted. `next` is what the caller will unpack, or NULL. */
xfer_status xf_run_commands(xf_run *run, const xf_copy *copy, xfer_strategy strategy,
                            const xf_host_side *next);

/* parcel.c: for a plan that is a parcel, in the run's turn; a blocking download may come earlier.
 * *done is false if there was no ring. */
xfer_status xf_run_parcel(xf_run *run, const xf_copy *copy, bool *done);

/* link.c: the turn, and copies whose host side the CPU or the driver's pageable route touches. */

/* Settles run->turn for `bytes` of work. Waits for libxfer's own earlier work where that is the
 * quickest way, never for the application's. */
xfer_status xf_run_find_turn(xf_run *run, size_t bytes);
/* Makes it the run's turn by waiting. */
xfer_status xf_run_wait_turn(xf_run *run);

xfer_status xf_run_link(xf_run *run, const xf_copy *copy, const xf_plan *plan);

/* The last resort: the driver's route, after waiting if it would break the order. */
xfer_status xf_run_by_driver(xf_run *run, const xf_copy *copy);

/* Whether staging is worth trying, once the turn is settled. */
bool xf_run_can_stage(const xf_run *run);

/* Stages now or behind gates. *staged is false if neither was possible. */
xfer_status xf_run_staged(xf_run *run, const xf_host_side *host, xf_address address,
                          const xf_plan *plan, bool *staged);

/* Notes a queued write to memory that the application pinned. To the driver, a source that starts
 * before such memory and runs into it is pageable. */
void xf_note_pinned_write(xf_hazards *hazards, const xf_operand *dst);

/* Whether the driver's route may read the source during the call, out of stream order. */
bool xf_copy_may_read_early(const xf_copy *copy, const xf_caps *caps);

#endif
