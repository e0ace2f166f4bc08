/* INTERIM: goes with xfer/map.h. */
#include <xfer/xfer.h>

static _Thread_local xfer_lease open_maps[16];
static _Thread_local size_t count;

xfer_status xfer_map(xfer_view view, xfer_access access, void **out)
{
    xfer_status status = xfer_acquire(NULL, view, access, &open_maps[count]);
    *out = open_maps[count].ptr;
    count += status == XFER_OK;
    return status;
}

xfer_status xfer_unmap(xfer_view view)
{
    (void)view;
    return xfer_release(&open_maps[--count]);
}
