/* The rows and pitch of a buffer. Pure. */
#ifndef XF_SHAPE_H
#define XF_SHAPE_H

#include "core/backend.h"

#include <xfer/buffer.h>

typedef struct {
    uint32_t axes; /* Of its view; 1 for a linear buffer. */
    size_t elem_size;
    xfer_dim3 extent;
    size_t row_pitch;
} xf_shape;

/* Works out the shape and the bytes to allocate, or refuses the desc. */
xfer_status xf_shape_of(const xfer_buffer_desc *desc, const xf_caps *caps, xf_shape *shape,
                        size_t *bytes);

#endif
