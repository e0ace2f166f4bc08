/* Claims on the application's host memory, by pins and wrapped buffers. */
#ifndef XF_PINS_H
#define XF_PINS_H

#include "core/memory/registry.h"
#include "core/util.h"

#include <xfer/wrap.h>

typedef struct xf_claim xf_claim;

/* Refuses a bad desc. Takes a reference on its device. */
xfer_status xf_memory_desc_open(const xfer_memory_desc *desc, xfer_device **out);

/* For a wrapped buffer that is not empty. On a backend that locks memory, all of it is then in one
 * registration, which stays as it is until the claim is dropped. */
xfer_status xf_claim_take(xfer_device *device, const xfer_memory_desc *desc, xf_claim **out);

/* May wait for the device. During a graph capture it is put off until xf_returns_collect(). */
void xf_claim_drop(xf_claim *claim);

/* Refuses a write to bytes that are pinned or wrapped read-only. */
xfer_status xf_pins_allow_write(xf_range span);

extern atomic_size_t xf_read_only_pin_count;

/* Without any, there is no need to ask. */
static inline bool xf_any_read_only_pins(void)
{
    return atomic_load_explicit(&xf_read_only_pin_count, memory_order_relaxed) != 0;
}

#endif
