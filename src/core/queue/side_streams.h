/* Streams for blocking copies that several threads make at once. On the device's default stream
 * each would wait for all the others. */
#ifndef XF_SIDE_STREAMS_H
#define XF_SIDE_STREAMS_H

#include "core/backend.h"

#include <stdatomic.h>

#define XF_SEATS 16

typedef struct {
    _Atomic uint64_t taken; /* Seats, as a mask. Each is one call's, with its stream. */
    atomic_uint crowded;    /* Counts down the calls since one met another. */
    xf_stream *streams[XF_SEATS];
} xf_side_streams;

typedef struct {
    uint64_t bit;
    xf_stream *stream; /* It orders with no other. NULL: use the default stream. */
} xf_seat;

xf_seat xf_seat_take(xfer_device *device);

/* The stream's work has been waited for. */
void xf_seat_leave(xfer_device *device, xf_seat seat);

void xf_side_streams_close(xfer_device *device);

#endif
