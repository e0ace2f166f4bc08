/* Lending buffers of any kind to a kernel whose first argument is its output. */
#ifndef EXAMPLES_LEASES_H
#define EXAMPLES_LEASES_H

#include <xfer/xfer.h>

/* The kernel overwrites the first buffer and reads the others. On failure no lease is held. */
bool acquire_arguments(xfer_queue *queue, xfer_buffer *const *buffers, xfer_lease *out, int count);

/* Call it once the kernel is on the queue; the kernel need not have run. */
bool release_arguments(xfer_lease *leases, int count);

#endif
