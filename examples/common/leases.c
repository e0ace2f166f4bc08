#include "leases.h"

#include "report.h"

bool acquire_arguments(xfer_queue *queue, xfer_buffer *const *buffers, xfer_lease *out, int count)
{
    for (int i = 0; i < count; i++) {
        xfer_access access = i == 0 ? XFER_DISCARD : XFER_READ;
        if (!xfer_ok(xfer_acquire(queue, xfer_view_of(buffers[i]), access, &out[i]))) {
            release_arguments(out, i);
            return false;
        }
    }
    return true;
}

bool release_arguments(xfer_lease *leases, int count)
{
    bool ok = true;
    for (int i = 0; i < count; i++)
        ok = xfer_ok(xfer_release(&leases[i])) && ok;
    return ok;
}
