#include "core/staging/job.h"

#include "core/os/os.h"
#include "core/staging/host_job.h"

#include <stdlib.h>
#include <string.h>

typedef struct xf_waiting_job {
    xf_job job;
    bool cancelled;
    struct xf_waiting_job *next;
    xf_segment segments[];
} waiting_job;

xf_job xf_job_of(const xf_host_side *host, const xf_plan *plan, bool gated, size_t ring_bytes)
{
    xf_job job = {.upload = host->side == XF_SRC,
                  .host = *host,
                  .bytes = host->layout.bytes,
                  .gated = gated,
                  .chunk = gated ? plan->gated_chunk : plan->chunk,
                  .helpers = plan->threads - 1};
    /* With fewer than three slots, the two halves keep each other waiting. */
    while (job.chunk > ring_bytes / 3)
        job.chunk /= 2;

    job.chunks = (uint32_t)xf_div_up(job.bytes, job.chunk);
    job.slots = (uint32_t)(ring_bytes / job.chunk);
    job.window = (uint32_t)xf_min(job.slots, XF_MAX_WINDOW);
    if (plan->stores == XF_DEMOTED)
        job.slots = job.window;
    job.populate = !job.upload && xf_host_side_linear(host) &&
                   xf_host_untouched(xf_host_side_linear(host), job.bytes);
    job.piece =
        xf_min(job.populate ? xf_host_untouched_piece(job.bytes, plan) : plan->piece, job.chunk);
    job.stores = job.populate ? XF_CACHED : plan->stores; /* Pages just zeroed are in the cache. */
    return job;
}

static void lock(xf_track *track)
{
    for (unsigned turns = 0; !xf_try_take(&track->locked);)
        xf_os_spin(&turns);
}

static void unlock(xf_track *track)
{
    atomic_store_explicit(&track->locked, false, memory_order_release);
}

/* The next three run under the lock. */

static void start_first(xf_track *track)
{
    waiting_job *first = track->first;
    track->chunks_done = 0;
    if (first) {
        track->running = first->job;
        track->first_piece = track->feed.offered;
        if (atomic_load(&track->feed.watched) != first->job.gated)
            atomic_store(&track->feed.watched, first->job.gated);
        atomic_store(&track->skipping, first->cancelled);
    }
    xf_feed_want(&track->feed, first ? first->job.helpers : 0);
}

/* Moves the first job on as far as the counters allow, and tells whether it is over. */
static bool step(xf_track *track, uint32_t dma)
{
    const xf_job *job = &track->running;
    uint32_t done = track->chunks_done;
    for (; done < job->chunks; done++) {
        atomic_size_t *pieces = &track->in_flight[done % job->window].pieces_done;
        if (atomic_load(pieces) != xf_div_up(xf_job_chunk_bytes(job, done), job->piece))
            break;
        atomic_store(pieces, 0);
    }
    if (done != track->chunks_done)
        atomic_store(&track->flags->cpu, job->base + done);
    track->chunks_done = done;

    bool cancelled = track->first->cancelled;
    int32_t ahead = (int32_t)(dma - job->base); /* Behind only after a cancelled job. */
    size_t moved = ahead > 0 ? (size_t)ahead : 0;
    size_t allowed = job->upload && moved ? moved - 1 + job->window : moved;
    if (cancelled)
        allowed = (size_t)done + job->window;
    size_t bytes = xf_min(job->bytes, xf_min(allowed, job->chunks) * job->chunk);
    xf_feed_offer(&track->feed, track->first_piece + xf_div_up(bytes, job->piece));
    return done == job->chunks && (cancelled || moved > job->chunks);
}

static void advance(xf_track *track)
{
    while (track->first) {
        uint32_t dma = atomic_load(&track->flags->dma);
        if (!step(track, dma))
            return;
        waiting_job *over = track->first;
        track->first = over->next;
        free(over);
        start_first(track);
        atomic_fetch_sub(&track->pending, 1);
    }
}

void xf_track_advance(xf_track *track)
{
    lock(track);
    advance(track);
    unlock(track);
}

/* Whoever holds the lock may have looked too early, but a feed with a job is polled until the job
 * is over, so nothing is lost. */
static void poll_track(xf_feed *feed)
{
    xf_track *track = XF_CONTAINER(feed, xf_track, feed);
    if (xf_try_take(&track->locked)) {
        advance(track);
        unlock(track);
    }
}

static void run_piece(xf_feed *feed, uint64_t piece)
{
    xf_track *track = XF_CONTAINER(feed, xf_track, feed);
    const xf_job *job = &track->running;
    size_t offset = (piece - track->first_piece) * job->piece;
    size_t bytes = xf_min(job->piece, job->bytes - offset);
    uint32_t chunk = (uint32_t)(offset / job->chunk);
    char *staged = xf_job_slot(job, track, chunk) + offset % job->chunk;

    if (!atomic_load(&track->skipping)) {
        if (job->populate)
            xf_os_populate(xf_host_side_linear(&job->host) + offset, bytes);
        xf_host_side_move(&job->host, staged, offset, bytes, job->stores);
    }
    /* Once the piece is counted, the job may be over and `running` another's. */
    size_t pieces = xf_div_up(xf_job_chunk_bytes(job, chunk), job->piece);
    bool gated = job->gated;
    if (atomic_fetch_add(&track->in_flight[chunk % job->window].pieces_done, 1) + 1 == pieces &&
        gated)
        poll_track(feed);
}

bool xf_track_help(xf_track *track)
{
    if (xf_feed_help(&track->feed))
        return true;
    poll_track(&track->feed);
    return false;
}

void xf_track_init(xf_track *track)
{
    xf_feed_init(&track->feed, run_piece, poll_track);
}

void xf_track_reset(xf_track *track, char *data, xf_flags *flags)
{
    lock(track);
    track->data = data;
    track->flags = flags;
    atomic_store(&flags->cpu, track->end);
    atomic_store(&flags->dma, track->end);
    unlock(track);
}

xfer_status xf_track_submit(xf_track *track, xf_job *job)
{
    size_t list_bytes = job->host.segment_count * sizeof(xf_segment);
    waiting_job *added = malloc(sizeof *added + list_bytes);
    if (!added)
        return XF_NO_MEMORY();
    lock(track);
    job->base = track->end;
    track->end += job->chunks + 1;
    job->first_slot = (uint32_t)(xf_div_up(track->cursor, job->chunk) % job->slots);
    track->cursor = (job->first_slot + job->chunks - 1) % job->slots * job->chunk +
                    xf_job_chunk_bytes(job, job->chunks - 1);
    *added = (waiting_job){.job = *job};
    if (list_bytes)
        added->job.host.segments = memcpy(added->segments, job->host.segments, list_bytes);
    atomic_fetch_add(&track->pending, 1);
    if (track->first) {
        track->last->next = added;
    } else {
        track->first = added;
        start_first(track);
    }
    track->last = added;
    unlock(track);
    return XFER_OK;
}

void xf_track_cancel(xf_track *track)
{
    lock(track);
    for (waiting_job *job = track->first; job; job = job->next)
        job->cancelled = true;
    if (track->first)
        atomic_store(&track->skipping, track->first->cancelled);
    advance(track);
    unlock(track);
}
