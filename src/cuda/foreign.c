#include "core/memory/foreign.h"

#include "cuda/internal.h"

const xf_foreign_ops xf_cuda_foreign = {0};
