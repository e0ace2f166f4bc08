/* The part of the program that talks to CUDA or OpenCL itself. */
#ifndef HALO_MPI_BACKEND_H
#define HALO_MPI_BACKEND_H

#include "backends.h"
#include "box.h"
#include "kernel.h"

/* The arguments of step_box() that follow its two fields. */
typedef struct {
    unsigned row, slice, first, width, height, cells;
} step_arguments;

/* The driver's own copies between boxes of a field and packed host memory, one for each face. */
typedef struct {
    xfer_queue *queue; /* Idle. */
    xfer_buffer *field;
    const xfer_buffer_layout *layout;
    const box *boxes;
    float *const *host;
    bool upload;
} driver_copies;

/* A backend serves one device at a time, on one thread. */
struct backend {
    /* Gets the kernel ready on the device. Close may be NULL, and is called even if open failed. */
    bool (*open)(xfer_device *device, const xfer_device_info *info);
    void (*close)(void);

    /* Starts the kernel on the queue. */
    bool (*launch)(xfer_queue *queue, xfer_buffer *present, xfer_buffer *other,
                   const step_arguments *arguments);

    /* Whether one queue may write cells of a buffer while another queue uses other cells of it. */
    bool queues_share_buffers;

    /* For the comparison. The copies are complete on return. */
    bool (*copy_faces)(const driver_copies *copies);
    const char *copy_call;
};

static inline unsigned groups_for(const step_arguments *arguments)
{
    return (arguments->cells + GROUP_THREADS - 1) / GROUP_THREADS;
}

#endif
