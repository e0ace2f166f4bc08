/* Recognisable contents. Byte i of noise `seed` is byte 0 of noise `seed + i`, and the period is
 * a prime, so that bytes which land a page or a chunk out of place are seen. Thread-safe. */
#ifndef TEST_NOISE_H
#define TEST_NOISE_H

#include "checks.h"

/* A seed unlike the recent ones. */
size_t noise_fresh(void);

void noise_write(void *bytes, size_t count, size_t seed);

/* How many leading bytes are as noise_write() would leave them. */
size_t noise_matching(const void *bytes, size_t count, size_t seed);

#define assert_noise(bytes, count, seed) check_noise(__FILE__, __LINE__, #bytes, bytes, count, seed)

void check_noise(const char *file, int line, const char *name, const void *bytes, size_t count,
                 size_t seed);

#endif
