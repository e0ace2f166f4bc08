/* What the interop headers hand out and take in. Each refuses a handle that is not of `backend`. */
#ifndef XF_NATIVE_H
#define XF_NATIVE_H

#include "core/backend.h"

/* `out` points to a pointer of any object type. */
xfer_status xf_native_of_device(xfer_backend backend, xfer_device *device, xf_native which,
                                void *out);
xfer_status xf_native_of_queue(xfer_backend backend, xfer_queue *queue, void *out);
/* The buffer's window where the backend has windows, else its device address. */
xfer_status xf_native_of_buffer(xfer_backend backend, xfer_buffer *buffer, void *out);
xfer_status xf_native_of_fence(xfer_backend backend, xfer_fence *fence, void *out);

xfer_status xf_wrap_context(xfer_backend backend, void *context, void *native_device,
                            xfer_device **out);
xfer_status xf_wrap_stream(xfer_backend backend, void *stream, xfer_queue **out);
xfer_status xf_wrap_event(xfer_backend backend, xfer_device *device, void *event, xfer_fence **out);

#endif
