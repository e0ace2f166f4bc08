/* Errors are printed where they happen and travel upwards as `false`. */
#ifndef EXAMPLES_REPORT_H
#define EXAMPLES_REPORT_H

#include <errno.h>
#include <stdio.h>
#include <xfer/xfer.h>

/* Prints a line on stderr, from a literal format and at least one value, and is false. */
#define FAIL(format, ...)                                                                          \
    (fprintf(stderr, "%s: " format "\n", program_invocation_short_name, __VA_ARGS__), false)

static inline bool xfer_ok(xfer_status status)
{
    return status == XFER_OK || FAIL("%s", xfer_last_error());
}

#endif
