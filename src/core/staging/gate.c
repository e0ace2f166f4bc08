#include "core/queue/queue.h"
#include "core/staging/ring.h"
#include "core/staging/staged.h"
#include "core/trace/call.h"

typedef struct {
    const xfer_device *device;
    xf_stream *stream;
    const xf_ring *ring;
    const xf_job *job;
} gates;

static xfer_status wait_for_cpu(const gates *g, uint32_t count)
{
    uintptr_t flag = xf_ring_flag(g->ring, offsetof(xf_flags, cpu));
    return g->device->ops->flag_wait(g->device->context, g->stream, flag, g->job->base + count);
}

static xfer_status tell_cpu(const gates *g, uint32_t count)
{
    uintptr_t flag = xf_ring_flag(g->ring, offsetof(xf_flags, dma));
    return g->device->ops->flag_write(g->device->context, g->stream, flag, g->job->base + count);
}

static xfer_status move_chunk(const gates *g, xf_address whole, uint32_t chunk)
{
    xf_transfer part = xf_ring_chunk(g->ring, g->job, whole, chunk);
    return g->device->ops->copy(g->device->context, g->stream, &part, XF_FLUSH, NULL);
}

static xfer_status submit_upload(const gates *g, xf_address whole)
{
    XF_TRY(tell_cpu(g, 1));
    for (uint32_t i = 0; i < g->job->chunks; i++) {
        XF_TRY(wait_for_cpu(g, i + 1));
        XF_TRY(move_chunk(g, whole, i));
        if (i + g->job->window < g->job->chunks)
            XF_TRY(tell_cpu(g, i + 2));
    }
    return XFER_OK;
}

static xfer_status submit_download(const gates *g, xf_address whole)
{
    for (uint32_t i = 0; i < g->job->chunks; i++) {
        if (i >= g->job->window)
            XF_TRY(wait_for_cpu(g, i - g->job->window + 1));
        XF_TRY(move_chunk(g, whole, i));
        XF_TRY(tell_cpu(g, i + 1));
    }
    return wait_for_cpu(g, g->job->chunks);
}

static xfer_status submit(const gates *g, xf_address whole)
{
    XF_TRY(g->job->upload ? submit_upload(g, whole) : submit_download(g, whole));
    return tell_cpu(g, g->job->chunks + 1);
}

xfer_status xf_staged_gate(const xf_staged *copy, xfer_queue *queue, bool *staged)
{
    xfer_device *device = copy->device;
    xf_ring *ring = xf_ring_hold(device, queue->id, copy->host.layout.bytes);
    *staged = false;
    if (!ring)
        return XFER_OK;
    xf_job job = xf_job_of(&copy->host, copy->plan, true, ring->capacity);

    job.helpers = xf_max(job.helpers, 1);
    job.helpers = xf_min(job.helpers, xf_workers_start(job.helpers));

    /* The workers get the job first: the driver makes the caller wait when the stream is full. */
    xfer_status status = XFER_OK;
    *staged = job.helpers && !atomic_load(&device->gates_refused) &&
              xf_track_submit(&ring->track, &job) == XFER_OK;
    if (*staged) {
        atomic_fetch_or(&queue->rings, xf_bit((size_t)(ring - xf_rings)));
        xf_call_uses_stream(queue);
        status = submit(&(gates){device, queue->stream, ring, &job}, copy->address);
        (void)xf_queue_fail(queue, status);
    }
    xf_ring_let_go(ring);
    return status;
}

xf_help xf_staged_help(xfer_queue *queue)
{
    xf_help help = XF_HELP_NOT_NEEDED;
    for (uint64_t left = atomic_load(&queue->rings); left; left &= left - 1) {
        xf_ring *ring = &xf_rings[xf_lowest_bit(left)];
        if (atomic_load(&ring->tenant) != queue->id || !atomic_load(&ring->track.pending))
            continue;
        if (xf_track_help(&ring->track))
            return XF_HELP_GIVEN;
        help = XF_HELP_NOT_YET;
    }
    return help;
}

void xf_staged_abandon(xfer_queue *queue)
{
    /* Cancelling on each turn catches a submission that another thread was in the middle of. */
    for (unsigned turns = 0; xf_staged_help(queue) != XF_HELP_NOT_NEEDED; xf_os_spin(&turns))
        for (uint64_t left = atomic_load(&queue->rings); left; left &= left - 1)
            xf_ring_cancel(&xf_rings[xf_lowest_bit(left)], queue->id);
}

void xf_staged_forget(xfer_queue *queue, bool drained)
{
    for (uint64_t left = atomic_load(&queue->rings); left; left &= left - 1)
        xf_ring_vacate(&xf_rings[xf_lowest_bit(left)], queue->id, drained);
}
