/* Where events go: a bounded list that any thread adds to, and that the application's threads pass
 * on to the trace file, the report and the log. */
#ifndef XF_SINK_H
#define XF_SINK_H

#include "core/trace/event.h"

/* Waits for nothing but another thread's copying of an event. */
void xf_events_post(const xf_trace_event *event);

/* The device is about to close. */
void xf_events_close_device(xfer_device *device);

/* Refuses a bad XFER_TRACE or XFER_REPORT. */
xfer_status xf_events_check_environment(void);

#endif
