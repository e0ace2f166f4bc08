/* Shared by the subjects that use wrapped objects or several devices. */
#ifndef CONFORMANCE_WRAPPING_H
#define CONFORMANCE_WRAPPING_H

#include "subjects.h"

/* These last until the test ends. */
xfer_device *close_later(xfer_device *device);
xfer_queue *destroy_later(xfer_queue *queue);
xfer_buffer *new_buffer_on(xfer_device *device, xfer_kind kind, size_t bytes);

/* Pageable uploads and downloads, plain and reversed, that meet in the device's memory. */
void check_round_trips(xfer_queue *queue);

/* On a queue of the fixture's device, `stream`: copies keep their place among the application's
 * work, without waiting for it; and memory freed meanwhile is not reused. */
void check_order_on(xfer_queue *queue, void *stream);

/* Whether a blocking copy waits for held work on the stream. */
void check_blocking_copy_waits_for(void *stream, bool waits);

/* In a file of its own, which is compiled for per-thread default streams. */
void stream_0_follows_the_callers_compile_flag(void);

#endif
