/* What NVIDIA's assembler says about a kernel under -cl-nv-verbose. */
#ifndef SPLIT_VS_FUSED_COMPILER_LOG_H
#define SPLIT_VS_FUSED_COMPILER_LOG_H

#include "backend.h"

/* The occupancy is never there, and another compiler's log has none of the facts. */
kernel_facts read_compiler_log(const char *log, const char *kernel);

#endif
