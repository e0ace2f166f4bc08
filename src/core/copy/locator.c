#include "core/copy/locator.h"

#include "core/memory/buffer.h"
#include "core/memory/pins.h"

/* Drivers reserve the addresses of a discrete GPU's memory in multiples of 2 MiB, so a block of
 * that size with ordinary memory in it has no device memory. */
#define DISCRETE_GRANULE_LOG2 21
#define PAGE_LOG2 12

xf_place xf_place_of(const xf_operand *operand, const xfer_device *device)
{
    xf_address address;
    bool in_reach = (operand->on_device || xf_operand_in_reach(operand, device)) &&
                    xf_operand_address(operand, &address) == XFER_OK;
    return (xf_place){in_reach ? address : (xf_address){0},
                      (uintptr_t)operand->host,
                      operand->span.start,
                      operand->on_device,
                      operand->pinned,
                      in_reach};
}

void xf_locator_init(xf_locator *locator, const xfer_device *device)
{
    *locator = (xf_locator){device, .granule_log2 =
                                        device->profile.shared ? PAGE_LOG2 : DISCRETE_GRANULE_LOG2};
}

static bool has_read_only_pin(xf_range range)
{
    return xf_any_read_only_pins() && xf_pins_allow_write(range) != XFER_OK;
}

void xf_locator_learn(xf_locator *locator, const xfer_view *view, const xf_operand *operand)
{
    if (operand->allocation.bytes) {
        const xfer_buffer *buffer = operand->buffer;
        if (operand->bars || (buffer && (buffer->read_only || atomic_load(&buffer->leases))) ||
            has_read_only_pin(operand->allocation))
            return;
        size_t before = operand->span.start - operand->allocation.start;
        xf_place first = xf_place_of(operand, locator->device);
        xf_place_move(&first, -before);
        locator->known[locator->next++ % XF_COUNT(locator->known)] = (xf_known_allocation){
            view->buffer, {view->origin - before, operand->allocation.bytes}, first};
    } else if (operand->home.backend == XF_ANY) {
        uintptr_t granule = view->origin >> locator->granule_log2;
        /* Block 0 has the NULL pointer. */
        xf_range block = {granule << locator->granule_log2, xf_bit(locator->granule_log2)};
        /* An entry may run on into the next block. */
        if (granule && !xf_registry_overlaps(block) &&
            !has_read_only_pin((xf_range){block.start, block.bytes + XF_MOST_RECALLED}))
            locator->ordinary[granule % XF_COUNT(locator->ordinary)] = granule + 1;
    }
}
