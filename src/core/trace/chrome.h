/* Events in Chrome's trace format, for one file. Calls must not overlap. */
#ifndef XF_CHROME_H
#define XF_CHROME_H

#include "core/trace/event.h"
#include "core/trace/json.h"

void xf_chrome_begin(xf_json *out, uint32_t process, const char *program);
void xf_chrome_add(xf_json *out, const xf_trace_event *event);

/* What makes it whole, after either of those. */
#define XF_CHROME_ENDING "\n]}\n"

#endif
