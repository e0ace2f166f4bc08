/* PNG files, through libpng. */
#ifndef IMAGE_CORRECT_PNG_FILE_H
#define IMAGE_CORRECT_PNG_FILE_H

#include "image.h"

/* Reads any PNG as 8-bit sRGB with straight alpha. A file that states no gamma counts as sRGB,
 * whatever its depth. */
bool load_png(image *out, const char *path);

/* A file that is already at `path` is replaced only once the new one is complete. */
bool save_png(const image *img, const char *path);

#endif
