#ifndef XF_FOREIGN_H
#define XF_FOREIGN_H

#include "core/backend.h"

typedef struct xf_foreign_ops {
    bool pins;
} xf_foreign_ops;

#endif
