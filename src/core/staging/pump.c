#include "core/device/device.h"
#include "core/staging/ring.h"
#include "core/staging/staged.h"

typedef struct {
    const xf_staged *copy;
    xf_ring *ring;
    xf_stream *stream;
    xf_job job;
    uint32_t issued, arrived; /* Chunks. */
} pump;

/* An upload needs to hear only of the chunks that make room in the window. */
static uint32_t watched_chunks(const xf_job *job)
{
    return job->upload ? job->chunks - (uint32_t)xf_min(job->chunks, job->window) : job->chunks;
}

static xfer_status issue(pump *p, uint32_t ready)
{
    const xfer_device *device = p->copy->device;
    for (; p->issued < ready; p->issued++) {
        xf_transfer part = xf_ring_chunk(p->ring, &p->job, p->copy->address, p->issued);
        xf_event **done = p->issued < watched_chunks(&p->job)
                              ? &p->ring->events[p->issued % p->job.window]
                              : NULL;
        XF_TRY(device->ops->copy(device->context, p->stream, &part, XF_FLUSH, done));
    }
    return XFER_OK;
}

static void publish(pump *p, uint32_t dma)
{
    atomic_store_explicit(&p->ring->track.flags->dma, p->job.base + dma, memory_order_release);
}

static xfer_status run(pump *p)
{
    const xfer_device *device = p->copy->device;
    const xf_job *job = &p->job;
    xf_track *track = &p->ring->track;
    if (job->upload)
        publish(p, 1);
    if (!job->upload && !job->helpers && job->stores == XF_CACHED) {
        XF_TRY(issue(p, (uint32_t)xf_min(job->window, job->chunks)));
        xf_host_side_prepare(&job->host);
    }
    for (uint64_t since = 0;;) {
        xf_track_advance(track);
        /* It stands one below `base` until the first chunk is done. */
        int32_t counted = (int32_t)(atomic_load(&track->flags->cpu) - job->base);
        uint32_t cpu = counted > 0 ? (uint32_t)counted : 0;
        XF_TRY(issue(p, job->upload ? cpu : (uint32_t)xf_min(cpu + job->window, job->chunks)));
        if (cpu == job->chunks)
            return job->upload ? device->ops->stream_wait(device->context, p->stream) : XFER_OK;

        bool done = false;
        if (p->arrived < xf_min(p->issued, watched_chunks(job)))
            XF_TRY(device->ops->event_poll(device->context,
                                           p->ring->events[p->arrived % job->window], &done));
        if (done)
            publish(p, ++p->arrived + job->upload);
        if (done || xf_feed_help(&track->feed))
            since = 0;
        else
            xf_os_spin_keenly(&since);
    }
}

xfer_status xf_staged_pump(const xf_staged *copy, xf_stream *stream, bool *staged)
{
    xfer_device *device = copy->device;
    xf_ring *ring = xf_ring_hold(device, 0, copy->host.layout.bytes);
    *staged = false;
    if (!ring)
        return XFER_OK;
    pump p = {copy, ring, stream ? stream : ring->stream,
              .job = xf_job_of(&copy->host, copy->plan, false, ring->capacity)};
    p.job.helpers = xf_min(p.job.helpers, xf_workers_start(p.job.helpers));
    *staged = xf_track_submit(&ring->track, &p.job) == XFER_OK;

    xfer_status status = *staged ? run(&p) : XFER_OK;
    if (status != XFER_OK) {
        status = xf_ring_fail(ring, p.stream, status);
    } else if (*staged) {
        publish(&p, p.job.chunks + 1);
        xf_track_advance(&ring->track);
    }
    xf_ring_let_go(ring);
    return status;
}
