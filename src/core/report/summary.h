/* What the report keeps of a run's events. Its size is fixed, and no event takes long. Pure. */
#ifndef XF_REPORT_SUMMARY_H
#define XF_REPORT_SUMMARY_H

#include "core/device/device.h"
#include "core/trace/event.h"

/* A batch packs copies up to this size, and gains from about this many. */
#define XF_BATCHED_BYTES (64 * XF_KIB)
#define XF_BATCHED_COPIES 8

#define XF_SPAN_NAMES 32
#define XF_STREAKS 16
#define XF_SETS 256 /* Of the tables that are looked up by address. */
#define XF_WAYS 4

typedef struct {
    uint64_t calls, bytes;
    uint64_t host_ns;                             /* Without one-time costs. */
    uint64_t timed_calls, timed_bytes, device_ns; /* Of those with a device time. */
    uint64_t queued_calls, queued_ns; /* Of those that also know when their work began. */
} xf_sum;

typedef struct {
    char name[XFER_MAX_NAME];
    xf_sum sum;
} xf_named_sum;

/* Copies that something could be done about. */
typedef struct {
    uint64_t groups; /* Streaks, or ranges of memory. */
    uint64_t copies, bytes;
    uint64_t ns; /* Their own time, without waits: as measured, or else as predicted. */
} xf_copies;

/* One thread's small copies on one queue, with nothing to be seen between them. */
typedef struct {
    size_t device; /* An index. */
    uint64_t queue, last_end;
    uint32_t thread;
    xf_direction direction;
    bool pageable;
    uintptr_t first_destination, recent_destination;
    xf_copies so_far;
} xf_streak;

/* Pageable memory, and the linear copies of it in each direction. */
typedef struct {
    uint64_t bytes;
    xf_copies copies[2];
    double predicted_ns;
} xf_range_use;

typedef struct {
    size_t device;
    uintptr_t start;
    unsigned credit; /* The newcomers that it will yet turn away. */
    xf_range_use use;
} xf_host_range;

typedef struct {
    bool known;
    xf_caps caps;
    xf_figures figures;
    size_t peak_reserved[XF_KINDS];
} xf_device_facts;

typedef struct {
    const xfer_device *key;
    char name[16];
    xf_device_facts facts;
    xf_sum copies[XF_DIRECTIONS];
    xf_sum growth[XF_KINDS];

    xf_copies streaks[XF_ON_HOST][2][2]; /* Those that have ended: [direction][queued][pageable]. */
    xf_range_use retired;                /* Much-copied ranges that have left the table. */

    /* Blocking copies over the link, from the first sign of the application's kernels on. A group
     * is the copies that follow one such sign. */
    xf_copies in_turn;
    bool kernels_ran;
    uint32_t blocking_thread; /* The latest to make a blocking call. */
    bool threads_contend;     /* So their waits may be for each other. */
    uint64_t span_ns, waited_ns, queued_work_ns;

    uint64_t late_setups, late_setup_ns; /* Calls that moved data and paid one-time costs. */
    bool warmed_up;
} xf_device_summary;

typedef struct {
    uintptr_t buffer; /* 0 in a free slot. */
    size_t bytes;
    char name[XFER_MAX_NAME];
} xf_live_buffer;

/* All zero at first. */
typedef struct {
    uint64_t events, start, end;
    xf_sum setup[XF_SETUPS];
    xf_sum allocations, frees, shrinks, fills, waits;
    xf_named_sum spans[XF_SPAN_NAMES];
    size_t span_count;
    xf_sum other_spans;

    xf_device_summary devices[XF_MAX_DEVICES];
    size_t device_count;
    xf_streak streaks[XF_STREAKS];
    xf_host_range ranges[XF_SETS * XF_WAYS];
    /* A buffer that finds no room goes without its name. */
    xf_live_buffer named[XF_SETS * XF_WAYS];
} xf_summary;

void xf_summary_add(xf_summary *summary, const xf_trace_event *event);

/* Finds or adds the device; NULL if there is no room. */
xf_device_summary *xf_summary_device(xf_summary *summary, const xfer_device *key, const char *name);

/* Ends the run at `now`, and the streaks with it. */
void xf_summary_finish(xf_summary *summary, uint64_t now);

void xf_sum_add(xf_sum *sum, const xf_sum *more);

#endif
