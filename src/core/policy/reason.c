#include "core/policy/reason.h"

/* Beyond this multiple of the latency, a copy is no longer small. */
#define SMALL 4

static const char *for_direct(const xf_profile *profile, const xf_request *request, float ns)
{
    bool small = ns < SMALL * xf_figure_for(profile->figures, XF_LATENCY, request->direction);
    if (!request->layout->axes && !request->pageable)
        return request->direction == XF_ON_DEVICE
                   ? "The bytes are contiguous and stay on the device, so one driver copy is all "
                     "it "
                     "takes."
                   : "The bytes are contiguous and the host side is pinned, so one DMA moves them "
                     "at the link's rate.";
    if (small)
        return "The copy is so small that any other route would cost more to start than it saves.";
    if (profile->shared)
        return "The device shares the host's memory, so staging would only add a second copy.";
    if (request->pageable)
        return "The driver moves this pageable memory as fast as the threads here could stage it.";
    return "The rows are long enough for the driver's own 2D copy to keep up with any other route.";
}

const char *xf_reason_for(const xf_profile *profile, const xf_request *request,
                          const xf_routes *routes, xfer_strategy strategy)
{
    switch (strategy) {
    case XF_DIRECT:
        return for_direct(profile, request, routes->by[XF_DIRECT].ns);
    case XF_STAGED:
        if (routes->by[XF_STAGED].parcel)
            return "The copy is small, and one pass through a pinned ring is quicker than the "
                   "driver's route for this memory.";
        return request->layout->axes
                   ? "The driver pays for every row, so threads pack the host side through a "
                     "pinned ring while DMA moves it in long chunks."
                   : "The host side is pageable, and threads stream it through a pinned ring "
                     "faster than the driver's own staging does.";
    case XF_KERNEL:
        return request->direction == XF_ON_DEVICE
                   ? "One kernel rearranges these rows faster than the driver copies them."
                   : "The driver pays for every row, while one kernel reaches the pinned memory "
                     "straight across the link.";
    case XF_RELAYED:
        return request->barred
                   ? "The buffer's flags forbid host access, so the bytes go by way of scratch "
                     "memory."
                   : "The device side is strided or in another order, so the bytes cross the link "
                     "packed and are rearranged on the device.";
    default:
        return "Both sides are host memory, so threads copy it.";
    }
}

const char *xf_reason_against(const xf_profile *profile, const xf_request *request,
                              xfer_strategy strategy)
{
    if (request->direction == XF_ON_HOST)
        return "both sides are host memory";
    if (request->barred)
        return "the buffer's flags forbid host access";
    if (strategy == XF_CPU)
        return "it has a side on the device";
    if (strategy == XF_KERNEL)
        return !request->layout->axes ? "the bytes are contiguous"
               : !request->kernels ? "libxfer's kernels are not loaded, or may not touch the buffer"
                                   : "kernels cannot address its host side";
    if (request->direction == XF_ON_DEVICE)
        return "it stays on the device";
    if (strategy == XF_RELAYED)
        return "its device side is already contiguous, and in the host side's order";
    if (!profile->rings)
        return "XFER_STAGING_MIB is 0";
    return request->layout->axes
               ? "its device side is not contiguous, nor a small pageable copy's one box"
               : "its host side is already contiguous and pinned";
}

const char *xfer_strategy_name(xfer_strategy strategy)
{
    static const char *const names[XF_STRATEGIES] = {"auto",   "direct",  "staged",
                                                     "kernel", "relayed", "cpu"};
    return (unsigned)strategy < XF_STRATEGIES ? names[strategy] : "unknown";
}
