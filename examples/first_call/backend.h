/* The part of the program that talks to CUDA or OpenCL itself: what the user wrote. Each of these
 * starts the driver if that has not happened yet, as the calls of the CUDA runtime do. */
#ifndef FIRST_CALL_BACKEND_H
#define FIRST_CALL_BACKEND_H

#include <xfer/xfer.h>

typedef struct {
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
} backend;

#ifdef __cplusplus
extern "C" {
#endif

extern const backend cuda_backend, opencl_backend;

#ifdef __cplusplus
}
#endif

#endif
