/* The most of a layout that one 2D or 3D driver copy can take. Pure. */
#ifndef XF_RECT_H
#define XF_RECT_H

#include "core/backend.h"
#include "core/view/layout.h"

typedef struct {
    xf_rect rect;
    uint64_t axes; /* Those that it covers, as a mask. With none, it is one run. */
} xf_rect_cover;

xf_rect_cover xf_rect_of(const xf_layout *layout, size_t max_pitch);

#endif
