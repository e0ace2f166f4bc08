/* The public names of directions and one-time costs. */
#include "core/util.h"

#include <xfer/trace.h>

const char *xfer_direction_name(xfer_direction direction)
{
    static const char *const names[] = {"upload", "download", "on-device", "on-host"};
    return (size_t)direction < XF_COUNT(names) ? names[direction] : "unknown";
}

const char *xfer_setup_name(xfer_setup setup)
{
    static const char *const names[] = {"driver load", "context",       "kernel build",
                                        "pool growth", "ring creation", "probes"};
    return (size_t)setup < XF_COUNT(names) ? names[setup] : "unknown";
}
