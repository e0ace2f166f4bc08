/* Timing work on a device's streams. Stamps go round the work and are read later, many at a time,
 * so that nothing waits for them. Nothing here fails a call: a time is then unavailable. */
#ifndef XF_TIMELINE_H
#define XF_TIMELINE_H

#include "core/trace/ledger.h"

/* The stamps round one piece of work. */
typedef struct xf_interval {
    xf_link link;
    xf_event *stamps[2];
    uint64_t made;            /* When the first was put on the stream. */
    struct xf_anchor *anchor; /* The latest at that time, or NULL. */
    uint64_t begun;           /* When the host began the work, ahead of the first stamp; or 0. */
    xf_trace_event event;
    xf_account *account;
    bool pending, held; /* It is recycled once it is neither. */
} xf_interval;

typedef struct {
    pthread_mutex_t lock; /* For the rest. Held across driver calls that do not wait. */
    xf_link pending, spare;
    atomic_size_t pending_count;
    size_t spare_count;
    size_t unpolled; /* Added since the last collection. */

    xf_stream *idle_stream;
    struct xf_anchor *anchor;
    uint64_t next_anchor;
} xf_timeline;

void xf_timeline_open(xfer_device *device);
/* Posts what is left, with or without its times. */
void xf_timeline_close(xfer_device *device);

/* Enters the events whose work is done. */
void xf_timeline_collect(xfer_device *device);
/* For the end of the process: posts the rest without their times, and calls no driver. */
void xf_timeline_abandon(xfer_device *device);

/* The backend's stream_create, for a queue that takes stamps if it is `timed` or tracing is on. */
xfer_status xf_timeline_stream(xfer_device *device, bool independent, bool timed, xf_stream **out);

/* These two are for use during a submission, outside a capture. */

/* Puts the first stamp on the queue. NULL where its work cannot be timed. */
xf_interval *xf_interval_begin(xfer_queue *queue);
/* Puts the second, and enters `event` once that has been reached, or now if this fails. The
 * interval is the caller's no longer, unless it is `held`. */
void xf_interval_end(xf_interval *interval, xfer_queue *queue, const xf_trace_event *event,
                     xf_account *account);

/* For one that is held and whose second stamp has been waited for: its event, with the times. */
xf_trace_event xf_interval_read(xf_interval *interval);
/* Gives up one that is held, or was never ended. */
void xf_interval_release(xf_interval *interval, xfer_device *device);

#endif
