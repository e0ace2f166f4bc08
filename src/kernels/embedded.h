/* kernels.cl as the build embeds it. */
#ifndef XF_EMBEDDED_H
#define XF_EMBEDDED_H

#include "core/backend.h"

/* With launch.h before it. */
extern const unsigned char xf_kernels_source[];
extern const size_t xf_kernels_source_bytes;

/* Empty in a build without nvcc. */
extern const unsigned char xf_kernels_fatbin[];
extern const size_t xf_kernels_fatbin_bytes;

static inline const char *xf_kernel_name(xf_kernel kernel)
{
#define XF_NAME(name) #name,
    static const char *const names[] = {XF_KERNELS(XF_NAME)};
#undef XF_NAME
    return names[kernel];
}

#endif
