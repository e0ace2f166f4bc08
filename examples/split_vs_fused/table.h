/* The versions side by side, and what their figures say. */
#ifndef SPLIT_VS_FUSED_TABLE_H
#define SPLIT_VS_FUSED_TABLE_H

#include "versions.h"

void print_table(const outcome outcomes[VERSIONS], unsigned channels);

#endif
