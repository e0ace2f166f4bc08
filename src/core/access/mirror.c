#include "core/access/mirror.h"

xfer_status xf_mirror_create(xfer_buffer *buffer, const xfer_buffer_desc *desc)
{
    (void)buffer, (void)desc;
    return XF_FAIL(XFER_ERROR_UNSUPPORTED, "this version does not choose a kind for XFER_AUTO");
}

void xf_mirror_destroy(struct xf_mirror *mirror, xfer_queue *queue)
{
    (void)mirror, (void)queue;
}
