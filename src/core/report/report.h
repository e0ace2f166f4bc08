/* The process's one report, for XFER_REPORT=1. No two of these calls run at once, and none may call
 * a driver or libxfer's public functions. */
#ifndef XF_REPORT_H
#define XF_REPORT_H

#include "core/trace/event.h"

/* Events come as their work is done, so queued ones come late. */
void xf_report_event(const xf_trace_event *event);
/* An open device's figures and pools can be read for the last time: it is closing, or the process
 * is ending. */
void xf_report_device(xfer_device *device);
/* Once, after the application's exit handlers, and never in a forked child. */
void xf_report_end(void);

#endif
