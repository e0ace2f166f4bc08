/* What memory should hold after strided work, worked out one byte at a time. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include "test_memory.h"

/* A view, and the memory that it is in. */
typedef struct {
    test_memory *memory;
    xfer_view view;
} region;

size_t payload_of(xfer_view view);

/* From its lowest byte to its highest. */
size_t span_of(xfer_view view);

/* The view's shape and strides, with its lowest byte at `offset` of the memory. */
region place(xfer_view view, test_memory *memory, size_t offset);

/* The same at the start of new memory, which it spans. */
region new_region(memory_sort sort, xfer_view view);

/* Adds to the description of the case. */
void describe_region(const char *role, region r);

/* Visits a view's bytes in the order of its axes. */
typedef struct {
    xfer_view view;
    size_t index[XFER_MAX_AXES], byte;
    ptrdiff_t element;
} cursor;

/* Gives the byte's distance from the view's origin, and moves on. */
ptrdiff_t next_byte(cursor *c);

/* The expected contents: the noise of the latest scramble, and the changes since. */
uint8_t *model_of(test_memory *memory);

/* Where the view's origin is in those. */
uint8_t *model_at(region r);

void expect_copy(region dst, region src);
void expect_fill(region dst, const uint8_t *pattern, size_t pattern_bytes);

/* Compares all of the memory, or a snapshot of it. */
void assert_as_expected(test_memory *memory);
void assert_was_as_expected(test_memory *memory, const uint8_t *snapshot);

#endif
