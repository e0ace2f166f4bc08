/* The part of the program that talks to CUDA or OpenCL itself: it launches the kernel on libxfer's
 * buffers, and it is the textbook version that does without libxfer. */
#ifndef IMAGE_CORRECT_BACKEND_H
#define IMAGE_CORRECT_BACKEND_H

#include "backends.h"
#include "image.h"
#include "kernel.h"

#include <xfer/xfer.h>

/* The kernel's arguments, in order. */
enum { ARG_OUT, ARG_IN, ARG_CORRECTION, ARG_COUNT };

typedef struct {
    unsigned groups, threads; /* Blocks or work-groups, and the threads in each. */
} grid;

/* A thread for each pixel. */
static inline grid full_grid(const image *frame)
{
    grid full = {(frame->width * frame->height + GROUP_SIZE - 1) / GROUP_SIZE, GROUP_SIZE};
    return full;
}

/* A backend serves one device, and one textbook version, at a time. Each close is called even if
 * its open failed. */
struct backend {
    /* Gets the kernel ready on the device. Either may be NULL. */
    bool (*open)(xfer_device *device, const xfer_device_info *info);
    void (*close)(void);

    /* Puts the kernel on the queue, on which the arguments are acquired. Several threads may call
     * it at once. */
    bool (*launch)(xfer_queue *queue, const xfer_lease args[ARG_COUNT], grid shape);

    const char *textbook_copies; /* What it copies with, for the report. */
    bool (*textbook_open)(const correction *c, size_t frame_bytes);
    bool (*textbook_correct)(image *out, const image *in);
    void (*textbook_close)(void);
};

extern const backend host_backend;

#endif
