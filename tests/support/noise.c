#include "noise.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { PERIOD = 131101 };

static uint8_t table[PERIOD];

__attribute__((constructor)) static void make_table(void)
{
    unsigned state = 1;
    for (size_t i = 0; i < PERIOD; i++)
        table[i] = (uint8_t)(rand_r(&state) >> 8);
}

size_t noise_fresh(void)
{
    static atomic_size_t next;
    return atomic_fetch_add_explicit(&next, 7919, memory_order_relaxed);
}

/* The length of the table's next unbroken run. */
static size_t run_length(size_t position, size_t left)
{
    size_t run = PERIOD - position % PERIOD;
    return run < left ? run : left;
}

void noise_write(void *bytes, size_t count, size_t seed)
{
    for (size_t done = 0, run; done < count; done += run) {
        run = run_length(seed + done, count - done);
        memcpy((uint8_t *)bytes + done, table + (seed + done) % PERIOD, run);
    }
}

size_t noise_matching(const void *bytes, size_t count, size_t seed)
{
    const uint8_t *seen = bytes;
    size_t done = 0;
    for (size_t run; done < count; done += run) {
        run = run_length(seed + done, count - done);
        if (memcmp(seen + done, table + (seed + done) % PERIOD, run) != 0)
            break;
    }
    while (done < count && seen[done] == table[(seed + done) % PERIOD])
        done++;
    return done;
}

void check_noise(const char *file, int line, const char *name, const void *bytes, size_t count,
                 size_t seed)
{
    size_t good = noise_matching(bytes, count, seed);
    if (good < count)
        fail_test_at(file, line, "%s is wrong at byte %zu of %zu", name, good, count);
}
