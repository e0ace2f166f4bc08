/* The application's side: its own driver calls on the fixture's device, which must not be the
 * host. A stream is a CUstream or a cl_command_queue. Drivers are loaded at run time. */
#ifndef TEST_APP_H
#define TEST_APP_H

#include "checks.h"

typedef struct {
    void (*start)(xfer_device *device);
    void (*stop)(void);

    void *(*stream_of)(xfer_queue *queue);
    /* One that libxfer has never seen, and that orders with no other. */
    void *(*own_stream)(void);
    /* Another such stream, for the rest of the test. NULL on OpenCL. */
    void *(*new_stream)(void);
    void (*finish)(void *stream);

    /* These queue work. On CUDA, a transfer may wait unless `host` is pinned. */
    void (*upload)(void *stream, xfer_buffer *buffer, const void *host, size_t bytes);
    void (*download)(void *stream, void *host, xfer_buffer *buffer, size_t bytes);
    /* Runs `function` on another thread in the stream's order, holding up later work meanwhile. */
    void (*call_on_host)(void *stream, void (*function)(void *), void *argument);
} app_backend;

extern const app_backend app_on_cuda, app_on_opencl;

#endif
