/* Giving memory back to an owner outside libxfer, once no work can touch it. Call all of this with
 * no lock held, and with a reference on `device`, which may be any. */
#ifndef XF_RETURNS_H
#define XF_RETURNS_H

#include "core/backend.h"
#include "core/util.h"

/* The work that may have touched some memory. */
typedef struct {
    uint64_t before; /* A reading of the clock. */
    uint64_t queue;  /* As in a buffer. */
    bool exposed;    /* The application's own work counts. */
} xf_last_use;

bool xf_use_is_over(xfer_device *device, const xf_last_use *use, bool wait);

/* Waits for everything submitted so far that can reach host memory. It fails only during a graph
 * capture, with XFER_ERROR_BUSY. */
xfer_status xf_wait_for_all_work(xfer_device *device);

/* It comes from malloc, and is freed after `release` has been called. */
typedef struct {
    xf_link link;
    void (*release)(void *object);
    void *object;
    xf_last_use use;
} xf_return;

/* Makes the return now if its use is over, else in a later xf_returns_collect(). */
void xf_return_when_unused(xfer_device *device, xf_return *due);

/* While this thread defers them, new returns are only listed. */
void xf_returns_defer(bool defer);

/* A queue is about to go with libxfer's work still on its stream. Uses that named a queue then last
 * until all work that has been submitted so far is done. */
void xf_returns_lose_queue(void);

/* Makes the returns that are due, or waits to make them all. With none, it costs one load. It
 * leaves the thread's message as it was. */
void xf_returns_collect(xfer_device *device, bool wait);

#endif
