/* A lane takes one frame at a time through the device, with libxfer. Lanes share nothing, so with
 * a thread each, one uploads while another computes and a third downloads. */
#ifndef IMAGE_CORRECT_LANE_H
#define IMAGE_CORRECT_LANE_H

#include "backend.h"

typedef struct {
    const backend *backend;
    xfer_queue *queue;
    xfer_buffer *args[ARG_COUNT];
} lane;

/* Close the lane even if this fails. */
bool lane_open(lane *out, xfer_device *device, const backend *kernels, const correction *c);

/* Both images have the correction's size. `out` is complete on return. */
bool lane_correct(const lane *l, image *out, const image *in);

/* Does nothing to a zeroed lane. */
void lane_close(lane *l);

#endif
