/* Timings that only a process which has never touched a driver can give. */
#ifndef BENCH_FRESH_H
#define BENCH_FRESH_H

#include "bench.h"

typedef enum {
    FRESH_XFER,   /* libxfer opens the device, allocates and uploads. */
    FRESH_DRIVER, /* The driver does that alone, and then libxfer does it in the same context. */
    FRESH_WARM    /* Rounds of allocating, uploading and downloading, after a warm-up. */
} fresh_job;

typedef struct {
    fresh_job job;
    xfer_device_info device;
    xfer_kind host;
    size_t bytes;
} fresh_request;

/* The allocation is that of the pinned memory if there is any, else that of the device memory. */
typedef enum { STEP_ALLOCATE, STEP_UP, STEP_DOWN, STEPS } warm_step;

typedef struct {
    double start_up, after_driver;
    double first[STEPS], later[STEPS];
} fresh_seconds;

/* The medians over several processes of FRESH_WARM. */
typedef struct {
    xfer_kind host;
    size_t bytes; /* 0: there are none. */
    fresh_seconds seconds;
} warm_figures;

/* Runs the job in a new process, whose problem becomes this one's. */
bool fresh_run(const fresh_request *request, fresh_seconds *out);

/* The job itself, in that process. It releases nothing. */
void fresh_work(const fresh_request *request, fresh_seconds *out);

#endif
