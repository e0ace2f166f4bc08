/* Every sort of memory that a copy can meet. Where the application could fill and inspect it
 * without libxfer's copies, the tests do, so that two errors cannot cancel out. */
#ifndef TEST_MEMORY_H
#define TEST_MEMORY_H

#include "noise.h"

typedef enum {
    MEMORY_NONE,
    /* libxfer's buffers, then its raw pointers; both in the order of xfer_kind. */
    MEMORY_PAGEABLE,
    MEMORY_PINNED,
    MEMORY_ZERO_COPY,
    MEMORY_DEVICE,
    MEMORY_RAW_PAGEABLE,
    MEMORY_RAW_PINNED,
    MEMORY_RAW_ZERO_COPY,
    MEMORY_RAW_DEVICE,
    MEMORY_MALLOC,
    MEMORY_GUARDED, /* Inaccessible pages come right after it, and before its first page. */
    MEMORY_FILE,
    /* The application's own CUDA allocations. */
    MEMORY_CUDA_DEVICE,
    MEMORY_CUDA_PINNED,
    MEMORY_CUDA_MANAGED,
    MEMORY_CUDA_REGISTERED,
    MEMORY_CUDA_HEAD_REGISTERED,
    MEMORY_CUDA_MIDDLE_REGISTERED,
    MEMORY_CUDA_TAIL_REGISTERED,
    MEMORY_SORTS
} memory_sort;

typedef struct {
    memory_sort sort;
    size_t bytes;
    xfer_view view;
    uint8_t *host;       /* NULL where the host has no lasting pointer */
    void *pointer;       /* NULL for a view of a buffer */
    xfer_buffer *buffer; /* NULL for memory that is not libxfer's */
    void *registered;
    size_t seed;    /* of the latest memory_scramble() */
    uint8_t *model; /* see model_of() */
    size_t model_seed;
} test_memory;

/* Steps from MEMORY_NONE through the sorts that exist on the device. */
bool next_sort(memory_sort *sort);

bool memory_exists(memory_sort sort);
bool memory_is_pageable(memory_sort sort); /* in any part */
const char *memory_name(memory_sort sort);
memory_sort memory_of_kind(xfer_kind kind);

/* Lasts until fixture_clean_up(), and starts out scrambled. */
test_memory *new_memory(memory_sort sort, size_t bytes);

/* The same for all the bytes of a buffer that the caller made, padding included. */
test_memory *new_memory_over(xfer_buffer *buffer, xfer_kind kind, size_t bytes);

/* These two wait for none of libxfer's queues. */

/* Fills it with fresh noise. */
void memory_scramble(test_memory *memory);

/* All of its bytes, valid until the next call. */
const uint8_t *memory_read(const test_memory *memory);

/* Queue the application's own work, which copies all of `memory` from or to a pinned buffer. */
void app_writes(void *stream, const test_memory *memory, const test_memory *pinned);
void app_reads(void *stream, const test_memory *memory, const test_memory *pinned);

#define assert_holds(memory, seed) assert_noise(memory_read(memory), (memory)->bytes, seed)
#define assert_untouched(memory) assert_holds(memory, (memory)->seed)

/* Asserts that the bytes outside a range still hold the memory's noise; gives those inside. */
const uint8_t *read_changed_range(const test_memory *memory, size_t offset, size_t bytes);

/* Scrambles both sides, copies as copy_and_wait() does, and checks all of the destination. */
void check_copy(xfer_queue *queue, test_memory *dst, size_t dst_offset, test_memory *src,
                size_t src_offset, size_t bytes);

/* The sorts from MEMORY_CUDA_DEVICE on. Registered ones come with their pages already mapped. */
bool cuda_memory_exists(memory_sort sort);
void cuda_memory_create(test_memory *memory);
void cuda_memory_transfer(void *stream, const test_memory *memory, void *host, bool upload);

#endif
