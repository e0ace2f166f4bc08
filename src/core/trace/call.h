/* Recording a call while tracing is on, and one-time costs always. Records nest on a thread. */
#ifndef XF_CALL_H
#define XF_CALL_H

#include "core/trace/timeline.h"

typedef struct xf_call {
    bool open; /* Nothing else is set unless this is. */
    bool timed, in_profiler;
    struct xf_call *outer;
    xf_trace_event event;
    uint64_t setup_before;
    xf_account *account;

    xfer_queue *queue;
    uint64_t begun;        /* When the host saw that the work ahead was done; or 0. */
    bool on_stream;        /* It has left work on the queue, */
    xf_interval *interval; /* and this is round it, if that can be timed. */
    size_t leg_bytes;      /* Of the leg that `account` is for. */
    bool leg_crosses;
} xf_call;

bool xf_call_open(xf_call *call, xfer_event_type type, xfer_device *device, xfer_queue *queue);
void xf_call_close(xf_call *call, xfer_status status);
void xf_call_note_turn(void);
void xf_call_note_stream(xfer_queue *queue);
void xf_call_note_leg(const xfer_device *device, xf_direction direction, xfer_strategy strategy,
                      size_t bytes);

#define XF_FOR_CALLS (XF_FOR_TIMES | XF_FOR_PROFILER)

/* True if it is being recorded; the caller then fills in what it knows of call->event. Work on a
 * queue is begun and ended during its submission, so never in a capture. */
static inline bool xf_call_begin(xf_call *call, xfer_event_type type, xfer_device *device,
                                 xfer_queue *queue)
{
    call->open = false;
    return xf_tracing(XF_FOR_CALLS) && xf_call_open(call, type, device, queue);
}

/* Passes `status` on. The device is still open, if the call has one. */
static inline xfer_status xf_call_end(xf_call *call, xfer_status status)
{
    if (__builtin_expect(call->open, 0))
        xf_call_close(call, status);
    return status;
}

/* For a blocking call being recorded: waits for the work ahead, so as to time that apart. */
xfer_status xf_call_wait_turn(const xf_call *call);

/* These tell the thread's innermost record how its work goes. */

/* The work ahead is done. */
static inline void xf_call_has_turn(void)
{
    if (xf_tracing(XF_FOR_TIMES))
        xf_call_note_turn();
}

/* Work is about to go on the queue, which may be NULL. No stamp goes there sooner, since that would
 * make an idle queue look busy, and change the route. */
static inline void xf_call_uses_stream(xfer_queue *queue)
{
    if (xf_tracing(XF_FOR_TIMES))
        xf_call_note_stream(queue);
}

void xf_setup_begin(xf_call *call, xfer_setup setup, xfer_device *device);
void xf_setup_begin_driver(xf_call *call, xfer_backend backend);
/* Ends either. Passes `status` on. */
xfer_status xf_setup_end(xf_call *call, size_t bytes, xfer_status status);

/* An event that starts now, on this thread. Either handle may be NULL. */
xf_trace_event xf_event_starting(xfer_event_type type, xfer_device *device, xfer_queue *queue);

/* A worker's present stretch of copying. It starts at zero. */
typedef struct {
    uint64_t first, last;
} xf_stint;

/* Tells whether the worker has been copying from `since` until now. */
void xf_stint_note(xf_stint *stint, uint64_t since, bool worked);
void xf_stint_finish(xf_stint *stint);

#endif
