/* Whether views share bytes. Pure, and bounded in time. The views are good and not empty. */
#ifndef XF_OVERLAP_H
#define XF_OVERLAP_H

#include "core/view/view.h"

/* Refuses a view that names a byte twice. */
xfer_status xf_check_distinct(const xfer_view *view);

/* Refuses views with a byte in common. Each address is that of the view's lowest byte. The answer
 * is exact for crops and steps of one layout; otherwise the search may give up, and refuse. */
xfer_status xf_check_disjoint(const xfer_view *a, uintptr_t a_low, const xfer_view *b,
                              uintptr_t b_low);

#endif
