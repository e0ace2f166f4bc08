/* Queues: a stream, and what libxfer knows about the work on it. */
#ifndef XF_QUEUE_H
#define XF_QUEUE_H

#include "core/device/device.h"
#include "core/queue/hazards.h"

struct xfer_queue {
    xfer_device *device;
    xf_stream *stream;
    uint64_t id;             /* Never reused. */
    _Atomic uint64_t number; /* In events; 0 until its first. */
    bool independent;
    bool unowned;    /* The application may destroy the stream once it has destroyed the queue. */
    uint64_t thread; /* The one on which `stream` means this stream, or 0 for all. */
    size_t walks;    /* That are at this queue now. Under the device's lock. */
    atomic_size_t borrowers; /* Calls that use it without having been given its handle. */
    atomic_bool closing;
    atomic_bool guessed; /* It was wrapped in a capture, and has not been asked about since. */
    _Atomic uint64_t lease_balance; /* Releases less acquires, wrapping around; see access/. */
    atomic_size_t refs;             /* The handle, fences, and walks over the device's queues. */
    xf_link link;                   /* Under the device's lock. */
    atomic_bool exposed;            /* The application has the stream, so any work may be on it. */
    atomic_bool left_busy;          /* It was closed without a wait. */

    /* Submissions are numbered, once they are wholly on the stream. */
    _Atomic uint64_t submitted, completed;
    _Atomic uint64_t rings;    /* Those that it has used for gated copies, as a mask. */
    _Atomic uint64_t followed; /* Other devices whose events it has waited for, as a mask. */

    pthread_mutex_t tail_lock;
    xf_event *tail; /* After the latest submission, where a wait would not report its failure. */

    pthread_mutex_t lock;  /* Held for a whole submission, and guards the next four. */
    uint64_t last_foreign; /* The latest submission that waits for another queue. */
    uint64_t last_long;    /* The latest that is too long to wait for in a call. */
    xf_hazards hazards;
    xf_event *probe;

    atomic_int failed; /* 0, 1 while `failure` is being written, then 2. */
    xf_error failure;

    _Atomic(xfer_buffer *) bounce; /* Once it has queued a copy between devices that needs one. */

    xf_horizon horizon;
    xf_link freed[XF_KINDS]; /* Blocks freed in queue order, each list under its pool's lock. */
};

/* lifetime.c. Each queue takes a reference of its own on the device. */
xfer_status xf_queue_create(xfer_device *device, bool independent, xfer_queue **out);
xfer_status xf_queue_wrap(xfer_device *device, const xf_stream_facts *facts, xfer_queue **out);
/* Gives up the handle. Without `wait`, the stream's work goes on, short of any gated copies. Gives
 * the queue's status. */
xfer_status xf_queue_close(xfer_queue *queue, bool wait);

/* Keeps the stream usable, for a caller that has only a reference. False once the queue is being
 * destroyed. The caller waits for whatever it submits before it gives the queue back. */
static inline bool xf_queue_borrow(xfer_queue *queue)
{
    atomic_fetch_add(&queue->borrowers, 1);
    if (!atomic_load(&queue->closing))
        return true;
    atomic_fetch_sub(&queue->borrowers, 1);
    return false;
}

static inline void xf_queue_give_back(xfer_queue *queue)
{
    atomic_fetch_sub(&queue->borrowers, 1);
}

/* Not 0, and never reused. */
uint64_t xf_thread_id(void);

/* For waits and events from any thread: the stream, or one that waits for it. */
static inline xf_stream *xf_queue_stream_here(const xfer_queue *queue)
{
    return !queue->thread || queue->thread == xf_thread_id() ? queue->stream
                                                             : queue->device->default_stream;
}

/* Refuses NULL, a forked process, a device that was reset, and a stream that is being captured. */
xfer_status xf_queue_check(const xfer_queue *queue);

/* Locks the queue for a submission, unless it is failed, being captured or another thread's. */
xfer_status xf_queue_begin(xfer_queue *queue);
/* The same for work that may be captured. */
xfer_status xf_queue_begin_recordable(xfer_queue *queue);
/* Unlocks it. Any error fails the queue, since part of the work may have been done. */
xfer_status xf_queue_end(xfer_queue *queue, xfer_status status);

/* The next five are for use during a submission. */

/* Counts work that was just left on the stream. */
void xf_queue_count(xfer_queue *queue, size_t bytes);
/* Holds the stream's later work until an event of `device` that it can wait for. */
xfer_status xf_queue_follow(xfer_queue *queue, const xfer_device *device, xf_event *event);
/* Whether work that libxfer did not submit may be ahead. */
bool xf_queue_behind_foreign(const xfer_queue *queue);
/* Whether a long submission may be. */
bool xf_queue_behind_long(const xfer_queue *queue);
/* Asks the driver, for up to `patience` ns, whether the stream is idle; `with_default`, also
 * whether what it would wait for is. */
xfer_status xf_queue_probe(xfer_queue *queue, bool with_default, uint64_t patience, bool *idle);

/* Whether whatever is put on the stream also waits for the application's default stream. */
static inline bool xf_queue_joins_default(const xfer_queue *queue)
{
    return queue->device->caps.default_stream_orders && !queue->independent;
}

/* Needs no driver call. */
static inline bool xf_queue_known_idle(const xfer_queue *queue)
{
    return !atomic_load(&queue->exposed) &&
           atomic_load(&queue->completed) == atomic_load(&queue->submitted);
}

/* An event may be waiting for the default stream while its own stream counts as idle. */
static inline bool xf_queue_events_known_reached(const xfer_queue *queue)
{
    return !xf_queue_joins_default(queue) && xf_queue_known_idle(queue) &&
           !atomic_load(&queue->left_busy);
}

/* Waits for `event`, or with NULL for the whole stream, helping with the queue's staged copies
 * meanwhile. Reports a new failure, and records it, but not an earlier one. */
xfer_status xf_queue_drain(xfer_queue *queue, xf_event *event);

/* The same, as a wait of the application's, which tracing shows. */
xfer_status xf_queue_await(xfer_queue *queue, xf_event *event);

/* Records a failure, unless there is one already, and gives up the queue's staged copies. Returns
 * `status`; XFER_OK passes through. */
xfer_status xf_queue_fail(xfer_queue *queue, xfer_status status);
/* Fails the queue if it has gated copies on a stream that has died. Does not wait. */
void xf_queue_notice_fault(xfer_queue *queue);

static inline bool xf_queue_has_failed(const xfer_queue *queue)
{
    return atomic_load(&queue->failed) != 0;
}

/* Repeats the recorded failure, if any. */
xfer_status xf_queue_status(xfer_queue *queue);
/* The same after a wait. It also counts a fault on another device whose work the queue followed,
 * which the stream does not show. */
xfer_status xf_queue_outcome(xfer_queue *queue);

bool xf_queue_capturing(const xfer_queue *queue);
bool xf_any_independent_queue(void);

static inline void xf_queue_ref(xfer_queue *queue)
{
    atomic_fetch_add(&queue->refs, 1);
}

void xf_queue_unref(xfer_queue *queue);

/* Walks a device's queues with no lock held, holding a reference on the one returned. A walk must
 * run to its end. */
xfer_queue *xf_queue_next(xfer_device *device, xfer_queue *previous);

#define XF_EACH_QUEUE(queue, device)                                                               \
    for (xfer_queue *queue = NULL; ((queue) = xf_queue_next((device), (queue)));)

xfer_status xf_queues_wait(xfer_device *device, bool independent_too);

/* In place of xf_device_order(), for work that goes to the driver in one piece and is waited for:
 * `run` gets a stream that is behind whatever has not been waited for. */
xfer_status xf_device_run_ordered(xfer_device *device, xf_stream_work *run, const void *work);

#endif
