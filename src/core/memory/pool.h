/* A pool of one kind of memory on one device: growth, limits, and the wait between a free and
 * the next use. */
#ifndef XF_POOL_H
#define XF_POOL_H

#include "core/memory/patience.h"
#include "core/memory/slab.h"

#include <pthread.h>

typedef struct {
    xfer_device *device;
    xfer_kind kind;
    size_t grain;     /* Blocks are multiples of this. */
    size_t max_bytes; /* Of one block. */
    bool exact; /* A slab's own handle is handed out, so it has just the size that was asked for. */
    /* None is divided: it is `exact`, or mapping a part would take all of it from the device. */
    bool whole_slabs;
    bool poisons; /* See poison.h. */

    _Atomic uint64_t busy_since; /* For poison.c: a horizon short of this is stuck. */
    atomic_bool stashing;        /* Changed under the lock. See stash.h. */
    struct xf_stashes *stashes;  /* Made before `stashing` is first set. */
    xf_patience patience;

    pthread_mutex_t lock; /* For all below. Never held across a driver call, so a free is quick. */
    xf_heap heap;
    xf_link slabs;
    xf_link waiting; /* Freed blocks, oldest first. Those freed in queue order are in the queue. */
    size_t ordered_blocks; /* How many are there. */
    size_t frees;          /* Deferred since the last collection. */
    size_t changing;       /* Slabs being made or released; `reserved` counts them. */
    size_t needy;          /* Requests that are short of memory, and keep the stashes closed. */
    size_t limit, reserved, requested, waiting_bytes, buffers, peak_reserved, peak_requested;
} xf_pool;

void xf_pool_init(xf_pool *pool, xfer_device *device, xfer_kind kind);

/* Tells whether it had to wait. */
bool xf_pool_lock(xf_pool *pool);

size_t xf_pool_default_limit(const xf_pool *pool);

/* Releases everything. No block is live, and the pools have been drained. */
void xf_pool_finish(xf_pool *pool);

typedef enum {
    XF_TAKE_OR_WAIT, /* At a limit, or out of memory, it waits and trims before it fails. */
    XF_TAKE_OR_FAIL,
    XF_TAKE_SCRATCH /* It does not wait either, and the block may be much larger. */
} xf_taking;

/* With `queue`, the block may be one that earlier work on that queue still uses; *in_use tells. */
xfer_status xf_pool_take(xf_pool *pool, size_t bytes, xfer_queue *queue, xf_taking how,
                         xf_block **out, bool *in_use);

/* Gives back a block that was taken for `bytes`. One that is `in_use` waits for the work now on
 * `queue`, or with no queue for all work that can reach it. */
void xf_pool_put(xf_pool *pool, xf_block *block, size_t bytes, bool in_use, xfer_queue *queue);

/* Makes sure of a free block of that size, and keeps its slab until a trim. */
xfer_status xf_pool_reserve(xf_pool *pool, size_t bytes);

/* The queue is about to go: takes over the blocks that were freed on it. */
void xf_pool_forget_queue(xf_pool *pool, xfer_queue *queue, bool drained);

/* Waits until what the device's pools were given back so far is out of use. */
xfer_status xf_pools_drain(xfer_device *device);

/* The address that stands for the slab with this native handle, or 0. */
uintptr_t xf_pools_address_of(xfer_device *device, const void *handle);

bool xf_pools_waiting(xfer_device *device);

/* Drains, then releases idle slabs and rings. */
xfer_status xf_device_trim(xfer_device *device);

#endif
