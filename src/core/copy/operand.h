/* One side of a copy: which memory a view really is. */
#ifndef XF_OPERAND_H
#define XF_OPERAND_H

#include "core/device/config.h"

#include <xfer/view.h>

typedef struct {
    size_t bytes;        /* When this is 0, nothing else is set. */
    xfer_buffer *buffer; /* NULL for memory that is not libxfer's. */
    size_t offset;       /* Into the buffer. */
    uintptr_t identity;  /* An address that is the same through every view of these bytes. */
    char *host;          /* NULL where the host cannot reach it. */
    xf_address address;  /* Set where `on_device`. Managed memory has a host pointer too. */
    bool on_device, pinned;
    xf_choice home; /* The device that it was allocated for, or XF_ANY. */
} xf_operand;

xfer_status xf_operand_of(xfer_view view, xf_operand *out);

/* A part of a whole. */
xf_operand xf_operand_part(const xf_operand *whole, size_t offset, size_t bytes);

/* Narrows `on_device` and `pinned` to what holds for `device`. Refuses another device's memory. */
xfer_status xf_operand_seen_from(xf_operand *operand, const xfer_device *device);

/* Takes a reference on the device for a blocking call: the one whose memory is named, else the
 * default. `b` may be `a`. */
xfer_status xf_operands_device(const xf_operand *a, const xf_operand *b, xfer_device **out);

#endif
