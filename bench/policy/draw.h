/* Random copies of every form that the planner meets. Pure functions. */
#ifndef BENCH_DRAW_H
#define BENCH_DRAW_H

#include "policy/choice.h"
#include "strided/region.h"
#include "strided/shape.h"

#define MIN_CHOICE_SPAN (4 * MIN_RANDOM_SPAN)

/* A blocking copy between arrays of at most `max_bytes`, which is at least MIN_CHOICE_SPAN. Its
 * name starts with `number`. */
choice_copy draw_copy(dice *d, size_t max_bytes, size_t number);

region region_of_end(const choice_copy *copy, choice_end end);

/* `bytes` starts at the end's lowest byte. */
xfer_view view_of_end(const choice_copy *copy, choice_end end, xfer_view bytes);

#endif
