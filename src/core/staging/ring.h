/* The process's staging rings, under one cap. A ring belongs to a stream only while it has jobs
 * from that stream, so a stalled queue never holds up another. */
#ifndef XF_RING_H
#define XF_RING_H

#include "core/memory/slab.h"
#include "core/staging/host_job.h"
#include "core/staging/job.h"

#define XF_MAX_RINGS (XF_MAX_FEEDS - XF_HOST_FEEDS)

typedef struct {
    xf_track track;

    /* For the holder. */
    xf_slab *slab;
    size_t capacity;   /* For data; the flags follow it. */
    xf_stream *stream; /* Its own, for blocking copies. */
    xf_event *events[XF_MAX_WINDOW];

    /* Changed under the rings' lock. */
    xfer_device *device; /* NULL in an unused entry. */
    size_t bytes;
    bool held;               /* By a call that is submitting, or making or releasing the ring. */
    bool spoiled;            /* A stream may yet run a cancelled job's DMA. */
    _Atomic uint64_t tenant; /* The id of the queue that the jobs are from, or 0. */
} xf_ring;

extern xf_ring xf_rings[XF_MAX_RINGS];

/* The device's address for the flag at that offset in xf_flags. */
static inline uintptr_t xf_ring_flag(const xf_ring *ring, size_t offset)
{
    return ring->slab->memory.device_address + ring->capacity + offset;
}

/* The DMA for one chunk of a job. */
static inline xf_transfer xf_ring_chunk(const xf_ring *ring, const xf_job *job,
                                        const xf_transfer *whole, uint32_t chunk)
{
    xf_transfer part = xf_transfer_part(whole, chunk * job->chunk, xf_job_chunk_bytes(job, chunk));
    part.host = xf_job_slot(job, &ring->track, chunk);
    return part;
}

/* Holds a ring that suits a copy of `bytes`, for the queue with id `tenant` or, with 0, for a copy
 * that ends within the call. NULL past the cap, or when there is no pinned memory. */
xf_ring *xf_ring_hold(xfer_device *device, uint64_t tenant, size_t bytes);
void xf_ring_let_go(xf_ring *ring);

/* Cancels the ring's latest job, or all of them, if they are `tenant`'s. */
void xf_ring_cancel(xf_ring *ring, uint64_t tenant, bool all);

/* The tenant's stream is drained or dead: finishes its jobs and makes the ring fit for reuse. */
void xf_ring_vacate(xf_ring *ring, uint64_t tenant);

/* Makes the rings that the first copies will want. */
void xf_rings_prepare(xfer_device *device);

/* Releases the device's idle rings. May wait for running kernels. */
void xf_rings_trim(xfer_device *device);

size_t xf_rings_bytes(void);

#endif
