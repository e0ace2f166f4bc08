/* Which devices exist. Drivers are loaded only as far as a question needs. */
#ifndef XF_DISCOVERY_H
#define XF_DISCOVERY_H

#include "core/device/config.h"

/* The device of that name or, where the choice is open, the best that fits it. Not opened. */
xfer_status xf_discover(xf_choice choice, xfer_device **out);

/* The device that the application selected on this thread through its driver, if there is one
 * within `backend`, which may be XF_ANY, and its native context. */
bool xf_discover_current(int backend, xf_choice *out, void **context);

#endif
