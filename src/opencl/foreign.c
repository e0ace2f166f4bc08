#include "core/memory/foreign.h"

#include "opencl/internal.h"

const xf_foreign_ops xf_opencl_foreign = {0};
