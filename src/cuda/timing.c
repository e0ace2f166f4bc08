/* Stamps on CUDA: events with timing. */
#include "core/trace/timing.h"

#include "cuda/internal.h"

static xfer_status stamp(xf_context *context, xf_stream *stream, xf_urgency urgency, xf_event **out)
{
    (void)urgency;
    CUevent event = (CUevent)*out;
    if (!event)
        XF_TRY(XF_CU(context, cuEventCreate, &event, CU_EVENT_DEFAULT));
    *out = (xf_event *)event;
    return XF_CU(context, cuEventRecord, event, (CUstream)stream);
}

static bool between(xf_context *context, xf_event *from, xf_event *to, int64_t *ns)
{
    float ms = 0;
    CUresult result = XF_CU_RESULT(context, cuEventElapsedTime, &ms, (CUevent)from, (CUevent)to);
    *ns = (int64_t)((double)ms * 1e6);
    return result == CUDA_SUCCESS;
}

const xf_timing_ops xf_cuda_timing = {.stamp = stamp, .reusable = true, .between = between};
