/* What the process may do with a range of its addresses. */
#ifndef XF_PROTECTION_H
#define XF_PROTECTION_H

#include "core/util.h"

typedef enum { XF_UNREADABLE, XF_READABLE, XF_WRITABLE } xf_protection;

/* The protection at `start`. Lowers *bytes to the stretch that has the same. Where the system will
 * not tell, everything counts as writable. It takes some tens of microseconds. */
xf_protection xf_os_protection(uintptr_t start, size_t *bytes);

#endif
