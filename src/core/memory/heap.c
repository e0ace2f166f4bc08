#include "core/memory/heap.h"

#include <stdlib.h>

#define CANDIDATES 16
#define EXACT_CANDIDATES 1024 /* A miss costs a new slab. */

/* Eight bins to each power of two. */
static size_t bin_of(size_t bytes)
{
    unsigned power = xf_log2(bytes | 8);
    return power * 8 + ((bytes >> (power - 3)) & 7);
}

static void bin_add(xf_heap *heap, xf_block *block)
{
    size_t bin = bin_of(block->bytes);
    xf_list_append(&heap->bins[bin], &block->link);
    heap->occupied[bin / 64] |= xf_bit(bin % 64);
    heap->free_bytes += block->bytes;
    block->free = true;
}

static void bin_remove(xf_heap *heap, xf_block *block)
{
    size_t bin = bin_of(block->bytes);
    xf_list_remove(&block->link);
    if (xf_list_empty(&heap->bins[bin]))
        heap->occupied[bin / 64] &= ~xf_bit(bin % 64);
    heap->free_bytes -= block->bytes;
    block->free = false;
}

void xf_heap_init(xf_heap *heap)
{
    *heap = (xf_heap){0};
    for (size_t bin = 0; bin < XF_HEAP_BINS; bin++)
        xf_list_init(&heap->bins[bin]);
}

/* Newest first, since that is the likeliest to be in cache. */
static xf_block *best_in(xf_link *bin, size_t bytes, size_t candidates)
{
    xf_block *best = NULL;
    for (xf_link *link = bin->prev; link != bin && candidates--; link = link->prev) {
        xf_block *block = XF_CONTAINER(link, xf_block, link);
        if (block->bytes == bytes)
            return block;
        if (block->bytes > bytes && (!best || block->bytes < best->bytes))
            best = block;
    }
    return best;
}

xf_block *xf_heap_find(xf_heap *heap, size_t bytes)
{
    size_t own = bin_of(bytes);
    xf_block *block = best_in(&heap->bins[own], bytes, CANDIDATES);
    for (size_t bin = own + 1; !block && bin < XF_HEAP_BINS; bin = (bin / 64 + 1) * 64) {
        uint64_t larger = heap->occupied[bin / 64] >> (bin % 64);
        if (larger)
            block = best_in(&heap->bins[bin + xf_lowest_bit(larger)], bytes, CANDIDATES);
    }
    return block ? block : best_in(&heap->bins[own], bytes, SIZE_MAX);
}

xf_block *xf_heap_find_exact(xf_heap *heap, size_t bytes)
{
    xf_block *block = best_in(&heap->bins[bin_of(bytes)], bytes, EXACT_CANDIDATES);
    return block && block->bytes == bytes ? block : NULL;
}

void xf_heap_take(xf_heap *heap, xf_block *block, size_t bytes)
{
    bin_remove(heap, block);
    /* With no memory for a second node, the caller simply gets the whole block. */
    xf_block *rest = block->bytes > bytes ? malloc(sizeof *rest) : NULL;
    if (!rest)
        return;
    *rest = (xf_block){.slab = block->slab,
                       .offset = block->offset + bytes,
                       .bytes = block->bytes - bytes,
                       .below = block,
                       .above = block->above};
    if (rest->above)
        rest->above->below = rest;
    block->above = rest;
    block->bytes = bytes;
    bin_add(heap, rest);
}

/* The lower node survives, so a slab's first block lasts as long as the slab. */
static void absorb_above(xf_block *block)
{
    xf_block *above = block->above;
    block->bytes += above->bytes;
    block->above = above->above;
    if (block->above)
        block->above->below = block;
    free(above);
}

xf_block *xf_heap_put(xf_heap *heap, xf_block *block)
{
    if (block->above && block->above->free) {
        bin_remove(heap, block->above);
        absorb_above(block);
    }
    if (block->below && block->below->free) {
        block = block->below;
        bin_remove(heap, block);
        absorb_above(block);
    }
    bin_add(heap, block);
    return block;
}
