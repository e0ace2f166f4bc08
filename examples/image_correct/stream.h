/* Times a stream of frames in malloc memory: the textbook version, then libxfer. */
#ifndef IMAGE_CORRECT_STREAM_H
#define IMAGE_CORRECT_STREAM_H

#include "backend.h"
#include "options.h"

/* Prints both rates and their ratio. Fails if either version gives a wrong frame. */
bool stream_compare(xfer_device *device, const backend *kernels, const image *tile,
                    const options *opts);

#endif
