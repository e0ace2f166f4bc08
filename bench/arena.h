/* The memory that copies run between. It is slow to get, so it is made on demand and kept from
 * case to case. Data goes in and is checked through the raw driver, never through libxfer. */
#ifndef BENCH_ARENA_H
#define BENCH_ARENA_H

#include "baseline/baseline.h"
#include "pattern.h"

typedef enum { OWNER_XFER, OWNER_DRIVER, OWNER_COUNT } arena_owner;

typedef struct {
    size_t bytes;
    raw_memory raw;
    const baseline *allocator; /* NULL for libxfer's memory. */
    xfer_buffer *buffer;       /* NULL for other memory. */
    unsigned char *pointer;    /* What xfer_memcpy takes; NULL if there is no such thing. */
} arena;

typedef struct {
    arena by_use[OWNER_COUNT][XFER_DEVICE + 1][2];
    arena huge_pages;
    arena window; /* Pinned; the CPU's way into device memory. */
} arena_set;

/* At least `bytes`, every page of it touched; NULL on failure. Both owners get the same malloc
 * memory for XFER_PAGEABLE. `second` asks for another arena of the kind. Growing an arena loses
 * its contents. */
arena *arena_get(bench_session *session, arena_owner owner, xfer_kind kind, bool second,
                 size_t bytes);

/* The same for pageable memory in huge pages. */
arena *arena_get_huge_pages(bench_session *session, size_t bytes);

/* What to ask for if later cases may need more. Growing is dear, so this is a power of two for all
 * but the largest arenas. */
size_t arena_roomy_size(const bench_session *session, size_t bytes);

void arena_release_all(bench_session *session);

/* malloc memory that nobody has touched, outside the set. */
bool arena_create_untouched(size_t bytes, arena *out);

/* Device memory for a volume, outside the set, with the row pitch that its owner chooses. A driver
 * that chooses none keeps the `row_pitch` that is passed in. Release it after a failure too. */
bool arena_create_pitched(bench_session *session, arena_owner owner, size_t elem_size,
                          xfer_dim3 extent, size_t *row_pitch, arena *out);
void arena_release(arena *memory);

/* Pinned memory for `bytes` of device memory, or for 64 MiB of them at a time; NULL on failure. */
const arena *arena_window(bench_session *session, size_t bytes);

/* "libxfer" or "the driver". */
const char *arena_owner_name(arena_owner owner);

xfer_view arena_view(const arena *memory, size_t offset, size_t bytes);

void arena_write(bench_session *session, const arena *memory, size_t offset, size_t bytes,
                 pattern data);

/* A difference is a failure, blamed on `culprit`. */
void arena_check(bench_session *session, const arena *memory, size_t offset, size_t bytes,
                 pattern data, arena_owner culprit);

#endif
