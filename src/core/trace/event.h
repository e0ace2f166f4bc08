/* The record of one call, span or cost, as the trace file, the log and the report receive it. */
#ifndef XF_EVENT_H
#define XF_EVENT_H

#include "core/backend.h"

#include <xfer/trace.h>

#define XF_NO_TIME UINT64_MAX

/* A worker's stretch of copying. Only the trace file gets these. */
#define XF_EVENT_WORK ((xfer_event_type)(XFER_EVENT_WARNING + 1))
/* A pool gives memory back. The log does not get these. */
#define XF_EVENT_SHRINK ((xfer_event_type)(XFER_EVENT_WARNING + 2))

/* Times are in nanoseconds, on xf_os_now()'s clock. A field that does not apply is zero. */
typedef struct {
    xfer_event_type type;
    xfer_setup setup;
    char name[XFER_MAX_NAME]; /* Of the span or buffer, or "". A copy has one of its buffers'. */
    xfer_device *device;      /* NULL for a driver load. It may be closed: use it as a key. */
    char device_name[16];     /* For a driver load, the backend's. */
    uint64_t queue;           /* Its number; 0 in a blocking call. */
    uint32_t thread;          /* The system's id. */
    /* It is part of another event, whose host time includes it, or ran on a thread of libxfer's. */
    bool nested;
    bool background; /* The latter. */
    bool failed;
    bool in_warm_up;

    uint64_t start, host_ns;
    uint64_t setup_ns; /* The part of host_ns that went to one-time costs within it. */
    uint64_t lead_ns;  /* The part of that which held the work up, and is in neither of the next. */
    /* The work began at start + lead_ns + queued_ns. Either may be XF_NO_TIME, and both are for a
     * type that has no device work. For a blocking call both lie within host_ns. */
    uint64_t queued_ns, device_ns;

    size_t bytes;
    size_t entries; /* Of a batch. */

    /* Copies and batches. A batch has only the first two, from its largest part. */
    xf_direction direction;
    xfer_strategy strategy; /* The one taken. */
    bool pageable;          /* It crosses the link, and its host side is not pinned. */
    bool strided;
    bool automatic;        /* A move of XFER_AUTO memory. */
    uintptr_t host;        /* The lowest address of the host side, where it crosses the link. */
    size_t host_bytes;     /* From there to the end of that side. */
    float predicted_ns;    /* By the plan; 0 without one. */
    uintptr_t destination; /* The same for the same bytes. */

    /* Allocations, frees and pool growth. */
    xfer_kind kind;
    uintptr_t buffer; /* Pairs a free with its allocation. */
} xf_trace_event;

/* names.c */

const char *xf_event_type_name(xfer_event_type type);

/* Cuts the name between characters. NULL gives "". */
void xf_name_copy(char out[XFER_MAX_NAME], const char *name);

#endif
