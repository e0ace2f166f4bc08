/* The same kernels again. This file alone is compiled with -maxrregcount. */
#include "backend.h"

const void *const capped_kernels[KERNEL_COUNT] = {KERNELS(ADDRESS_OF)};
