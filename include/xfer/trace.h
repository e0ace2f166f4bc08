/** @file
 * Where the time goes: spans round your kernels, statistics, and a log of events.
 *
 * Spans and one-time costs are always timed. Other calls are timed only while tracing is on: with
 * XFER_TRACE or XFER_REPORT set, with a log callback, or after xfer_trace_enable(). */
#ifndef XFER_TRACE_H
#define XFER_TRACE_H

#include <xfer/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Names are copied, and cut to fit this many bytes with the terminator. Any bytes will do. */
#define XFER_MAX_NAME 64

/** In place of a time that cannot be had. Real ones are never negative. */
#define XFER_UNAVAILABLE (-1.0)

/** The three times of a span or a call. */
typedef struct {
    double host_seconds;   /**< In the call; for a span, from its beginning to its end. */
    double queued_seconds; /**< From the call until the work ahead of it was done. */
    double device_seconds; /**< From then until its own work was done. */
} xfer_times;

/** A named stretch of a queue. One span must not be used by two threads at once. */
typedef struct xfer_span xfer_span;

/** Marks the queue ahead of your kernels. Does not wait. Spans may nest and overlap. In a graph
 *  capture nothing is put on the stream, and only the host time is available. */
XFER_API xfer_status xfer_span_begin(xfer_queue *queue, const char *name, xfer_span **out);

/** Marks the queue behind them, once. Does not wait. */
XFER_API xfer_status xfer_span_end(xfer_span *span);

/** Waits for the work in a span that has ended. On OpenCL, the queued and device times are
 *  XFER_UNAVAILABLE unless the queue has profiling: see xfer_queue_desc.timed. */
XFER_API xfer_status xfer_span_get_times(xfer_span *span, xfer_times *out);

/** Ends the span if need be, and does not wait: it is still counted, logged and traced. It may
 *  outlive its queue. NULL does nothing. */
XFER_API void xfer_span_destroy(xfer_span *span);

/** Which way a copy goes. */
typedef enum {
    XFER_UPLOAD,    /**< From host to device. */
    XFER_DOWNLOAD,  /**< From device to host. */
    XFER_ON_DEVICE, /**< Both sides are device memory. */
    XFER_ON_HOST    /**< Both sides are host memory. */
} xfer_direction;

/** "upload", "download", "on-device", "on-host" or "unknown". The string is static. */
XFER_API const char *xfer_direction_name(xfer_direction direction);

/** What is paid once, or seldom, and makes a first call slow. */
typedef enum {
    XFER_SETUP_DRIVER,  /**< Loading and starting the device's driver. */
    XFER_SETUP_CONTEXT, /**< Opening the device. */
    XFER_SETUP_KERNELS, /**< Building or loading libxfer's kernels. */
    XFER_SETUP_POOL,    /**< Taking memory from the driver or the system. */
    XFER_SETUP_RING,    /**< Making a staging ring. */
    XFER_SETUP_PROBES   /**< Measuring the machine. */
} xfer_setup;

/** "driver load", "context", "kernel build", "pool growth", "ring creation", "probes" or "unknown".
 *  The string is static. */
XFER_API const char *xfer_setup_name(xfer_setup setup);

/** The sums over calls of one sort. */
typedef struct {
    uint64_t calls;       /**< How many there were. */
    uint64_t bytes;       /**< What they moved or allocated. */
    uint64_t timed_calls; /**< Those in times.host_seconds. */
    /** Sums. The last two are XFER_UNAVAILABLE until a call has had them. */
    xfer_times times;
} xfer_tally;

/** A device's statistics, counted since it was opened. One-time costs are taken out of other
 *  times. Pools have xfer_pool_get_stats(). */
typedef struct {
    /** Copies and batches. One with two legs, or in parts, counts once for each, and its time goes
     *  with the leg that crosses the link; so XFER_STRATEGY_RELAYED stays empty. */
    xfer_tally copies[XFER_ON_HOST + 1][XFER_STRATEGY_CPU + 1];
    xfer_tally direct;                       /**< The direct copies of all directions. */
    xfer_tally staged;                       /**< The staged ones. */
    xfer_tally kernel;                       /**< Those by a kernel. */
    xfer_tally cpu;                          /**< Those by the CPU. */
    xfer_tally spans;                        /**< Those that have ended. */
    xfer_tally fills;                        /**< Counted only while tracing is on. */
    xfer_tally allocations;                  /**< Likewise. */
    xfer_tally setup[XFER_SETUP_PROBES + 1]; /**< No time is in two of these. */
    size_t ring_bytes;                       /**< Staging memory that the process holds now. */
    uint64_t reserved[31];                   /**< Zero. */
} xfer_stats;

/** Reads the statistics. It does not wait: the times of queued work are added once it is done. */
XFER_API xfer_status xfer_get_stats(xfer_device *device, xfer_stats *out);

/** An entry of xfer_list_named_buffers(). */
typedef struct {
    char name[XFER_MAX_NAME]; /**< From xfer_buffer_desc.name. */
    xfer_kind kind;           /**< As allocated. */
    size_t bytes;             /**< Its size. */
    uint64_t reserved[4];     /**< Zero. */
} xfer_named_buffer;

/** Describes the first `capacity` of the device's live buffers that have a name, oldest first.
 *  `count` receives the number that exist; `out` may be NULL when `capacity` is 0. */
XFER_API xfer_status xfer_list_named_buffers(xfer_device *device, xfer_named_buffer *out,
                                             size_t capacity, size_t *count);

/** The statistics, the pools and the named buffers as one JSON object. Release it with free(). */
XFER_API xfer_status xfer_get_stats_json(xfer_device *device, char **out);

/** What an event is about. */
typedef enum {
    XFER_EVENT_SPAN,   /**< A span of yours. */
    XFER_EVENT_COPY,   /**< Yours, or a move of XFER_AUTO memory. */
    XFER_EVENT_BATCH,  /**< A whole batch. */
    XFER_EVENT_FILL,   /**< A fill. */
    XFER_EVENT_ALLOC,  /**< Like the next three, it has only a host time. */
    XFER_EVENT_FREE,   /**< A free. */
    XFER_EVENT_WAIT,   /**< For a queue or a fence. */
    XFER_EVENT_SETUP,  /**< A one-time cost. */
    XFER_EVENT_WARNING /**< Something wrong that no call can return. */
} xfer_event_type;

/** What a log callback gets. It and its strings hold until the callback returns. No string is NULL.
 */
typedef struct {
    xfer_event_type type; /**< What it is about. */
    const char *name;   /**< Of the span, the buffer or the one-time cost; or the warning's text. */
    const char *device; /**< As for xfer_device_open(); empty for none. */
    uint64_t queue;     /**< Numbered from 1, in order of first use. 0 for none. */
    size_t bytes;       /**< Moved, filled, allocated or freed. */
    xfer_direction direction; /**< With the next, for a copy or a batch. */
    xfer_strategy strategy;   /**< The route that it took. */
    double start_seconds;     /**< Of the call, on CLOCK_MONOTONIC. */
    xfer_times times;         /**< Any may be XFER_UNAVAILABLE. */
    bool failed;          /**< The call or its work. Such an allocation has no size or device. */
    uint64_t reserved[5]; /**< Zero. */
} xfer_event;

/** For xfer_set_log(), whose `context` it gets. */
typedef void (*xfer_log_callback)(const xfer_event *event, void *context);

/** Sends events and warnings to `callback`, which turns tracing on; NULL stops that. Without one,
 *  warnings go to stderr. On return the earlier callback is no longer running.
 *
 *  It is called once an event's work is done, for one event at a time, on one of your threads as
 *  that leaves a libxfer call. It may call libxfer; of those calls, only spans, frees and one-time
 *  costs are logged. */
XFER_API void xfer_set_log(xfer_log_callback callback, void *context);

/** Turns tracing on for the statistics alone, or takes that back. */
XFER_API void xfer_trace_enable(bool on);

/** Logs, and writes to the trace file, every event whose work is done. Waits for no device. */
XFER_API void xfer_trace_flush(void);

#ifdef __cplusplus
}
#endif

#endif
