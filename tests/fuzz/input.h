/* Reading a fuzzer's input as choices. Past its end every byte is 0. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition), abort()))

typedef struct {
    const uint8_t *data;
    size_t left;
} input;

/* `limit` is at most 256. */
static inline size_t take_below(input *in, size_t limit)
{
    if (!in->left)
        return 0;
    in->left--;
    return *in->data++ % limit;
}

/* Mostly small; else negative, near a power of two, or anything. */
static inline size_t take_number(input *in)
{
    size_t first = take_below(in, 256);
    if (first < 192)
        return first < 128 ? first % 8 : first - 128;
    if (first < 224)
        return -take_below(in, 64);
    size_t number = 0;
    if (first < 248) {
        number = (size_t)1 << take_below(in, 64);
        return number + first % 3 - 1;
    }
    for (size_t i = 0; i < sizeof number; i++)
        number = number << 8 | take_below(in, 256);
    return number;
}

#endif
