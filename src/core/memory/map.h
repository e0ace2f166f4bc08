/* What the rest of core needs to know about open mappings. */
#ifndef XF_MAP_H
#define XF_MAP_H

#include "core/memory/registry.h"

/* Refuses an access that conflicts with a mapping. */
xfer_status xf_mappings_allow(xfer_buffer *buffer, xf_range span, bool writes);

/* Closes them all, writing nothing back. */
void xf_mappings_drop(xfer_buffer *buffer);

#endif
