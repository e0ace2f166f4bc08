/* Giving the holder of a lease a way to its bytes: in place, by the driver's map, or through a
 * shadow. */
#ifndef XF_REACH_H
#define XF_REACH_H

#include "core/access/lease.h"

/* `memory` is the lease's buffer, or the side of it that has been made ready. Sets the public
 * fields of `out`. */
xfer_status xf_reach_open(xf_lease *lease, xfer_buffer *memory, xfer_lease *out);

/* Copies the shadow of a lease for writing back. */
xfer_status xf_reach_write_back(const xf_lease *lease);

/* Undoes the driver's map, if the lease has one. */
xfer_status xf_reach_unmap(const xf_lease *lease, xfer_buffer *memory);

/* Call once the lease has left its buffer's list. */
void xf_reach_free_shadow(const xf_lease *lease);

#endif
