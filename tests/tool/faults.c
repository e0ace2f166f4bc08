/* Stands between the benchmark and libxfer's copies, and misbehaves as $FAULT says. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xfer/xfer.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chose these names. */
xfer_status __real_xfer_copy(xfer_view dst, xfer_view src);
xfer_status __wrap_xfer_copy(xfer_view dst, xfer_view src);
xfer_status __real_xfer_copy_with(const xfer_copy_desc *desc, xfer_view dst, xfer_view src);
xfer_status __wrap_xfer_copy_with(const xfer_copy_desc *desc, xfer_view dst, xfer_view src);

static bool fault_is(const char *name)
{
    const char *fault = getenv("FAULT");
    return fault && strcmp(fault, name) == 0;
}

static xfer_view with_width(xfer_view view, size_t width)
{
    view.extent[0] = width;
    return view;
}

xfer_status __wrap_xfer_copy(xfer_view dst, xfer_view src)
{
    static unsigned calls;
    calls++;
    size_t width = dst.extent[0];
    if (fault_is("last-byte"))
        return __real_xfer_copy(with_width(dst, width - 1), with_width(src, width - 1));
    if (fault_is("overrun"))
        return __real_xfer_copy(with_width(dst, width + 1), with_width(src, width + 1));
    if (fault_is("upside-down"))
        return __real_xfer_copy(dst, xfer_view_flip(src, 1));
    if (fault_is("stale") && calls == 3) /* Leaves what an earlier, correct copy wrote. */
        return XFER_OK;
    if (fault_is("slow"))
        usleep(100 * 1000);
    return __real_xfer_copy(dst, src);
}

xfer_status __wrap_xfer_copy_with(const xfer_copy_desc *desc, xfer_view dst, xfer_view src)
{
    size_t width = dst.extent[0] - fault_is("last-byte");
    if (fault_is("bad-choice") && desc->strategy == XFER_STRATEGY_AUTO)
        usleep(5 * 1000);
    return __real_xfer_copy_with(desc, with_width(dst, width), with_width(src, width));
}
/* NOLINTEND(bugprone-reserved-identifier) */
