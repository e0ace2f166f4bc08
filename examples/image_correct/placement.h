/* Times one frame at a time with its pixels in device, zero-copy and XFER_AUTO memory. */
#ifndef IMAGE_CORRECT_PLACEMENT_H
#define IMAGE_CORRECT_PLACEMENT_H

#include "backend.h"
#include "options.h"

/* Prints a table for each grid. Fails if any frame is wrong. It runs on the default device, which
 * `info` describes. */
bool placement_compare(const xfer_device_info *info, const backend *kernels, const image *tile,
                       const options *opts);

#endif
