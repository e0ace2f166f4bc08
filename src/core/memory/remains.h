/* With XFER_DEBUG, the latest handles to be freed stay allocated, so that a second free is known
 * for what it is. */
#ifndef XF_REMAINS_H
#define XF_REMAINS_H

#include "core/memory/buffer.h"

/* Takes the place of freeing the handle and its label. */
void xf_remains_keep(xfer_buffer *buffer);

static inline bool xf_is_remains(xfer_buffer *buffer)
{
    return atomic_load(&buffer->refs) == 0;
}

/* Fails with a message about the buffer, and prints that too. */
xfer_status xf_remains_report(const xfer_buffer *buffer);

#endif
