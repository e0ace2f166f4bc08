/* xfer/access.h: the application's leases. */
#include "core/access/mirror.h"
#include "core/access/reach.h"
#include "core/copy/operand.h"

#include <stdlib.h>
#include <xfer/xfer.h>

/* An xfer_lease holds a serial number and the record's address, and is looked up before it is
 * believed. So releasing it twice, or after its buffer has gone, is refused. */
enum { SERIAL, RECORD };
#define EMPTY_VIEW UINT64_MAX

static pthread_mutex_t lent_lock = PTHREAD_MUTEX_INITIALIZER;
static xf_lease *lent[1024];
static uint64_t last_serial;

/* A lease with no serial number yet gets one. */
static void lend(xf_lease *lease)
{
    pthread_mutex_lock(&lent_lock);
    lease->serial = lease->serial ? lease->serial : ++last_serial;
    xf_lease **bucket = &lent[lease->serial % XF_COUNT(lent)];
    lease->next_lent = *bucket;
    *bucket = lease;
    pthread_mutex_unlock(&lent_lock);
}

static xf_lease *take_back(uint64_t serial, uintptr_t record)
{
    pthread_mutex_lock(&lent_lock);
    xf_lease **link = &lent[serial % XF_COUNT(lent)];
    while (*link && !((*link)->serial == serial && (uintptr_t)*link == record))
        link = &(*link)->next_lent;
    xf_lease *lease = *link;
    if (lease)
        *link = lease->next_lent;
    pthread_mutex_unlock(&lent_lock);
    return lease;
}

/* The view, with its buffer named. */
static xfer_status locate(xfer_view *view, const xfer_queue *queue, xfer_access access)
{
    xf_operand at;
    XF_TRY(xf_operand_of(view, &at));
    if (!at.buffer)
        return XF_FAIL(XFER_ERROR_INVALID, "the view is not of a libxfer buffer");
    if (access != XFER_READ)
        XF_TRY(xf_operand_check_writable(&at));
    if (!view->buffer) {
        view->buffer = at.buffer;
        view->origin -= at.buffer->range.start;
    }
    return queue ? xf_operand_seen_from(&at, queue->device) : XFER_OK;
}

/* *empty tells that there is nothing to lease. */
static xfer_status check(xfer_queue *queue, xfer_view *view, xfer_access access, xf_lease *lease,
                         bool *empty)
{
    xf_reach reach;
    XF_TRY(xf_check_process());
    if ((unsigned)access > XFER_DISCARD)
        return XF_FAIL(XFER_ERROR_INVALID, "unknown access %d", (int)access);
    XF_TRY(xf_view_check(view, &reach));
    XF_TRY(queue ? xf_queue_status(queue) : XFER_OK);
    *empty = !reach.bytes;
    if (*empty)
        return XFER_OK;
    XF_TRY(xf_view_is_auto(view) ? xf_mirror_check_queue(queue) : locate(view, queue, access));
    return xf_lease_init(lease, view, &reach, access, queue);
}

static xfer_status take(xf_lease *lease)
{
    xfer_buffer *buffer = lease->view.buffer;
    if (buffer->mirror)
        return xf_mirror_take(lease, lease->queue ? XF_AT_DEVICE : XF_AT_HOST);
    lease->maps = !lease->queue && xf_buffer_driver_maps(buffer);
    pthread_mutex_lock(&buffer->device->lock);
    xfer_status status = xf_lease_take(lease);
    pthread_mutex_unlock(&buffer->device->lock);
    return status;
}

static void end(xf_lease *lease, const xf_stamp *stamp)
{
    xfer_buffer *buffer = lease->view.buffer;
    if (buffer->mirror) {
        xf_mirror_end(lease, stamp);
        return;
    }
    pthread_mutex_lock(&buffer->device->lock);
    xf_lease_end(lease);
    pthread_mutex_unlock(&buffer->device->lock);
    xf_reach_free_shadow(lease);
}

static xfer_status open_lease(xf_lease *lease, xfer_lease *out)
{
    XF_TRY(take(lease));
    bool mirrored = lease->view.buffer->mirror != NULL;
    /* Whatever can fail comes before the bytes count as written, but a map has to wait its turn. */
    xfer_status status = mirrored && lease->maps ? xf_mirror_make_ready(lease) : XFER_OK;
    if (status == XFER_OK)
        status = xf_reach_open(lease, xf_memory_under(lease), out);
    if (status == XFER_OK && mirrored && !lease->maps)
        status = xf_mirror_make_ready(lease);
    if (status != XFER_OK)
        end(lease, NULL);
    return status;
}

static xfer_status acquire(xfer_queue *queue, xfer_view *view, xfer_access access, xfer_lease *out)
{
    if (!out)
        return XF_NULL(out);
    *out = (xfer_lease){0};
    xf_lease *lease = malloc(sizeof *lease);
    if (!lease)
        return XF_NO_MEMORY();
    bool empty = false;
    xfer_status status = check(queue, view, access, lease, &empty);
    if (status == XFER_OK && !empty)
        status = open_lease(lease, out);
    if (status != XFER_OK || empty) {
        *out = (xfer_lease){.reserved[SERIAL] = status == XFER_OK ? EMPTY_VIEW : 0};
        free(lease);
        return status;
    }
    if (queue) {
        xf_queue_ref(queue);
        xf_kernels_may_follow(queue);
    }
    lease->serial = 0;
    lend(lease);
    out->reserved[SERIAL] = lease->serial;
    out->reserved[RECORD] = (uintptr_t)lease;
    return XFER_OK;
}

static xfer_status close_lease(xf_lease *lease, const xf_stamp *stamp)
{
    xfer_status status = xf_reach_unmap(lease, xf_memory_under(lease));
    end(lease, stamp);
    if (lease->queue)
        xf_queue_unref(lease->queue);
    free(lease);
    return status;
}

static xfer_status release(xfer_lease *token)
{
    if (!token)
        return XF_NULL(lease);
    XF_TRY(xf_check_process());
    if (token->reserved[SERIAL] == EMPTY_VIEW && !token->reserved[RECORD]) {
        *token = (xfer_lease){0};
        return XFER_OK;
    }
    xf_lease *lease = take_back(token->reserved[SERIAL], token->reserved[RECORD]);
    if (!lease)
        return XF_FAIL(XFER_ERROR_INVALID, "the lease is not open: it was never acquired, is "
                                           "released already, or went with its buffer");
    xfer_queue *queue = lease->queue;
    xf_mirror *mirror = lease->view.buffer->mirror;
    xfer_status status = queue && mirror ? xf_stamp_check(queue) : XFER_OK;
    if (queue && status == XFER_OK)
        xf_kernels_were_queued(queue);
    if (status == XFER_OK)
        status = xf_reach_write_back(lease);
    if (status != XFER_OK && !(queue && xf_queue_has_failed(queue))) {
        lend(lease);
        return status;
    }
    *token = (xfer_lease){0};
    if (!queue || !mirror)
        return xf_first_failure(status, close_lease(lease, NULL));
    xf_stamp stamp = xf_stamp_of(queue, xf_history_wants_mark(&mirror->history));
    status = close_lease(lease, &stamp);
    xf_stamp_finish(&stamp);
    return status;
}

void xf_leases_drop(xfer_buffer *buffer)
{
    for (xf_lease *lease; (lease = atomic_load(&buffer->leases));) {
        (void)take_back(lease->serial, (uintptr_t)lease);
        (void)close_lease(lease, NULL);
    }
}

static xfer_status prefetch(xfer_queue *queue, xfer_view *view, xfer_destination to)
{
    if (!queue)
        return XF_NULL(queue);
    if ((unsigned)to > XFER_TO_HOST)
        return XF_FAIL(XFER_ERROR_INVALID, "unknown destination %d", (int)to);
    xf_lease lease;
    bool empty = false;
    XF_TRY(check(queue, view, XFER_READ, &lease, &empty));
    if (empty || !view->buffer->mirror)
        return XFER_OK;
    lease.call = &lease;
    XF_TRY(xf_mirror_take(&lease, to == XFER_TO_HOST ? XF_AT_HOST : XF_AT_DEVICE));
    xfer_status status = xf_mirror_fetch(&lease);
    xf_mirror_end(&lease, NULL);
    return status;
}

xfer_status xfer_acquire(xfer_queue *queue, xfer_view view, xfer_access access, xfer_lease *out)
{
    return XF_PUBLIC(acquire(queue, &view, access, out));
}

xfer_status xfer_release(xfer_lease *lease)
{
    return XF_PUBLIC(release(lease));
}

xfer_status xfer_prefetch(xfer_queue *queue, xfer_view view, xfer_destination to)
{
    return XF_PUBLIC(prefetch(queue, &view, to));
}
