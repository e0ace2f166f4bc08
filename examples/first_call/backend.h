/* The part of the program that talks to CUDA or OpenCL itself: what the user wrote. Each of these
 * starts the driver if that has not happened yet, as the calls of the CUDA runtime do. */
#ifndef FIRST_CALL_BACKEND_H
#define FIRST_CALL_BACKEND_H

#include "backends.h"

#include <xfer/xfer.h>

struct backend {
    const char *pair_name, *start_name; /* For the report. */

    /* Names the device, without touching the driver. With `opened`, libxfer's context is used. */
    void (*choose)(const xfer_device_info *info, xfer_device *opened);
    void (*close)(void);

    bool (*start)(void);
    bool (*allocate_and_free)(size_t bytes);

    /* A stopwatch of two device events. Stopping waits for the second. */
    bool (*make_events)(void);
    bool (*start_events)(void);
    bool (*stop_events)(double *seconds);
};

#endif
