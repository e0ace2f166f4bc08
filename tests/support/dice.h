/* Random choices that a seed repeats. XFER_TEST_SEED replaces the seed, which is 1, and
 * XFER_TEST_ROUNDS multiplies the number of random cases. For the main thread only. */
#ifndef TEST_DICE_H
#define TEST_DICE_H

#include "checks.h"

/* Steps `number` from 0 through `count` cases for each round. A case's choices depend only on the
 * seed and its number, which failures print. Each case starts with a clean fixture. */
bool next_case(size_t *number, size_t count);

size_t random_below(size_t limit);
bool one_in(size_t chances);

/* From 1 to `most`, and as likely to have one number of digits as another. */
size_t random_size(size_t most);

/* Puts 0 to count - 1 in any order. */
void random_order(unsigned *order, size_t count);

#define RANDOM_OF(array) ((array)[random_below(COUNT(array))])

#endif
