/* Best fit with coalescing over ranges that it never touches. No locking, no driver. */
#ifndef XF_HEAP_H
#define XF_HEAP_H

#include "core/util.h"

#define XF_HEAP_BINS 512

typedef struct xf_block {
    struct xf_slab *slab;
    size_t offset, bytes;
    struct xf_block *below, *above; /* Its neighbours in the slab. */
    bool free;
    xf_link link;             /* In a bin while it is free; the pool's to use otherwise. */
    uint64_t freed;           /* The pool's: when it was given up. */
    struct xfer_queue *queue; /* In a stash: the one whose work it waits for, or NULL for all. */
} xf_block;

typedef struct {
    xf_link bins[XF_HEAP_BINS];
    uint64_t occupied[XF_HEAP_BINS / 64];
    size_t free_bytes;
} xf_heap;

void xf_heap_init(xf_heap *heap);

/* The smallest free block of at least `bytes` (8 or more), or NULL. Among many blocks within an
 * eighth of each other's size, it settles for the best of the first few. */
xf_block *xf_heap_find(xf_heap *heap, size_t bytes);

/* A free block of just that size, or NULL. */
xf_block *xf_heap_find_exact(xf_heap *heap, size_t bytes);

/* Takes a free block, leaving what lies past `bytes` in the heap. */
void xf_heap_take(xf_heap *heap, xf_block *block, size_t bytes);

/* Adds a block, which came from malloc, and returns the one that it merged into. Cannot fail. */
xf_block *xf_heap_put(xf_heap *heap, xf_block *block);

static inline bool xf_block_is_idle_slab(const xf_block *block)
{
    return block->free && !block->below && !block->above;
}

#endif
