/* The application's own driver calls, from any actor. A stream is a CUstream or a
 * cl_command_queue, and device memory is given as a lease would give it. */
#ifndef STRESS_RAW_H
#define STRESS_RAW_H

#include "actor.h"

typedef struct {
    /* After the fixture has opened the device. */
    void (*start)(void);
    void (*stop)(void);

    void *(*stream_of)(xfer_queue *queue);
    /* Queues a kernel that copies. */
    void (*launch)(void *stream, xfer_lease dst, xfer_lease src, size_t bytes);

    xfer_lease (*allocate)(size_t bytes);
    void (*release)(xfer_lease memory);
    /* Sends `bytes` up to `first`, has the kernel copy them to `second`, and brings those down to
     * `to`. It waits, in one of the ways that the driver has. */
    void (*round_trip)(void *to, xfer_lease second, xfer_lease first, const void *from,
                       size_t bytes);

    /* By all its users; 0 where the driver cannot tell. */
    size_t (*device_bytes_in_use)(void);
} raw_driver;

extern const raw_driver raw_cuda, raw_opencl;

enum { RAW_GROUPS = 32, RAW_GROUP_THREADS = 256 };

#endif
