/* What core asks of a backend about memory that the application made. The rules of backend.h
 * hold. */
#ifndef XF_FOREIGN_H
#define XF_FOREIGN_H

#include "core/backend.h"
#include "core/memory/registry.h"

/* Routes that an application's object may rule out. */
enum {
    XF_BARS_UPLOADS = 1 << XF_UPLOAD, /* The driver's; a copy within the device still works. */
    XF_BARS_DOWNLOADS = 1 << XF_DOWNLOAD,
    XF_BARS_KERNELS = 1 << 2 /* libxfer's own. */
};

typedef struct {
    xf_memory memory; /* A handle is a window, and comes with a reference. */
    unsigned bars;
    bool shared;   /* Kernels work on the host's bytes. */
    bool pageable; /* The host pointer is not page-locked. */

    /* For a native object: the allocation that it is part of, and where. */
    void *root;
    size_t root_bytes, offset;
} xf_wrapped;

/* A backend has either the first three, or the last two. */
typedef struct xf_foreign_ops {
    /* Page-locks exactly these bytes, for all of the backend's devices. XFER_ERROR_UNSUPPORTED
     * means that the driver will not take some of them, perhaps because it has them already.
     * Unlocking may wait for running kernels. */
    xfer_status (*lock)(xf_context *context, xf_range range, bool writable);
    void (*unlock)(xf_context *context, uintptr_t start);
    /* Where kernels find a locked byte. */
    xfer_status (*address_of)(xf_context *context, uintptr_t locked, uintptr_t *out);

    /* Core has set the memory's kind, bytes and host. `host` is cleared if it does not last. */
    xfer_status (*wrap_host)(xf_context *context, const xf_caps *caps, bool read_only,
                             xf_wrapped *out);
    /* Refuses an object that is no buffer of this context. */
    xfer_status (*wrap_handle)(xf_context *context, void *handle, xf_wrapped *out);
} xf_foreign_ops;

#endif
