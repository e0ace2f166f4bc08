/* A staged copy that is too small to cut up: the caller packs or unpacks all of it, and the driver
 * makes one copy, of any shape, from or to the ring. */
#include "core/copy/copy.h"
#include "core/device/device.h"
#include "core/staging/ring.h"

static xfer_status carry(const xf_run *run, const xf_copy *copy, xf_ring *ring)
{
    xf_host_side host = xf_copy_host_side(copy);
    xf_side side = host.side;
    xf_side device = xf_other_side(side);
    char *packed = ring->track.data;
    xf_copy leg = *copy;
    leg.side[side] = (xf_operand){.host = packed, .pinned = true};
    leg.layout = xf_layout_packed(&host.layout, side);
    xf_layout_pack(&host.layout, device);
    xf_layout_normalise(&host.layout, device);

    xf_run dma = {run->device, NULL, run->queue && !run->chained ? ring->stream : run->stream,
                  run->turn, .in_convoy = run->in_convoy};
    if (side == XF_SRC)
        xf_host_side_move(&host, packed, 0, host.layout.bytes, XF_CACHED);
    xfer_status status = xf_run_commands(&dma, &leg, XF_DIRECT, side == XF_DST ? &host : NULL);
    if (status != XFER_OK)
        return xf_ring_fail(ring, dma.in_convoy ? run->device->default_stream : dma.stream, status);
    if (side == XF_DST)
        xf_host_side_move(&host, packed, 0, host.layout.bytes, XF_CACHED);
    return XFER_OK;
}

xfer_status xf_run_parcel(xf_run *run, const xf_copy *copy, bool *done)
{
    size_t bytes = copy->layout.bytes;
    xf_ring *ring = xf_ring_hold(run->device, 0, bytes);
    *done = ring;
    if (!ring)
        return XFER_OK;
    xfer_status status = carry(run, copy, ring);
    xf_ring_let_go(ring);
    if (status == XFER_OK)
        xf_run_count(run, xf_copy_direction(copy), XF_STAGED, bytes);
    return status;
}
