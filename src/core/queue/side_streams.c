#include "core/queue/side_streams.h"

#include "core/device/device.h"

/* The first of several threads to arrive cannot know of the others, so a meeting is remembered. */
#define REMEMBERED_CALLS 256

xf_seat xf_seat_take(xfer_device *device)
{
    xf_side_streams *side = &device->side_streams;
    uint64_t taken = atomic_load_explicit(&side->taken, memory_order_relaxed);
    unsigned index = 0;
    do {
        index = xf_lowest_bit(~taken);
        if (index == XF_SEATS || !device->default_stream)
            return (xf_seat){0};
    } while (!atomic_compare_exchange_weak(&side->taken, &taken, taken | xf_bit(index)));

    xf_seat seat = {xf_bit(index), NULL};
    unsigned crowded =
        taken ? REMEMBERED_CALLS : atomic_load_explicit(&side->crowded, memory_order_relaxed);
    if (!crowded)
        return seat;
    atomic_store_explicit(&side->crowded, crowded - 1, memory_order_relaxed);
    if (side->streams[index] ||
        device->ops->stream_create(device->context, true, &side->streams[index]) == XFER_OK)
        seat.stream = side->streams[index];
    return seat;
}

void xf_seat_leave(xfer_device *device, xf_seat seat)
{
    if (seat.bit)
        atomic_fetch_and(&device->side_streams.taken, ~seat.bit);
}

void xf_side_streams_close(xfer_device *device)
{
    xf_side_streams *side = &device->side_streams;
    for (size_t i = 0; i < XF_SEATS; i++)
        if (side->streams[i])
            device->ops->stream_destroy(device->context, side->streams[i]);
    *side = (xf_side_streams){0};
}
