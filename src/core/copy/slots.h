/* The pinned memory that a copy between two devices passes through. */
#ifndef XF_SLOTS_H
#define XF_SLOTS_H

#include "core/copy/operand.h"

#define XF_SLOTS_BYTES (8 * XF_MIB)

typedef struct {
    xf_operand seen[2]; /* From each device. */
    xfer_buffer *buffer;
    struct xf_doubly_pinned *doubly_pinned;
} xf_slots;

/* At least `bytes`, up to XF_SLOTS_BYTES, for a copy on `queue` or with NULL a blocking one. Give
 * them back when the call ends, after a failure too. */
xfer_status xf_slots_take(xfer_device *const devices[2], xfer_queue *queue, size_t bytes,
                          xf_slots *out);
void xf_slots_give_back(xf_slots *slots);

/* Releases what is kept for the device's next such copy. May wait for running kernels. */
void xf_slots_trim(const xfer_device *device);

#endif
