/* The names in events: libxfer's own, and those that the application gives. */
#include "core/trace/event.h"
#include "core/util.h"

#include <string.h>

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

const char *xf_event_type_name(xfer_event_type type)
{
    static const char *const names[] = {"span", "copy",  "batch",   "fill",    "allocate",   "free",
                                        "wait", "setup", "warning", "copying", "pool shrink"};
    return names[type];
}

void xf_name_copy(char out[XFER_MAX_NAME], const char *name)
{
    size_t length = name ? strnlen(name, XFER_MAX_NAME - 1) : 0;
    /* A character of UTF-8 has up to three bytes that continue it. */
    for (size_t back = 0; back < 3 && length && (name[length] & 0xc0) == 0x80; back++)
        length--;
    memcpy(out, length ? name : "", length);
    out[length] = '\0';
}
