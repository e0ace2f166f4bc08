/* One side of a copy: which memory a view really is. */
#ifndef XF_OPERAND_H
#define XF_OPERAND_H

#include "core/device/config.h"
#include "core/memory/foreign.h"
#include "core/view/layout.h"

typedef struct {
    size_t bytes;        /* That the view names. When this is 0, nothing else is set. */
    xfer_buffer *buffer; /* NULL for memory that is not libxfer's. */
    xf_range span;       /* In addresses that are the same through every view of these bytes. */
    xf_range allocation; /* Likewise: all of the buffer or driver allocation, if known. */
    char *host;          /* Of the view's origin; NULL where the host cannot reach it. */
    xf_address address;  /* Of the origin, where `on_device`. Managed memory has both. */
    bool on_device, pinned;
    unsigned bars;       /* XF_BARS_* bits. */
    xf_choice home;      /* The device that it was allocated for, or XF_ANY. */
    const void *context; /* The native context that it was allocated in, if any. */
} xf_operand;

xfer_status xf_operand_of(const xfer_view *view, xf_operand *out);

/* The same, and refuses what conflicts with a lease, or a destination that is read-only or
 * overlaps itself. */
xfer_status xf_operand_for_access(const xfer_view *view, bool writes, xf_operand *out);

/* Refuses a buffer or a pin that is read-only. */
xfer_status xf_operand_check_writable(const xf_operand *operand);

/* Narrows `on_device` and `pinned` to what holds for `device`. Refuses another device's memory. */
xfer_status xf_operand_seen_from(xf_operand *operand, const xfer_device *device);

/* Whether the kernels of `device` can address this host memory. */
bool xf_operand_in_reach(const xf_operand *operand, const xfer_device *device);

/* Whether that side of the layout goes past the reach of the driver's rectangles and fills. */
bool xf_operand_is_far(const xf_operand *operand, const xf_layout *layout, xf_side side,
                       const xf_caps *caps);

/* Where kernels find the origin of memory that is on the device or in its reach. */
xfer_status xf_operand_address(const xf_operand *operand, xf_address *out);

/* Takes a reference on the device for a blocking call: the one whose memory is named, else the
 * default. `b` may be `a`. */
xfer_status xf_operands_device(const xf_operand *a, const xf_operand *b, xfer_device **out);

#endif
