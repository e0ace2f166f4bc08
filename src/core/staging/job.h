/* The CPU's half of a staged copy.
 *
 * A copy is cut into chunks, which pass through the slots of a ring. Two counters in the ring's
 * pinned memory keep the halves in step, whether a stream or the calling thread runs the DMA half.
 * Counting from the job's `base`, for a job of n chunks:
 *
 *   cpu = i          the CPU has finished chunks 0 to i-1
 *   dma = i          download: chunks 0 to i-1 have arrived
 *                    upload: i = 1 says that the source may be read; chunks 0 to i-2 have left
 *   dma = n + 1      the job is over, and the ring is the next job's
 *
 * Jobs on a ring come from one stream and run one at a time. Each starts at the slot where the
 * last one ended, and goes round the whole ring though only a window of chunks is in flight: DMA
 * into lines that a core still caches runs at half speed. Demoted lines are in no core's cache,
 * and stay in the shared one only if the job keeps to one window. */
#ifndef XF_JOB_H
#define XF_JOB_H

#include "core/policy/plan.h"
#include "core/staging/host_side.h"
#include "core/staging/workers.h"

#define XF_MAX_WINDOW 8

typedef struct {
    _Alignas(2 * XF_CACHE_LINE) _Atomic uint32_t cpu;
    _Alignas(2 * XF_CACHE_LINE) _Atomic uint32_t dma;
    _Alignas(2 * XF_CACHE_LINE) uint32_t spare; /* For trying the driver's flag operations. */
} xf_flags;

/* A job's shape. It does not change once the job is submitted. */
typedef struct {
    bool upload, populate;
    xf_stores stores;
    bool gated; /* A stream moves the counters, so a worker has to watch them. */
    xf_host_side host;
    size_t bytes, chunk, piece, helpers;
    uint32_t chunks, slots, window;
    uint32_t base, first_slot; /* Set by xf_track_submit. */
} xf_job;

/* The jobs of one ring. Static, like the feed in it. */
typedef struct {
    xf_feed feed;
    char *data;
    xf_flags *flags;
    atomic_size_t pending;

    /* Fixed while the first job has pieces out. */
    xf_job running;
    uint64_t first_piece;
    atomic_bool skipping;

    /* Guards the next four. It spins: to sleep on a mutex that pollers keep taking costs 30 us. */
    _Alignas(XF_CACHE_LINE) atomic_bool locked;
    struct xf_waiting_job *first, *last;
    uint32_t end;         /* The next job's base. */
    size_t cursor;        /* Where the next job's data starts. */
    uint32_t chunks_done; /* By the CPU, of the first job. */

    struct {
        _Alignas(XF_CACHE_LINE) atomic_size_t pieces_done;
    } in_flight[XF_MAX_WINDOW];
} xf_track;

void xf_track_init(xf_track *track);

/* Gives an empty track its memory, or restarts a cancelled one. No stream may be using it. */
void xf_track_reset(xf_track *track, char *data, xf_flags *flags);

xf_job xf_job_of(const xf_host_side *host, const xf_plan *plan, bool gated, size_t ring_bytes);

static inline size_t xf_job_chunk_bytes(const xf_job *job, uint32_t chunk)
{
    return xf_min(job->chunk, job->bytes - chunk * job->chunk);
}

static inline char *xf_job_slot(const xf_job *job, const xf_track *track, uint32_t chunk)
{
    return track->data + (job->first_slot + chunk) % job->slots * job->chunk;
}

/* Keeps its own copy of the job's segments. */
xfer_status xf_track_submit(xf_track *track, xf_job *job);

/* Acts on the counters: offers pieces, opens gates and retires jobs. */
void xf_track_advance(xf_track *track);

/* Copies a piece if there is one, else advances unless another thread is doing so. */
bool xf_track_help(xf_track *track);

/* Makes every job run to the end without copying or waiting for DMA, so every gate opens. */
void xf_track_cancel(xf_track *track);

#endif
