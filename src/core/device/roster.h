/* The process's open devices, and the settings that they share. device.h has the ways to find and
 * walk them. */
#ifndef XF_ROSTER_H
#define XF_ROSTER_H

#include "core/device/device.h"

/* A device joins before it starts, and leaves after it has stopped. The first to join reads the
 * environment, and the last to leave stops the workers. */
xfer_status xf_roster_join(xf_config *out);
void xf_roster_leave(void);

/* Between these, it can be found. */
void xf_roster_add(xfer_device *device);
void xf_roster_remove(const xfer_device *device);

/* What XFER_DEFAULT_DEVICE names. */
xfer_status xf_roster_named(xf_choice *out);

/* The earliest open device of a backend, which may be XF_ANY; or NULL. Takes no reference. */
xfer_device *xf_roster_earliest(int backend);

/* Waits while other threads' walks are all that keeps the device open. */
void xf_roster_outlast_visits(xfer_device *device);

#endif
