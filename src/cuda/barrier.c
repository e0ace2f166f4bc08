/* An event after all work in a context, on streams that libxfer has never seen too. */
#include "cuda/internal.h"

#include <stdlib.h>

typedef struct {
    xf_context context;
    bool dead;
    CUevent event; /* Stays NULL on a driver without cuCtxRecordEvent. */
} mark;

/* The first mark is the device's own, and is reused. The others borrow the other primary
 * contexts, only until they are reached, so that the application can still let those go. */
struct xf_barrier {
    size_t count;
    mark marks[1 + XF_MAX_ORDINALS];
};

static void drop_last(xf_barrier *barrier)
{
    mark *m = &barrier->marks[--barrier->count];
    if (m->event)
        (void)XF_CU_RESULT(&m->context, cuEventDestroy, m->event);
    if (barrier->count)
        xf_cu.cuDevicePrimaryCtxRelease(m->context.device);
}

/* The errors after which cuda.h asks for a new process. Older headers lack some of the names. */
static bool is_sticky(int result)
{
    enum { CONTAINED = 226, TENSOR_MEMORY_LEAK = 721, MPS_TERMINATED = 810, EXTERNAL_DEVICE = 911 };
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED) ||
           result == CONTAINED || result == TENSOR_MEMORY_LEAK || result == MPS_TERMINATED ||
           result == EXTERNAL_DEVICE;
}

/* A context that has faulted or was reset runs nothing any more, so it need not hold up pools. */
static bool is_dead(mark *m)
{
    CUresult result = XF_CU_RESULT(&m->context, cuStreamQuery, CU_STREAM_LEGACY);
    return result == CUDA_ERROR_CONTEXT_IS_DESTROYED || is_sticky((int)result);
}

static xfer_status unless_dead(mark *m, xfer_status status)
{
    m->dead |= status == XFER_ERROR_DRIVER && is_dead(m);
    return m->dead ? XFER_OK : status;
}

static xfer_status record(mark *m)
{
    if (xf_cuda_capturing(&m->context, (xf_stream *)CU_STREAM_LEGACY))
        return XF_FAIL(XFER_ERROR_BUSY, "freed memory cannot be taken back during a graph capture");
    if (!xf_cu.cuCtxRecordEvent)
        return XFER_OK;
    if (!m->event)
        XF_TRY(XF_CU(&m->context, cuEventCreate, &m->event, CU_EVENT_DISABLE_TIMING));
    return XF_CU(&m->context, cuCtxRecordEvent, m->context.handle, m->event);
}

static xfer_status add_if_active(xf_barrier *barrier, int ordinal)
{
    mark m = {0};
    unsigned flags = 0;
    int active = 0;
    XF_TRY(xf_cuda_check(xf_cu.cuDeviceGet(&m.context.device, ordinal), "cuDeviceGet"));
    const xf_context *own = &barrier->marks[0].context;
    if (own->primary && m.context.device == own->device)
        return XFER_OK;
    XF_TRY(xf_cuda_check(xf_cu.cuDevicePrimaryCtxGetState(m.context.device, &flags, &active),
                         "cuDevicePrimaryCtxGetState"));
    if (!active)
        return XFER_OK;
    XF_TRY(xf_cuda_retain(&m.context));
    barrier->marks[barrier->count++] = m;
    mark *added = &barrier->marks[barrier->count - 1];
    return unless_dead(added, record(added));
}

xfer_status xf_cuda_barrier_record(xf_context *context, bool everywhere, xf_barrier **barrier)
{
    if (!*barrier) {
        *barrier = malloc(sizeof **barrier);
        if (!*barrier)
            return XF_NO_MEMORY();
        **barrier = (xf_barrier){1,
                                 {{.context = {context->device, context->handle, context->primary,
                                               context->has_id, context->id, NULL}}}};
    }
    while ((*barrier)->count > 1)
        drop_last(*barrier);
    XF_TRY(unless_dead((*barrier)->marks, record((*barrier)->marks)));
    int devices = xf_cuda_device_count();
    bool others = everywhere && (devices > 1 || !context->primary);
    for (int ordinal = 0; others && ordinal < devices; ordinal++)
        XF_TRY(add_if_active(*barrier, ordinal));
    return XFER_OK;
}

static xfer_status poll_mark(mark *m, bool may_block, bool *done)
{
    if (m->event)
        return xf_cuda_answer(XF_CU_RESULT(&m->context, cuEventQuery, m->event), "cuEventQuery",
                              done);
    *done = false;
    if (!may_block)
        return XFER_OK;
    XF_TRY(record(m)); /* Only to learn of a capture, which the wait would spoil. */
    XF_TRY(XF_CU(&m->context, cuCtxSynchronize, ));
    *done = true;
    return XFER_OK;
}

xfer_status xf_cuda_barrier_poll(xf_barrier *barrier, bool may_block, bool *done)
{
    for (;; drop_last(barrier)) {
        mark *m = &barrier->marks[barrier->count - 1];
        XF_TRY(unless_dead(m, poll_mark(m, may_block, done)));
        *done |= m->dead;
        if (!*done || barrier->count == 1)
            return XFER_OK;
    }
}

void xf_cuda_barrier_destroy(xf_barrier *barrier)
{
    while (barrier->count)
        drop_last(barrier);
    free(barrier);
}

/* Leaves work in the context that ends after the event. It holds up no other stream. */
static xfer_status follow(xf_context *context, xf_event *event)
{
    const xf_backend *ops = &xf_cuda_backend;
    xf_stream *stream = NULL;
    xf_event *end = NULL;
    XF_TRY(ops->stream_create(context, true, &stream));
    xfer_status status = ops->stream_after(context, stream, event);
    if (status == XFER_OK) /* A wait need not count as work until something stands behind it. */
        status = ops->event_record(context, stream, &end);
    if (end)
        ops->event_destroy(context, end);
    ops->stream_destroy(context, stream);
    return status;
}

xfer_status xf_cuda_barrier_extend(xf_context *context, void *other)
{
    mark m = {.context.handle = other};
    xfer_status status = record(&m);
    if (status == XFER_OK)
        status =
            m.event ? follow(context, (xf_event *)m.event) : XF_CU(&m.context, cuCtxSynchronize, );
    if (m.event)
        (void)XF_CU_RESULT(&m.context, cuEventDestroy, m.event);
    return status;
}
