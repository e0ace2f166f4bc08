/* What the subjects on acquiring and XFER_AUTO share. */
#ifndef CONFORMANCE_LEASING_H
#define CONFORMANCE_LEASING_H

#include "subjects.h"

xfer_lease acquire(xfer_queue *queue, xfer_view view, xfer_access access);
void release(xfer_lease lease);

/* An XFER_AUTO buffer that lasts until the test ends. */
xfer_buffer *new_auto(xfer_buffer_desc desc);
xfer_placement placement_of(xfer_buffer *buffer);

bool is_discrete(void);

/* All that libxfer has copied on the device so far. */
uint64_t bytes_moved(void);

/* Moves the elements of `view` between a lease on it and packed `bytes`, without libxfer. With a
 * queue it stands for a kernel, and `bytes` is pinned. */
void transfer(xfer_queue *queue, xfer_lease lease, xfer_view view, uint8_t *bytes, bool writes);

/* These acquire, transfer and release. With a queue, they do not wait. */
void write_noise(xfer_queue *queue, xfer_view view, size_t seed);
const uint8_t *read_view(xfer_queue *queue, xfer_view view);

#endif
