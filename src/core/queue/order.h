/* The wait for the work that a blocking call has to follow. Threads that ask at the same time share
 * one wait: side by side, they would meet at the driver's lock, and sleep there. */
#ifndef XF_ORDER_H
#define XF_ORDER_H

#include "core/error.h"

#include <xfer/device.h>

typedef struct {
    atomic_bool busy;        /* Held for a shared wait. */
    _Atomic uint64_t begun;  /* Counts those. */
    _Atomic uint64_t passed; /* The latest that has succeeded. */
} xf_order;

xfer_status xf_device_order(xfer_device *device);

#endif
