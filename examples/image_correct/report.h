/* Errors are printed where they happen and travel upwards as `false`. */
#ifndef IMAGE_CORRECT_REPORT_H
#define IMAGE_CORRECT_REPORT_H

#include <stdio.h>
#include <xfer/xfer.h>

/* Prints a line on stderr, from a literal format and at least one value, and is false. */
#define FAIL(format, ...) (fprintf(stderr, "image_correct: " format "\n", __VA_ARGS__), false)

static inline bool xfer_ok(xfer_status status)
{
    return status == XFER_OK || FAIL("%s", xfer_last_error());
}

#endif
