#include "leasing.h"

xfer_lease acquire(xfer_queue *queue, xfer_view view, xfer_access access)
{
    xfer_lease lease;
    assert_ok(xfer_acquire(queue, view, access, &lease));
    require(lease.ptr || lease.handle);
    return lease;
}

void release(xfer_lease lease)
{
    assert_ok(xfer_release(&lease));
}
