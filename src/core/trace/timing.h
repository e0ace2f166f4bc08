/* What tracing asks of a backend; see backend.h. A stamp is an event that knows when the stream
 * reached it. A backend whose streams never have work on them has no such table. */
#ifndef XF_TIMING_H
#define XF_TIMING_H

#include "core/backend.h"

typedef struct xf_timing_ops {
    /* Both are NULL where any stream takes stamps. */
    xfer_status (*stream_create)(xf_context *context, xf_stream **out);
    bool (*stream_is_timed)(xf_stream *stream);

    /* With `reusable`, a non-NULL *stamp is recorded again. Otherwise *stamp is NULL. */
    xfer_status (*stamp)(xf_context *context, xf_stream *stream, xf_urgency urgency,
                         xf_event **stamp);
    bool reusable;

    /* Takes stamps that have been reached, on any streams. False where the driver does not tell. */
    bool (*between)(xf_context *context, xf_event *from, xf_event *to, int64_t *ns);
} xf_timing_ops;

#endif
