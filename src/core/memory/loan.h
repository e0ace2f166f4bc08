/* Buffers over memory that libxfer does not own. Each looks like the one block of a slab of its
 * own, but is in no pool, and no raw pointer leads to it. */
#ifndef XF_LOAN_H
#define XF_LOAN_H

#include "core/memory/foreign.h"
#include "core/memory/returns.h"

/* Makes a buffer, which takes over the reference in a handle even on failure. `identity` is the
 * address that stands for its first byte. */
xfer_status xf_loan_create(xfer_device *device, const xf_wrapped *wrapped, uintptr_t identity,
                           xfer_buffer **out);

/* Refuses a device that is not of `backend`. */
xfer_status xf_loan_of_handle(xfer_backend backend, xfer_device *device, void *handle,
                              xfer_buffer **out);

/* Has the return made after the buffer's last use. */
void xf_loan_owe(xfer_buffer *buffer, xf_return *due);

/* For a buffer that has lost its last reference. May wait for the device. */
void xf_loan_end(xfer_buffer *buffer);

#endif
