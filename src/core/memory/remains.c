#include "core/memory/remains.h"

#include "core/trace/labels.h"

#include <stdio.h>
#include <stdlib.h>

#define KEPT 4096

void xf_remains_keep(xfer_buffer *buffer)
{
    static _Atomic(xfer_buffer *) latest[KEPT];
    static atomic_size_t next;
    atomic_store(&buffer->refs, 0);
    xfer_buffer *oldest = atomic_exchange(&latest[atomic_fetch_add(&next, 1) % KEPT], buffer);
    if (oldest)
        free(oldest->label);
    free(oldest);
}

xfer_status xf_remains_report(const xfer_buffer *buffer)
{
    const char *name = xf_label_name(buffer);
    xf_error_set("double free of the %s buffer \"%s\" of %zu bytes", xfer_kind_name(buffer->kind),
                 *name ? name : "(no name)", buffer->bytes);
    (void)fprintf(stderr, "libxfer: %s\n", xfer_last_error());
    return XFER_ERROR_INVALID;
}
