/* Shows AddressSanitizer which of a pool's host memory is in no buffer, and with XFER_DEBUG fills
 * it. Drivers and libxfer's workers copy with calls that the sanitizer checks, so a freed block is
 * poisoned only once no queued work can touch it. Call these only if the pool `poisons`. */
#ifndef XF_POISON_H
#define XF_POISON_H

#include "core/memory/pool.h"

/* Whether the program has the sanitizer. libxfer itself need not. */
bool xf_poison_sanitized(void);

/* The block's first `bytes` become a buffer. */
void xf_poison_lend(const xf_block *block, size_t bytes);

/* No work can touch the block any more. */
void xf_poison_retire(const xf_pool *pool, const xf_block *block);

/* For a block whose pointer the application has, just before it is put back as in use. Retires it
 * if the work that it would wait for turns out to be done. Hold no lock. */
void xf_poison_retire_if_idle(xf_pool *pool, const xf_block *block, xfer_queue *queue);

/* A slab joins the pool, or is about to leave it. */
void xf_poison_slab(const xf_slab *slab, bool pooled);

#endif
