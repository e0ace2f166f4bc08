/* Stands between the benchmark and xfer_copy, and misbehaves as $FAULT says. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xfer/xfer.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chose these names. */
xfer_status __real_xfer_copy(xfer_view dst, xfer_view src);
xfer_status __wrap_xfer_copy(xfer_view dst, xfer_view src);

static bool fault_is(const char *name)
{
    const char *fault = getenv("FAULT");
    return fault && strcmp(fault, name) == 0;
}

static xfer_view without_last_byte(xfer_view view)
{
    return xfer_view_crop(view, (xfer_dim3){0, 0, 0}, (xfer_dim3){view.extent[0] - 1, 1, 1});
}

xfer_status __wrap_xfer_copy(xfer_view dst, xfer_view src)
{
    static unsigned calls;
    calls++;
    if (fault_is("last-byte"))
        return __real_xfer_copy(without_last_byte(dst), without_last_byte(src));
    if (fault_is("stale") && calls == 3) /* Leaves what an earlier, correct copy wrote. */
        return XFER_OK;
    if (fault_is("slow"))
        usleep(100 * 1000);
    return __real_xfer_copy(dst, src);
}
/* NOLINTEND(bugprone-reserved-identifier) */
