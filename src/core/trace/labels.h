/* The application's buffers, as tracing knows them. */
#ifndef XF_LABELS_H
#define XF_LABELS_H

#include "core/trace/call.h"

#include <xfer/buffer.h>

typedef xfer_status xf_buffer_maker(const xfer_buffer_desc *desc, xfer_buffer **out);

/* Calls `make`, then names and records what it made. */
xfer_status xf_label_create(xf_buffer_maker *make, const xfer_buffer_desc *desc, xfer_buffer **out);

/* For a buffer that has a label and is being freed. It may open the call; end that once the buffer
 * is freed, and then free the label. */
void xf_label_begin_free(xfer_buffer *buffer, xf_call *call);

/* "" for NULL, or a buffer with no name. */
const char *xf_label_name(const xfer_buffer *buffer);

/* Lets copies of `part`, which is libxfer's own, go under the name of `whole`. */
void xf_label_share(xfer_buffer *part, const xfer_buffer *whole);

#endif
