/* Loading a device's kernels: when it is opened if that is quick, else in the background once a
 * copy wants them. */
#ifndef XF_KERNELS_H
#define XF_KERNELS_H

#include "core/error.h"
#include "core/util.h"

#include <pthread.h>
#include <xfer/device.h>

typedef struct {
    atomic_int state;
    pthread_t loader;
    atomic_bool joinable;
    _Atomic uint64_t forgone_ns; /* By calls that went without. */
    xf_error failure;
} xf_kernels;

void xf_kernels_open(xfer_device *device);
void xf_kernels_close(xfer_device *device);

/* Whether they may be launched by a caller whose work would take `ns_without` otherwise. Starts
 * loading them if need be, and waits for that only if it is the quicker way. */
bool xf_kernels_ready(xfer_device *device, uint64_t ns_without);

bool xf_kernels_loaded(const xfer_device *device);

void xf_kernels_describe(xfer_device *device, xfer_device_info *info);

#endif
