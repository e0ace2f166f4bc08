/* One way to come to a first allocation, run in a process that has never touched a driver. */
#ifndef FIRST_CALL_VARIANT_H
#define FIRST_CALL_VARIANT_H

#include "backend.h"

#include <xfer/trace.h>

typedef enum { NO_PREPARATION, DRIVER_START, LIBXFER_WARM_UP } preparation;

typedef struct {
    preparation first;
    bool idles; /* Between the preparation and the allocation. */
} variant;

/* All in seconds. An allocation here includes its free. */
typedef struct {
    double preparing, making_events;
    double first_by_events, first_by_clock;
    double later_by_clock; /* The median of those that follow. */
    xfer_stats stats;      /* Straight after libxfer's warm-up. */
} figures;

typedef struct {
    const char *device_name; /* NULL: the default device. */
    size_t bytes;
    double idle_seconds;
    xfer_device_info info; /* A variant with libxfer fills it in; the others need it. */
} experiment;

/* NULL for one that was not built. */
const backend *backend_of(const xfer_device_info *info);

/* Forks, so the caller must not have used a driver. The first variant that fills in the device
 * prints it. */
bool run_variant(experiment *e, variant v, figures *out);

#endif
