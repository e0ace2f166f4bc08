#include "pattern.h"

#include <pthread.h>
#include <string.h>

#define WORD sizeof(uint64_t)
#define ODD_STEP UINT64_C(0x9e3779b97f4a7c15)

/* Below this, one thread does the work and the data lands in its cache, as an application's would.
 */
#define PARALLEL_BYTES (32 * MIB)
enum { MAX_THREADS = 8 };

typedef struct {
    pattern data;
    unsigned char *memory;
    size_t bytes;
    size_t matching; /* Set by compare_slice. */
} slice;

pattern pattern_fresh(void)
{
    static uint64_t state;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (pattern){state ^ (state >> 32), ODD_STEP};
}

pattern pattern_fresh_fill(size_t period)
{
    uint64_t value = pattern_fresh().first;
    pattern data = {0, 0};
    for (size_t at = 0; at < WORD; at += period)
        memcpy((unsigned char *)&data.first + at, &value, period);
    return data;
}

pattern pattern_after(pattern data, size_t bytes)
{
    return (pattern){data.first + bytes / WORD * data.step, data.step};
}

static void *write_slice(void *argument)
{
    const slice part = *(slice *)argument;
    size_t words = part.bytes / WORD;
    uint64_t value = part.data.first;
    for (size_t i = 0; i < words; i++, value += part.data.step)
        memcpy(part.memory + i * WORD, &value, WORD);
    uint64_t tail = value;
    memcpy(part.memory + words * WORD, &tail, part.bytes % WORD);
    return NULL;
}

static void *compare_slice(void *argument)
{
    slice *part = argument;
    size_t words = part->bytes / WORD;

    /* No early exit, so that the loop vectorises; only a difference needs the search below. */
    uint64_t value = part->data.first, difference = 0;
    for (size_t i = 0; i < words; i++, value += part->data.step) {
        uint64_t found;
        memcpy(&found, part->memory + i * WORD, WORD);
        difference |= found ^ value;
    }

    size_t at = difference ? 0 : words * WORD;
    for (; at < part->bytes; at++) {
        uint64_t word = pattern_after(part->data, at).first;
        if (part->memory[at] != ((const unsigned char *)&word)[at % WORD])
            break;
    }
    part->matching = at;
    return NULL;
}

/* Returns how many slices it made. */
static size_t share(void *(*work)(void *), slice whole, unsigned threads, slice *parts)
{
    size_t count = whole.bytes < PARALLEL_BYTES ? 1 : threads < MAX_THREADS ? threads : MAX_THREADS;
    size_t each = whole.bytes / count / WORD * WORD;
    pthread_t helpers[MAX_THREADS];
    size_t started = 0;
    for (size_t i = 0; i < count; i++) {
        bool last = i + 1 == count;
        parts[i] = (slice){.data = pattern_after(whole.data, i * each),
                           .memory = whole.memory + i * each,
                           .bytes = last ? whole.bytes - i * each : each};
        if (!last && pthread_create(&helpers[started], NULL, work, &parts[i]) == 0)
            started++;
        else
            work(&parts[i]);
    }
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    return count;
}

void pattern_write(pattern data, void *memory, size_t bytes, unsigned threads)
{
    slice parts[MAX_THREADS];
    share(write_slice, (slice){data, memory, bytes, 0}, threads, parts);
}

size_t pattern_compare(pattern data, const void *memory, size_t bytes, unsigned threads)
{
    slice parts[MAX_THREADS];
    size_t count = share(compare_slice, (slice){data, (void *)memory, bytes, 0}, threads, parts);
    size_t matching = 0;
    for (size_t i = 0; i < count; i++) {
        matching += parts[i].matching;
        if (parts[i].matching < parts[i].bytes)
            break;
    }
    return matching;
}
