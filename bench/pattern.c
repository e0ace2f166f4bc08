#include "pattern.h"

#include "parallel.h"

#include <string.h>

#define WORD sizeof(uint64_t)
#define ODD_STEP UINT64_C(0x9e3779b97f4a7c15)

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

static unsigned char byte_at(pattern data, size_t index)
{
    uint64_t word = pattern_after(data, index).first;
    return ((const unsigned char *)&word)[index % WORD];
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
    while (at < part->bytes && part->memory[at] == byte_at(part->data, at))
        at++;
    part->matching = at;
    return NULL;
}

/* Returns how many slices it made. */
static size_t share(void *(*work)(void *), slice whole, unsigned threads, slice *parts)
{
    size_t count = parallel_parts(whole.bytes, threads);
    size_t each = whole.bytes / count / WORD * WORD;
    for (size_t i = 0; i < count; i++)
        parts[i] = (slice){.data = pattern_after(whole.data, i * each),
                           .memory = whole.memory + i * each,
                           .bytes = i + 1 == count ? whole.bytes - i * each : each};
    parallel_run(work, parts, sizeof *parts, count);
    return count;
}

void pattern_write(pattern data, void *memory, size_t bytes, unsigned threads)
{
    slice parts[MAX_PARTS];
    share(write_slice, (slice){data, memory, bytes, 0}, threads, parts);
}

size_t pattern_compare(pattern data, const void *memory, size_t bytes, unsigned threads)
{
    slice parts[MAX_PARTS];
    size_t count = share(compare_slice, (slice){data, (void *)memory, bytes, 0}, threads, parts);
    size_t matching = 0;
    for (size_t i = 0; i < count; i++) {
        matching += parts[i].matching;
        if (parts[i].matching < parts[i].bytes)
            break;
    }
    return matching;
}

/* How much of a run goes byte by byte: up to the pattern's next word, or all of a short one. */
static size_t head_of(size_t index, size_t bytes)
{
    return bytes < WORD ? bytes : -index % WORD;
}

void pattern_write_run(pattern data, size_t index, unsigned char *memory, size_t bytes)
{
    size_t head = head_of(index, bytes);
    for (size_t at = 0; at < head; at++)
        memory[at] = byte_at(data, index + at);
    if (head < bytes)
        write_slice(&(slice){pattern_after(data, index + head), memory + head, bytes - head, 0});
}

size_t pattern_compare_run(pattern data, size_t index, const unsigned char *memory, size_t bytes)
{
    size_t head = head_of(index, bytes);
    for (size_t at = 0; at < head; at++)
        if (memory[at] != byte_at(data, index + at))
            return at;
    if (head == bytes)
        return bytes;
    slice rest = {pattern_after(data, index + head), (void *)(memory + head), bytes - head, 0};
    compare_slice(&rest);
    return head + rest.matching;
}
