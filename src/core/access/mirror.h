#ifndef XF_MIRROR_H
#define XF_MIRROR_H

#include "core/memory/buffer.h"

/* Gives an XFER_AUTO buffer, whose shape and size are set, its memory. */
xfer_status xf_mirror_create(xfer_buffer *buffer, const xfer_buffer_desc *desc);

/* `queue` is as for xfer_free_async(), or NULL. */
void xf_mirror_destroy(struct xf_mirror *mirror, xfer_queue *queue);

#endif
