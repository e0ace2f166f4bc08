/* The part of the program that talks to CUDA or OpenCL itself. */
#ifndef MATMUL_BACKEND_H
#define MATMUL_BACKEND_H

#include "backends.h"
#include "kernel.h"

#include <xfer/xfer.h>

/* C = A * B, in the order of the kernel's arguments. */
enum { C, A, B, MATRICES };

struct backend {
    /* Gets the kernel ready on the device. Close may be NULL, and is called even if open failed. */
    bool (*open)(xfer_device *device, const xfer_device_info *info);
    void (*close)(void);

    /* Puts the kernel on the queue, on which the matrices are acquired. */
    bool (*launch)(xfer_queue *queue, const xfer_lease matrices[MATRICES], unsigned size);
};

static inline unsigned tiles_over(unsigned size)
{
    return (size + TILE - 1) / TILE;
}

#endif
