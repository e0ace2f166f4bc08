#ifndef XF_TUNING_H
#define XF_TUNING_H

#include "core/error.h"
#include "core/util.h"

typedef struct {
    _Atomic uint64_t last_pageable;
} xf_tuning;

/* Sets the device's profile too. */
void xf_tuning_open(xfer_device *device);
void xf_tuning_close(xfer_device *device);

/* The application has just waited for a queue, which is a fair moment for a probe. */
void xf_tuning_after_wait(xfer_device *device);

#endif
