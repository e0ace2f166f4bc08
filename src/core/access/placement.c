#include "core/access/placement.h"

#include "core/util.h"

/* Where pinning is slow, one pass does not repay it. After this many such buffers more are likely
 * to follow, and to find the memory in the pool. */
#define ONCE_BUFFERS_BEFORE_PINNING 8

static xfer_placement placed(xfer_kind host, xfer_kind device, const char *reason)
{
    return (xfer_placement){.host = host, .device = device, .reason = reason};
}

static bool has_room(const xf_caps *caps, xfer_kind kind, const xf_need *need)
{
    const xf_supply *supply = kind == XFER_PINNED ? &need->pinned : &need->zero_copy;
    return caps->source[kind] != XF_SOURCE_NONE && need->bytes <= supply->room &&
           (!caps->max_pinned_bytes || need->bytes <= caps->max_pinned_bytes);
}

/* Adopting pages costs about as much as touching them, which pageable memory needs too. */
static bool pinning_pays(const xf_caps *caps, xfer_kind kind, const xf_need *need)
{
    const xf_supply *supply = kind == XFER_PINNED ? &need->pinned : &need->zero_copy;
    return !need->use.once || caps->source[kind] != XF_SOURCE_DRIVER ||
           need->bytes <= supply->cached || need->earlier_once >= ONCE_BUFFERS_BEFORE_PINNING;
}

static const char *reason_to_work_in_place(const xf_caps *caps, const xf_need *need)
{
    xfer_use use = need->use;
    if (!(caps->info.features & XFER_FEATURE_ZERO_COPY_POINTER) ||
        !has_room(caps, XFER_ZERO_COPY, need) || !pinning_pays(caps, XFER_ZERO_COPY, need))
        return NULL;
    if (use.device == XFER_DEVICE_READS_ONCE && use.host != XFER_HOST_READS)
        return "Kernels read each byte once, so they take it straight from host memory.";
    if (use.device == XFER_DEVICE_WRITES_ONCE && use.host != XFER_HOST_WRITES)
        return "Kernels write each byte once, so they put it straight into host memory.";
    return NULL;
}

static xfer_placement place_pair(const xf_caps *caps, const xf_need *need)
{
    if (!has_room(caps, XFER_PINNED, need))
        return placed(XFER_PAGEABLE, XFER_DEVICE,
                      "Kernels get device memory, and the host's copy is pageable because the "
                      "pinned pool has no room.");
    if (!pinning_pays(caps, XFER_PINNED, need))
        return placed(XFER_PAGEABLE, XFER_DEVICE,
                      "Kernels get device memory, and the host's copy is pageable because pinning "
                      "would cost more than one pass saves.");
    if (need->use.device == XFER_DEVICE_READS_OFTEN)
        return placed(XFER_PINNED, XFER_DEVICE,
                      "Kernels read it repeatedly, so it crosses the link once, from pinned memory "
                      "to the device's.");
    return placed(XFER_PINNED, XFER_DEVICE,
                  "Kernels get device memory, and the host gets a pinned copy, which crosses the "
                  "link at full speed.");
}

xfer_placement xf_placement_for(const xf_caps *caps, const xf_need *need)
{
    if (!xf_has_driver(caps))
        return placed(XFER_PAGEABLE, XFER_PAGEABLE,
                      "The host is the device, so ordinary memory serves both.");
    if ((caps->info.features & XFER_FEATURE_SHARED_MEMORY) && has_room(caps, XFER_ZERO_COPY, need))
        return placed(XFER_ZERO_COPY, XFER_ZERO_COPY,
                      "The device shares the host's memory, so one allocation serves both.");
    if (need->use.host == XFER_HOST_NEVER)
        return placed(XFER_DEVICE, XFER_DEVICE,
                      "The host never touches it, so it is in device memory alone.");
    const char *reason = reason_to_work_in_place(caps, need);
    return reason ? placed(XFER_ZERO_COPY, XFER_ZERO_COPY, reason) : place_pair(caps, need);
}
