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
static inline xf_transfer xf_ring_chunk(const xf_ring *ring, const xf_job *job, xf_address whole,
                                        uint32_t chunk)
{
    xf_address at = xf_address_plus(whole, chunk * job->chunk);
    return (xf_transfer){
        job->upload ? XF_UPLOAD : XF_DOWNLOAD, at,   at, xf_job_slot(job, &ring->track, chunk),
        xf_job_chunk_bytes(job, chunk),        false};
}

/* Holds a ring that suits a copy of `bytes`, for the queue with id `tenant` or, with 0, for a copy
 * that ends within the call. NULL past the cap, or when there is no pinned memory. */
xf_ring *xf_ring_hold(xfer_device *device, uint64_t tenant, size_t bytes);
void xf_ring_let_go(xf_ring *ring);

/* Cancels the ring's jobs, if they are `tenant`'s. */
void xf_ring_cancel(xf_ring *ring, uint64_t tenant);

/* Finishes the tenant's jobs. After a cancellation the ring is fit for reuse only if the stream has
 * been `drained`; otherwise it lies spoiled, gates open, until the device closes. */
void xf_ring_vacate(xf_ring *ring, uint64_t tenant, bool drained);

/* For the holder, whose work on `stream` has failed with `status`: gives up the ring's job, if any,
 * and waits for the stream. Returns `status`, with its message. */
xfer_status xf_ring_fail(xf_ring *ring, xf_stream *stream, xfer_status status);

/* Makes the rings that the first copies will want. */
void xf_rings_prepare(xfer_device *device);

/* Releases the device's idle rings, or all once it is closing. May wait for running kernels. */
void xf_rings_trim(xfer_device *device);

size_t xf_rings_bytes(void);

#endif
