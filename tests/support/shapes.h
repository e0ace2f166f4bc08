/* Random views, made with the public helpers. */
#ifndef TEST_SHAPES_H
#define TEST_SHAPES_H

#include "model.h"

/* Without kernels, a flip or a transpose takes a driver call for each row or element. A CUDA stream
 * holds this many without making the caller wait. */
#define FEW_CALLS 128

/* A volume without padding, in no memory yet. */
xfer_view packed(size_t elem_size, xfer_dim3 extent);

/* Two views that can be copied, in no memory yet. */
typedef struct {
    xfer_view dst, src;
    size_t grain; /* Their pitches are padded by multiples of this. */
} view_pair;

/* Of 1 to 6 axes, and from a fraction of `bytes` up to that or one element. Where the device is
 * left to the driver's copies, those of more than `most_calls` elements are plain boxes. */
view_pair random_views(size_t bytes, size_t most_calls);

/* Gives the view new memory of whole pages, and puts it at either end or in between. */
region place_at_random(xfer_view view, size_t grain, memory_sort sort);

/* One of those that exist on the device. */
memory_sort random_sort(void);

#endif
