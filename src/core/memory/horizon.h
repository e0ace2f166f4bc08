/* When is freed memory out of use?
 *
 * A free only reads a process-wide clock. When a pool wants memory back, it asks for a horizon:
 * the time before which all submitted work is known to be done. Moving a horizon forward takes an
 * event, which is recorded then and polled on later requests. Nothing here waits unless told to. */
#ifndef XF_HORIZON_H
#define XF_HORIZON_H

#include "core/backend.h"
#include "core/os/os.h"

/* Even on an idle device, an event takes a moment. */
#define XF_IDLE_PATIENCE XF_MS

typedef struct {
    _Atomic uint64_t passed; /* Work submitted before this time is done. */
    pthread_mutex_t lock;    /* Held while asking the driver; a second asker does not wait. */
    uint64_t recorded;       /* The time of the event in flight, or 0. */
    xf_event *event;         /* A queue's horizon has an event, a device's a barrier. */
    xf_barrier *barrier;
} xf_horizon;

/* Later than every earlier reading. */
uint64_t xf_clock_tick(void);
/* Earlier than every later tick, and writes nothing. */
uint64_t xf_clock_read(void);

void xf_horizon_init(xf_horizon *horizon);
void xf_horizon_finish(xf_horizon *horizon, xfer_device *device);

/* Each lowers *until to its horizon, after trying to move that to *until. They give
 * XFER_ERROR_BUSY when a graph capture forbids asking. `may_block` is for a caller that would wait
 * anyway: an old driver can tell only by waiting. */
xfer_status xf_horizon_of_queue(xfer_queue *queue, uint64_t *until);
/* For device memory, which only that device's backend can reach. */
xfer_status xf_horizon_of_device(xfer_device *device, bool may_block, uint64_t *until);
/* For host memory, which any device can. */
xfer_status xf_horizon_of_process(xfer_device *owner, bool may_block, uint64_t *until);

/* xfer_reclaim_suspend() for this thread alone, around allocations that the application did not ask
 * for. They then neither spoil a capture nor wait for its work. */
void xf_horizon_hold_off(bool hold);

/* Makes the device's horizons wait for the work now in the thread's current context, if it is one
 * that they cannot see. Later that context may be gone, so a free has to do this itself. */
void xf_horizon_cover_caller(xfer_device *device);

/* Whether releasing its memory would not wait for a kernel just now. */
bool xf_device_is_idle(xfer_device *device);

#endif
