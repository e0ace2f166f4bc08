/* A stand-in for the driver's own queued copy, on raw pointers and the application's stream. */
#ifndef XF_DROP_IN_H
#define XF_DROP_IN_H

#include "core/backend.h"

/* Finished with pageable memory on return. The backend has the raw calls, if it is built. */
xfer_status xf_drop_in_copy(xfer_backend backend, void *dst, const void *src, size_t bytes,
                            void *stream);

#endif
