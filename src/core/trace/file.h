/* The file that XFER_TRACE names. It is whole JSON after every write, so that it outlasts a crash.
 * Calls must not overlap. After a failure, make no more. */
#ifndef XF_TRACE_FILE_H
#define XF_TRACE_FILE_H

#include "core/trace/event.h"

xfer_status xf_file_check_name(const char *pattern);
/* Keeps a checked name. The file is made when there is something to write. */
void xf_file_name(const char *pattern);

/* It may hold the event back until there are more. */
xfer_status xf_file_add(const xf_trace_event *event);
xfer_status xf_file_write_out(void);

#endif
