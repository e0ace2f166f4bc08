/* Host access to a buffer of any kind. */
#ifndef XFER_MAP_H
#define XFER_MAP_H

#include <xfer/access.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Gives the host a pointer to the first element of a view of a buffer, after waiting like a
 *  blocking copy; the view's strides lead to the others. Host memory is mapped in place, and a
 *  discrete device's through a pinned copy of the view's span. An empty view gives NULL.
 *
 *  Maps are counted. Until they are undone, a copy, fill or map that would write bytes mapped for
 *  reading, or touch bytes mapped for writing, is refused with XFER_ERROR_BUSY; your kernels must
 *  keep to the same rule. A strided view counts from its lowest byte to its highest. Zero-copy
 * memory without XFER_FEATURE_ZERO_COPY_POINTER conflicts as a whole buffer. */
XFER_API xfer_status xfer_map(xfer_view view, xfer_access access, void **out);

/** Undoes one xfer_map() of the same view. On return, what was written is visible to every queue.
 *  If that fails, the mapping stays. */
XFER_API xfer_status xfer_unmap(xfer_view view);

#ifdef __cplusplus
}
#endif

#endif
