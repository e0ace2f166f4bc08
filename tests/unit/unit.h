#ifndef TEST_UNIT_H
#define TEST_UNIT_H

#include "../support/checks.h"
#include "core/util.h"

#include <stdlib.h>
#include <string.h>

/* Below `bound`, from a sequence that is the same on every run. */
static inline size_t pick(size_t bound)
{
    static unsigned short state[3] = {1, 2, 3};
    return (size_t)nrand48(state) % bound;
}

#endif
