/* Short blocking work from several threads, for a driver whose calls take turns anyway. One thread
 * submits everyone's and waits once, so the driver's state stays in one core's cache. */
#ifndef XF_CONVOY_H
#define XF_CONVOY_H

#include "core/backend.h"

typedef struct {
    _Atomic(struct xf_rider *) waiting;
    atomic_bool led; /* Held from the first submission until the wait is over. */
} xf_convoy;

typedef xfer_status xf_stream_work(const void *work, xf_stream *stream);

/* Has `submit` called, on any of the threads, and returns when what it left on the stream is done.
 * Unless the caller is `in_turn`, that follows xf_device_order(). */
xfer_status xf_convoy_join(xfer_device *device, bool in_turn, xf_stream_work *submit,
                           const void *work);

#endif
